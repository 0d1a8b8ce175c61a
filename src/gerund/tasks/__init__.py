"""What gerund does for its users. Every task runs in a `Session`."""
