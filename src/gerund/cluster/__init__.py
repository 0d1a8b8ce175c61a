"""The describe step on Ray Data."""
