"""Finding videos, and reading upright pictures from them."""
