"""Timelines and hits as files for other programs."""
