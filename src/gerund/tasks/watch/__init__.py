"""Watches cameras live, and tells of each event when it starts and when it ends."""
