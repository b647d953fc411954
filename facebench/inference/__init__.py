"""Predictors for users, from weights or from an exported ONNX file."""
