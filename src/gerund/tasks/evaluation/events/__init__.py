"""Measures timelines against the time stamps of true events."""
