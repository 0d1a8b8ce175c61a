"""The paper's two descriptors, `objects` and `sentences`, and its observers."""
