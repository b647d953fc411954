"""Table definitions, published figures and speed benchmarks."""
