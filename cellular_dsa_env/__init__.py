"""Dynamic spectrum access in cellular networks."""
