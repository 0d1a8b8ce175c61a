"""Action lists, as people type and save them."""
