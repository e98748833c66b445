"""Drawing a network and its traffic from settings and a seed."""
