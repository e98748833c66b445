"""The Python side of a run, which `simulate` and every env share."""
