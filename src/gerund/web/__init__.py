"""`gerund serve`: a local page, and the JSON API behind it."""
