"""Studies, the reproduction, deep baselines and the command line."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cellular_dsa_baselines.papers.reproduction import reproduce
    from cellular_dsa_baselines.studies.comparison import Comparison, compare
    from cellular_dsa_baselines.studies.store import StudyError
    from cellular_dsa_baselines.studies.stored import load_study, rerun
    from cellular_dsa_baselines.studies.usable import UsableLoad, usable_load

__all__ = [
    "Comparison",
    "StudyError",
    "UsableLoad",
    "compare",
    "load_study",
    "reproduce",
    "rerun",
    "usable_load",
]

# Imported on use, since pandas and scipy take longer to import than most runs take.
_MODULES = {
    "Comparison": "studies.comparison",
    "StudyError": "studies.store",
    "UsableLoad": "studies.usable",
    "compare": "studies.comparison",
    "load_study": "studies.stored",
    "reproduce": "papers.reproduction",
    "rerun": "studies.stored",
    "usable_load": "studies.usable",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
