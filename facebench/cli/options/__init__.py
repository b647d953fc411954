"""Each module declares the commands that its namesake in `cli` handles. None imports much."""
