"""Finding videos, and reading upright frames from them."""
