"""Trains the paper's observer on captioned videos."""
