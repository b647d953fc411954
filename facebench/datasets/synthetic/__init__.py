"""Synthetic faces, rendered from a small 3D head, so that everything runs with no download."""
