"""Benchmarks: the programs, and the runner behind `./dev bench`."""
