"""Extracts features on a Ray cluster."""
