"""An evaluation's report: files to repeat it from, and a page to read."""
