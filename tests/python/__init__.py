"""End-to-end tests of tierup-python."""
