"""Benchmarks. `make bench-NAME` runs one, from the project root."""
