"""Studies, the reproduction, deep baselines and the command line."""
