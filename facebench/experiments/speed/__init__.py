"""Speed benchmarks: each path beside its baseline, in one run."""
