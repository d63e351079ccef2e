"""Speed and memory of ckmeans beside its peers. Run ``python -m benchmarks --help``."""
