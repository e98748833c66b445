"""Studies, the reproduction, deep baselines and the command line."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cellular_dsa_baselines.papers.reproduction import reproduce
    from cellular_dsa_baselines.studies.comparison import Comparison, compare
    from cellular_dsa_baselines.studies.store import StudyError
    from cellular_dsa_baselines.studies.stored import load_study, rerun
    from cellular_dsa_baselines.studies.usable import UsableLoad, usable_load

__all__ = ["Comparison", "StudyError", "UsableLoad"]
__all__ += ["compare", "load_study", "reproduce", "rerun", "usable_load"]


def __getattr__(name: str) -> Any:
    """Imported on use, since pandas and scipy take longer to import than most runs take."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "papers.reproduction" if name == "reproduce" else "studies.stored"
    return getattr(importlib.import_module(f"{__name__}.{module}"), name)
