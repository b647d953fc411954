"""Run identity, and run records on disk."""
