"""Tensor and sparse-matrix operations that the models share."""
