"""Stored studies: reading one's results, and running one again from its manifest."""

import base64
import json
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import tomli_w

from cellular_dsa_baselines.lookup import load_agent
from cellular_dsa_baselines.studies.comparison import Comparison, compare
from cellular_dsa_baselines.studies.design import point_key
from cellular_dsa_baselines.studies.fingerprint import Fingerprint
from cellular_dsa_baselines.studies.manifest import Manifest
from cellular_dsa_baselines.studies.pickling import unpack
from cellular_dsa_baselines.studies.session import Progress
from cellular_dsa_baselines.studies.store import MANIFEST, Key, StudyError, checked_version, opened
from cellular_dsa_baselines.studies.study import in_order
from cellular_dsa_baselines.studies.usable import Seeker, UsableLoad, usable_load
from cellular_dsa_env import Agent, Scenario, ScenarioError, load_scenario
from cellular_dsa_env.files.data import Data
from cellular_dsa_env.scenario.keys import values_of

Thing = TypeVar("Thing", Agent, Scenario)


def load_study(folder: str | Path) -> Comparison | UsableLoad:
    """The results in a study's folder, finished or not. No agent is loaded, and nothing is run."""
    with opened(Path(folder).expanduser(), writing=False) as store:
        manifest, records = store.manifest(), store.records()
    if manifest is None or not records:
        raise StudyError(f"{folder} holds no finished run yet")
    labels, seeds, points = manifest["agents"], manifest["seeds"], manifest["points"]
    common = {
        "needs": {label: tuple(agent["needs"]) for label, agent in labels.items()},
        "seeds": seeds,
        "axes": list(points[0]["values"]),
        "manifest": manifest,
        "_failures": {},
        "_scenario": partial(_scenario_without_code, manifest["scenario"]["settings"]),
    }
    if manifest["kind"] == "compare":
        names = [point_key(point["values"]) for point in points]
        keys = [Key(label, name, seed) for label in labels for name in names for seed in seeds]
        return Comparison(_records=in_order(records, keys), **common)
    start = points[0]["values"]["load_erlangs"]
    seekers = [
        Seeker(label, seed, start, manifest["options"]) for label in labels for seed in seeds
    ]
    for seeker in seekers:
        seeker.advance(records)
    return UsableLoad(
        _records=in_order(records, [key for seeker in seekers for key in seeker.keys]),
        _brackets={(seeker.label, seeker.seed): seeker.bracket for seeker in seekers},
        **common,
    )


def rerun(
    manifest: str | Path,
    *,
    out: str | Path | None = None,
    trust: bool = False,
    workers: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
) -> Comparison | UsableLoad:
    """Run a study again from its manifest alone.

    Args:
        manifest: A `manifest.json`, or the folder that holds it.
        out: As for `compare`. The study's own folder resumes it.
        trust: Allow the pickled copies in the manifest, for agents whose source is gone, has
            changed or was a notebook. A pickle can run any code, so trust only your own.
        workers: As for `compare`.
        scheduler: As for `compare`.
        progress: As for `compare`.
    """
    path = Path(manifest).expanduser()
    path = path / MANIFEST if path.is_dir() else path
    try:
        stored = checked_version(json.loads(path.read_bytes()))
        kinds: dict[str, Any] = {
            "compare": partial(compare, sweep=stored["sweep"]),
            "usable_load": usable_load,
        }
        function = partial(kinds[stored["kind"]], seeds=list(stored["seeds"]), **stored["options"])
        scenario = _restore("the scenario", stored["scenario"], _rebuild_scenario, trust)
        agents = {
            label: _restore(f"agent {label}", described, _rebuild_agent, trust)
            for label, described in stored["agents"].items()
        }
    except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError, AttributeError) as error:
        raise StudyError(f"{path} is not a study's manifest: {error!r:.200}") from None
    where = {"out": out, "workers": workers, "scheduler": scheduler, "progress": progress}
    study: Comparison | UsableLoad = function(scenario, agents, **where)
    return study


def _restore(
    what: str, described: Manifest, rebuild: Callable[[Manifest], tuple[Thing, bool]], trust: bool
) -> Thing:
    """From its source if that still gives the same thing, or else from its pickle."""
    try:
        thing, is_the_same = rebuild(described)
        if is_the_same:
            return thing
        problem = "it is no longer what the manifest recorded"
    except (ValueError, OSError) as error:
        problem = str(error)
    if "pickle" not in described:
        raise StudyError(f"{what} cannot be restored: {problem}")
    if not trust:
        raise StudyError(
            f"{what} cannot be restored from its source ({problem}); "
            "if you trust this manifest, --trust or trust=True runs the pickled copy in it"
        )
    copy: Thing = unpack(base64.b64decode(described["pickle"]))[0]
    return copy


def _rebuild_agent(described: Manifest) -> tuple[Agent, bool]:
    if described["spec"] is None:
        raise StudyError("it was defined in a script, a notebook or a function")
    agent = load_agent(described["spec"])
    # A shipped agent is all in its spec, even where a later release gives it another fingerprint.
    is_shipped = "pickle" not in described
    return agent, is_shipped or Fingerprint(agent).digest == described["fingerprint"]


def _rebuild_scenario(described: Manifest) -> tuple[Scenario, bool]:
    scenario = _load_settings(described["settings"])
    data = [each for each in values_of(scenario).values() if isinstance(each, Data)]
    names_files = any(isinstance(each.as_setting(), str) for each in data)
    return scenario, not names_files or scenario.fingerprint()[:16] == described["fingerprint"]


def _scenario_without_code(settings: Manifest) -> Scenario:
    """For plots, which need the schedule and the limits. A user's loss function is not run."""
    has_code = "function" in settings["propagation"]
    return _load_settings(settings | {"propagation": {}} if has_code else settings)


def _load_settings(settings: Manifest) -> Scenario:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "scenario.toml")
        path.write_text(tomli_w.dumps(settings), encoding="utf-8")
        try:
            return load_scenario(path)
        except ScenarioError as error:
            raise ScenarioError(str(error).removeprefix(f"{path}: ")) from None
