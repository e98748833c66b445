"""Stored studies: reading one's results, and running one again from its manifest."""

import base64
import json
import sysconfig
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
from cellular_dsa_baselines.studies.channels import FewestChannels, fewest_channels
from cellular_dsa_baselines.studies.comparison import Comparison, compare
from cellular_dsa_baselines.studies.design import Design, point_key
from cellular_dsa_baselines.studies.lineups import ByStation, Copies, Lineup, agent_fingerprint
from cellular_dsa_baselines.studies.manifest import checks_of, fingerprints_of
from cellular_dsa_baselines.studies.pickling import unpack
from cellular_dsa_baselines.studies.runner import Progress, StudyRunner
from cellular_dsa_baselines.studies.searches import keys_of
from cellular_dsa_baselines.studies.store import Key, Manifest, StudyError
from cellular_dsa_baselines.studies.study import Member, in_order
from cellular_dsa_baselines.studies.swept_keys import FIRST_SETTINGS
from cellular_dsa_baselines.studies.usable import UsableLoad, usable_load
from cellular_dsa_env import Scenario, ScenarioError, load_scenario
from cellular_dsa_env.scenario import SETTING_KEYS

AnyStudy = Comparison | UsableLoad | FewestChannels


def load_study(folder: str | Path) -> AnyStudy:
    """The results in a study's folder, finished or not. No agent is loaded, and nothing is run."""
    manifest, records = store.read_folder(Path(folder).expanduser())
    if manifest is None or not records:
        raise StudyError(f"{folder} holds no finished run yet")
    labels, seeds, points = manifest["agents"], manifest["seeds"], manifest["points"]
    in_version_1 = [
        k for k in manifest["sweep"] if k in FIRST_SETTINGS or k in SETTING_KEYS.values()
    ]
    common = {
        "_members": _members(labels),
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
    kind = UsableLoad if manifest["kind"] == "usable_load" else FewestChannels
    searches = kind._begin(product(labels, seeds), points[0]["values"], manifest["options"])
    for search in searches.values():
        search.advance(records)
    return kind(_records=in_order(records, keys_of(searches)), _searches=searches, **common)


def rerun(
    manifest: str | Path,
    *,
    out: str | Path | None = None,
    trust: bool = False,
    workers: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
) -> AnyStudy:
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
        functions["fewest_channels"] = fewest_channels
        function = partial(functions[kind], seeds=list(seeds), **options)
        checks, described = stored.get("checks", {}), stored["agents"]
        fingerprints = fingerprints_of(stored)
        if not checks and (path.parent / store.DATABASE).exists():  # cut short, or of version 1
            checks = checks_of(store.read_folder(path.parent)[1])
        is_same_python = stored["versions"]["python"].startswith(sysconfig.get_python_version())
        for label, agent in described.items():
            # A shipped agent is all in its spec, and another Python has other bytecode.
            if "pickle" not in agent or stored["format_version"] < 3 or not is_same_python:
                agent["fingerprint"] = None
                if "pickle" in agent and label not in checks:
                    warnings.warn(f"{label} cannot be checked without its runs", stacklevel=2)
        scenario = _restore("the scenario", stored["scenario"], trust)
        if stored["format_version"] == 1:
            scenario = _keeping_its_users(scenario, sweep)
        agents = {label: _restore(f"agent {label}", described[label], trust) for label in described}
    except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError, AttributeError) as error:
        raise StudyError(f"{path} is not a study's manifest: {error!r:.200}") from None

    def by_label() -> dict[str, Copies]:
        copies: dict[str, list[Lineup]] = {}
        for name, member in _members(described).items():
            copies.setdefault(member.label, []).append(agents[name])
        return {label: Copies(each) for label, each in copies.items()}

    def design() -> Design:
        return Design(kind, scenario, by_label(), seeds, sweep, options)

    def differences(labels: Iterable[str]) -> dict[str, str]:
        return StudyRunner(design(), workers, scheduler).differences({k: checks[k] for k in labels})

    if sweep:
        _check_swept_files(design(), fingerprints)
    for label, how in (changed := differences(checks)).items():
        agents[label] = _unpickled(f"agent {label}", described[label], how, trust)
    for label, how in differences(changed).items():
        raise StudyError(f"agent {label} cannot be restored, even from its pickle: {how}")
    where = {"out": out, "workers": workers, "scheduler": scheduler, "progress": progress}
    study: AnyStudy = function(scenario, by_label(), **where)
    return study


def _check_swept_files(design: Design, fingerprints: dict[str, str]) -> None:
    """The manifest has only the names of the files in a sweep."""
    for name, point in design.points.items():
        scenario = design.workload.scenarios[point.scenario]
        if not scenario.fingerprint().startswith(fingerprints.get(name, "")):
            values = ", ".join(f"{key}={value}" for key, value in point.values.items())
            raise StudyError(f"the scenario at {values} cannot be restored: its data have changed")


def _members(described: Manifest) -> dict[str, Member]:
    return {
        name: Member(agent.get("label", name), agent.get("copy", 0), agent["needs"])
        for name, agent in described.items()
    }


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
        else:
            fingerprint = agent_fingerprint(thing := _from_specs(described))
        if described["fingerprint"] not in (fingerprint, None):
            raise StudyError("it is no longer what the manifest recorded")
    except (ValueError, OSError) as error:
        return _unpickled(what, described, str(error), trust)
    return thing


def _from_specs(described: Manifest) -> Any:
    if "members" in described:
        members = [_from_specs(each) for each in described["members"]]
        at = {station: members[place] for station, place in described["places"]}
        return ByStation(at.values()) if described["is_list"] else ByStation(members[0], at)
    if described["spec"] is None:
        raise StudyError("it was defined in a script, a notebook, a function or a pickle")
    return load_agent(described["spec"])


def _unpickled(what: str, described: Manifest, problem: str, trust: bool) -> Any:
    if not described.get("pickle"):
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
