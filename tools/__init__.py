"""Code behind ./dev, shared by the benchmarks and the tests."""
