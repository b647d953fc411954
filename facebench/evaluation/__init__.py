"""Errors, metrics, intervals and prediction files."""
