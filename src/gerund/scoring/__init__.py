"""Turns features into answers: pooling, the sum, calibration, examples and segments."""
