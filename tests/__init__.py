"""Tests. Those written in Python run as modules from the root of the repository."""
