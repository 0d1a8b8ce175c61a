"""The engines that run the models, and the conversion for OpenVINO."""
