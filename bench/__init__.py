"""Benchmarks, on a real API server and Redis. Run them with `make bench` on a quiet machine."""
