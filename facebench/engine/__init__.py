"""One run: prepare it, train it, evaluate it."""
