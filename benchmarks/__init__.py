"""Every feature, timed through every interface. Run `python -m benchmarks`."""
