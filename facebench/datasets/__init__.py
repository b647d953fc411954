"""Datasets: files on disk become faces, with 0-based (x, y) points."""
