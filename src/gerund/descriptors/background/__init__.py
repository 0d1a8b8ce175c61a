"""All else that a video may show, and how the offered actions stand to it."""
