"""The models as PyTorch modules."""
