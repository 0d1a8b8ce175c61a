"""The models as OpenVINO graphs, which are built from their weights without PyTorch."""
