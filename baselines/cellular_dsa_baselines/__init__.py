"""Studies, the reproduction, deep baselines and the command line."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cellular_dsa_baselines.papers.reproduction import reproduce
    from cellular_dsa_baselines.studies.channels import FewestChannels, fewest_channels
    from cellular_dsa_baselines.studies.comparison import Comparison, compare
    from cellular_dsa_baselines.studies.lineups import ByStation, Copies
    from cellular_dsa_baselines.studies.store import StudyError
    from cellular_dsa_baselines.studies.stored import load_study, rerun
    from cellular_dsa_baselines.studies.usable import UsableLoad, usable_load
    from cellular_dsa_baselines.training.sb3_models import sb3_policy

__all__ = ["ByStation", "Comparison", "Copies", "FewestChannels", "StudyError", "UsableLoad"]
__all__ += ["compare", "fewest_channels", "load_study", "reproduce", "rerun"]
__all__ += ["sb3_policy", "usable_load"]

_MODULES = {"reproduce": "papers.reproduction", "sb3_policy": "training.sb3_models"}


def __getattr__(name: str) -> Any:
    """Imported on use, since pandas and scipy take longer to import than most runs take."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = _MODULES.get(name, "studies.stored")
    return getattr(importlib.import_module(f"{__name__}.{module}"), name)
