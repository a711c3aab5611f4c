"""Timings beside peers and generic solvers; docs/benchmarks.md has the method."""
