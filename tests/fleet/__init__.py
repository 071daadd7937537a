"""The daemon as a service: its caches, TLS, its operation, and failures of every part."""
