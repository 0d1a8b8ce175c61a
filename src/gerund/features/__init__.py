"""The pipeline, which turns a video into features for each window and view."""
