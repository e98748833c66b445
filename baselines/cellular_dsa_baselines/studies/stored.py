"""Stored studies: reading one's results, and running one again from its manifest."""

import base64
import json
import tempfile
import warnings
from collections.abc import Iterable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import tomli_w

from cellular_dsa_baselines.lookup import load_agent
from cellular_dsa_baselines.studies import store
from cellular_dsa_baselines.studies.comparison import Comparison, compare
from cellular_dsa_baselines.studies.design import Design, point_key
from cellular_dsa_baselines.studies.fingerprints import agent_fingerprint
from cellular_dsa_baselines.studies.manifest import checks_of
from cellular_dsa_baselines.studies.pickling import unpack
from cellular_dsa_baselines.studies.runner import Progress, StudyRunner
from cellular_dsa_baselines.studies.search import LoadSearch
from cellular_dsa_baselines.studies.store import Key, Manifest, StudyError
from cellular_dsa_baselines.studies.study import in_order
from cellular_dsa_baselines.studies.swept_keys import FIRST_SETTINGS
from cellular_dsa_baselines.studies.usable import UsableLoad, usable_load
from cellular_dsa_env import Scenario, ScenarioError, load_scenario
from cellular_dsa_env.scenario import SETTING_KEYS


def load_study(folder: str | Path) -> Comparison | UsableLoad:
    """The results in a study's folder, finished or not. No agent is loaded, and nothing is run."""
    manifest, records = store.read_folder(Path(folder).expanduser())
    if manifest is None or not records:
        raise StudyError(f"{folder} holds no finished run yet")
    labels, seeds, points = manifest["agents"], manifest["seeds"], manifest["points"]
    in_version_1 = [
        k for k in manifest["sweep"] if k in FIRST_SETTINGS or k in SETTING_KEYS.values()
    ]
    common = {
        "_declared_needs": {label: agent["needs"] for label, agent in labels.items()},
        "seeds": seeds,
        "axes": list(points[0]["values"]),
        "manifest": manifest,
        "_failures": {},
        "_scenario": partial(_scenario_without_code, manifest["scenario"]["settings"]),
        "_swept_settings": manifest.get("swept_settings", in_version_1),
    }
    if manifest["kind"] == "compare":
        names = [point_key(point["values"]) for point in points]
        keys = [Key(label, name, seed) for label in labels for name in names for seed in seeds]
        return Comparison(_records=in_order(records, keys), **common)
    start, options = points[0]["values"], manifest["options"]
    searches = {each: LoadSearch(*each, start, options) for each in product(labels, seeds)}
    for search in searches.values():
        search.advance(records)
    keys = [key for search in searches.values() for key in search.keys]
    brackets = {name: search.bracket for name, search in searches.items()}
    return UsableLoad(_records=in_order(records, keys), _brackets=brackets, **common)


def rerun(
    manifest: str | Path,
    *,
    out: str | Path | None = None,
    trust: bool = False,
    workers: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
) -> Comparison | UsableLoad:
    """Run a study again from its manifest alone, once a run of each agent has given its counts.

    `manifest` is a `manifest.json`, or the folder that holds it. `trust` allows the pickled copies
    in it, for agents whose source is gone, has changed or was a notebook. A pickle can run any
    code, so trust only your own. The other arguments are those of `compare`.
    """
    path = Path(manifest).expanduser()
    path = path / store.MANIFEST if path.is_dir() else path
    try:
        stored = store.checked_version(json.loads(path.read_bytes()))
        kind, seeds, sweep, options = (stored[key] for key in ("kind", "seeds", "sweep", "options"))
        functions: Any = {"compare": partial(compare, sweep=sweep), "usable_load": usable_load}
        function = partial(functions[kind], seeds=list(seeds), **options)
        checks, described = stored.get("checks", {}), stored["agents"]
        if not checks and (path.parent / store.DATABASE).exists():  # cut short, or of version 1
            checks = checks_of(store.read_folder(path.parent)[1])
        for label, agent in described.items():
            # A shipped agent is all in its spec, and version 1 had fingerprints of another kind.
            if "pickle" not in agent or stored["format_version"] == 1:
                agent["fingerprint"] = None
                if "pickle" in agent and label not in checks:
                    warnings.warn(f"{label} cannot be checked without its runs", stacklevel=2)
        scenario = _restore("the scenario", stored["scenario"], trust)
        if stored["format_version"] == 1:
            scenario = _keeping_its_users(scenario, sweep)
        agents = {label: _restore(f"agent {label}", described[label], trust) for label in described}
    except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError, AttributeError) as error:
        raise StudyError(f"{path} is not a study's manifest: {error!r:.200}") from None

    def differences(labels: Iterable[str]) -> dict[str, str]:
        design = Design(kind, scenario, agents, seeds, sweep, options)
        return StudyRunner(design, workers, scheduler).differences({k: checks[k] for k in labels})

    for label, how in (changed := differences(checks)).items():
        agents[label] = _unpickled(f"agent {label}", described[label], how, trust)
    for label, how in differences(changed).items():
        raise StudyError(f"agent {label} cannot be restored, even from its pickle: {how}")
    where = {"out": out, "workers": workers, "scheduler": scheduler, "progress": progress}
    study: Comparison | UsableLoad = function(scenario, agents, **where)
    return study


def _keeping_its_users(scenario: Scenario, sweep: dict[str, list[Any]]) -> Scenario:
    """In version 1, swept site lists kept the users of the layout that they replaced."""
    lists = sweep.get("sites") or sweep.get("layout.sites")
    if not lists or scenario.layout.users or scenario.propagation.loss_matrix_db:
        return scenario
    return scenario.with_changes(sites=lists[0], user_placement="uniform", n_users=scenario.n_users)


def _restore(what: str, described: Manifest, trust: bool) -> Any:
    """A scenario or an agent: from its source if that still gives the same, or from its pickle."""
    thing: Any
    try:
        if "settings" in described:
            fingerprint = (thing := _load_settings(described["settings"])).fingerprint()[:16]
        elif described["spec"] is not None:
            fingerprint = agent_fingerprint(thing := load_agent(described["spec"]))
        else:
            raise StudyError("it was defined in a script, a notebook or a function")
        if described["fingerprint"] not in (fingerprint, None):
            raise StudyError("it is no longer what the manifest recorded")
    except (ValueError, OSError) as error:
        return _unpickled(what, described, str(error), trust)
    return thing


def _unpickled(what: str, described: Manifest, problem: str, trust: bool) -> Any:
    if "pickle" not in described:
        raise StudyError(f"{what} cannot be restored: {problem}")
    if not trust:
        raise StudyError(
            f"{what} cannot be restored from its source ({problem}); "
            "if you trust this manifest, --trust or trust=True runs the pickled copy in it"
        )
    try:
        thing = unpack(base64.b64decode(described["pickle"]))[0]
    except (ImportError, AttributeError) as error:
        raise StudyError(f"{what} was pickled by another release: {error}") from None
    for name, value in described.get("parameters", {}).items():
        if isinstance(value, int | float | str) and thing.parameters.get(name, value) != value:
            setattr(thing, name, value)  # a default that a later release has changed
    return thing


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
