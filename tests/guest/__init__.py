"""What a client does to the process that hosts it: docs/host.md."""
