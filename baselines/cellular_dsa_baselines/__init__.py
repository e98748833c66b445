"""Studies, the reproduction, deep baselines and the command line."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cellular_dsa_baselines.lookup import load_agent
    from cellular_dsa_baselines.papers.reproduction import reproduce
    from cellular_dsa_baselines.studies.channels import FewestChannels, fewest_channels
    from cellular_dsa_baselines.studies.comparison import Comparison, compare
    from cellular_dsa_baselines.studies.database import StudyError
    from cellular_dsa_baselines.studies.lineups import ByStation, Copies
    from cellular_dsa_baselines.studies.loading import load_study
    from cellular_dsa_baselines.studies.rerunning import rerun
    from cellular_dsa_baselines.studies.usable import UsableLoad, usable_load
    from cellular_dsa_baselines.training.sb3_models import sb3_policy

__all__ = ["ByStation", "Comparison", "Copies", "FewestChannels", "StudyError", "UsableLoad"]
__all__ += ["compare", "fewest_channels", "load_study", "reproduce", "rerun"]
__all__ += ["load_agent", "sb3_policy", "usable_load"]

_MODULES = {
    "lookup": ["load_agent"],
    "papers.reproduction": ["reproduce"],
    "studies.channels": ["FewestChannels", "fewest_channels"],
    "studies.comparison": ["Comparison", "compare"],
    "studies.database": ["StudyError"],
    "studies.lineups": ["ByStation", "Copies"],
    "studies.loading": ["load_study"],
    "studies.rerunning": ["rerun"],
    "studies.usable": ["UsableLoad", "usable_load"],
    "training.sb3_models": ["sb3_policy"],
}


def __getattr__(name: str) -> Any:
    """Import a name on use, since pandas and scipy take longer to import than most runs take."""
    for module, names in _MODULES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
