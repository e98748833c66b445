"""Reading a stored study's results."""

from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from cellular_dsa_baselines.studies.channels import FewestChannels
from cellular_dsa_baselines.studies.comparison import Comparison
from cellular_dsa_baselines.studies.database import Key, Manifest, StudyError, read_folder
from cellular_dsa_baselines.studies.design import point_key
from cellular_dsa_baselines.studies.search_study import keys_of
from cellular_dsa_baselines.studies.study import Member, in_order
from cellular_dsa_baselines.studies.usable import UsableLoad
from cellular_dsa_env import Scenario
from cellular_dsa_env.scenario import restore_scenario

AnyStudy = Comparison | UsableLoad | FewestChannels


def load_study(folder: str | Path) -> AnyStudy:
    """Read the results in a study's folder, finished or not. No agent is loaded or run."""
    manifest, records, found = read_folder(Path(folder).expanduser())
    if manifest is None or not records:
        raise StudyError(f"{folder} holds no finished run yet")
    agents, seeds, points = manifest["agents"], manifest["seeds"], manifest["points"]
    common = {
        "_members": {
            name: Member(agent["label"], agent["copy"], agent["needs"])
            for name, agent in agents.items()
        },
        "seeds": seeds,
        "axes": list(points[0]["values"]),
        "manifest": manifest,
        "_failures": {},
        "_scenario_with": partial(_scenario_without_code, manifest["scenario"]["settings"]),
        "_swept_settings": manifest["swept_settings"],
    }
    if manifest["kind"] == "compare":
        names = [point_key(point["values"]) for point in points]
        keys = [Key(label, name, seed) for label in agents for name in names for seed in seeds]
        return Comparison(_records=in_order(records, keys), **common)
    kind = UsableLoad if manifest["kind"] == "usable_load" else FewestChannels
    if not (keys := keys_of(product(agents, seeds), found, records)):
        raise StudyError(f"{folder} holds no full run yet")
    return kind(_records=in_order(records, keys), _found=found, **common)


def _scenario_without_code(settings: Manifest, /, **changes: Any) -> Scenario:
    """Restore a scenario for tables and plots, without running a user's loss function."""
    has_code = "function" in settings["propagation"]
    return restore_scenario(settings | {"propagation": {}} if has_code else settings, **changes)
