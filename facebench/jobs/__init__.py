"""Whole jobs: train, evaluate, score, check, reproduce."""
