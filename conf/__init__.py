"""Hydra configuration: the root config and the dataset, method and budget groups."""
