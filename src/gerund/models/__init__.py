"""The registry of models, and the engines that run them."""
