"""Lists of clips to work through."""
