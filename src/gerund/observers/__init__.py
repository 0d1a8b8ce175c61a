"""Observers: whatever says in words what happens in a video."""
