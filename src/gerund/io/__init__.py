"""Users' files: action lists, manifests, tables, subtitles and clips."""
