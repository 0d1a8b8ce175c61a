"""What comes after the sum: "none of these", calibration and examples."""
