"""Another name for `training.link_aware`."""

from cellular_dsa_baselines.training.link_aware import train_link_aware

__all__ = ["train_link_aware"]
