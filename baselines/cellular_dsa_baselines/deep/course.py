"""Where the `sb3.zip` of a model of format 2 looks for its schedule of learning rates."""

from cellular_dsa_baselines.training.curriculum import _left_of_stage  # noqa: F401
