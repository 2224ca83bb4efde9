"""Timings beside the peers: `python -m benchmarks SHARED_DIR [name ...]`."""
