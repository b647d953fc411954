"""Faces become crops and augmented batches."""
