"""What the end-to-end tests of every client share."""
