"""Checks and measurements beside a run."""
