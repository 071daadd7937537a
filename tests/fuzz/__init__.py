"""Random programs, and a runner that compares a client with its stock interpreter on them."""
