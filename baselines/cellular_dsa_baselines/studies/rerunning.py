"""Running a study again from its manifest."""

import base64
import json
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from cellular_dsa_baselines.bytecode import holds_foreign_code, is_this_python
from cellular_dsa_baselines.lookup import load_agent
from cellular_dsa_baselines.studies.channels import fewest_channels
from cellular_dsa_baselines.studies.comparison import run_comparison
from cellular_dsa_baselines.studies.database import (
    DATABASE,
    MANIFEST,
    Manifest,
    StudyError,
    read_folder,
    read_manifest,
)
from cellular_dsa_baselines.studies.design import Design, Origin
from cellular_dsa_baselines.studies.lineups import ByStation, Copies, Lineup, agent_fingerprint
from cellular_dsa_baselines.studies.loading import AnyStudy
from cellular_dsa_baselines.studies.manifest import checks_of, fingerprints_of
from cellular_dsa_baselines.studies.pickle_migration import Unpickler
from cellular_dsa_baselines.studies.pickling import unpack
from cellular_dsa_baselines.studies.runner import Progress, StudyRunner
from cellular_dsa_baselines.studies.usable import usable_load
from cellular_dsa_env import Scenario
from cellular_dsa_env.scenario import restore_scenario

SEARCHES: dict[str, Any] = {"usable_load": usable_load, "fewest_channels": fewest_channels}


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
    path = path / MANIFEST if path.is_dir() else path
    try:
        stored = read_manifest(path.read_bytes())
        kind, seeds, sweep, options = (stored[key] for key in ("kind", "seeds", "sweep", "options"))
        search = None if kind == "compare" else SEARCHES[kind]
        described = stored["agents"]
        python = stored["versions"]["python"]
        unpickled = partial(_unpickled, python=python, trust=trust)
        if not is_this_python(python):
            for agent in described.values():  # another Python has other bytecode
                agent["fingerprint"] = None
        checks = _checks(stored, path.parent)
        labels = {name: agent["label"] for name, agent in described.items()}
        origin, fingerprints = _origin(stored, unpickled), fingerprints_of(stored)
        agents = {
            name: _restore_agent(name, agent, name in checks, unpickled)
            for name, agent in described.items()
        }
    except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError, AttributeError) as error:
        raise StudyError(f"{path} is not a study's manifest: {error!r:.200}") from None
    scenario = origin.scenario_with()

    def by_label() -> dict[str, Copies]:
        copies: dict[str, list[Lineup]] = {}
        for name, label in labels.items():
            copies.setdefault(label, []).append(agents[name])
        return {label: Copies(each) for label, each in copies.items()}

    def runner() -> StudyRunner:
        design = Design(kind, scenario, by_label(), seeds, sweep, options, origin)
        return StudyRunner(design, workers, scheduler)

    def differences(names: Iterable[str]) -> dict[str, str]:
        return runner().differences({name: checks[name] for name in names})

    if sweep:
        _check_swept_files(runner().design, fingerprints)
    for name, how in (changed := differences(checks)).items():
        agents[name] = unpickled(f"agent {name}", described[name], how)
    for name, how in differences(changed).items():
        raise StudyError(f"agent {name} cannot be restored, even from its pickle: {how}")
    if search is None:
        return run_comparison(runner(), out, True, progress)
    where = {"out": out, "workers": workers, "scheduler": scheduler, "progress": progress}
    study: AnyStudy = search(scenario, by_label(), seeds=list(seeds), **options, **where)
    return study


def _checks(stored: Manifest, folder: Path) -> dict[str, Manifest]:
    """Find each agent's run to repeat: in the manifest or, if that was cut short, in the runs."""
    checks: dict[str, Manifest] = stored.get("checks", {})
    if not checks and (folder / DATABASE).exists():
        checks = checks_of(read_folder(folder).records)
    return checks


def _check_swept_files(design: Design, fingerprints: dict[str, str]) -> None:
    """Refuse a swept file that has changed. The manifest has only its name and fingerprint."""
    for name, point in design.points.items():
        scenario = design.workload.scenarios[point.scenario]
        if not scenario.fingerprint().startswith(fingerprints.get(name, "")):
            values = ", ".join(f"{key}={value}" for key, value in point.values.items())
            raise StudyError(f"the scenario at {values} cannot be restored: its data have changed")


def _origin(stored: Manifest, unpickled: partial[Any]) -> Origin:
    """Restore the scenario from its settings and, if need be, the loss function in its pickle."""
    described = stored["scenario"]
    settings = described["settings"]
    scenario_with: partial[Scenario] = partial(restore_scenario, settings)
    try:
        _check_fingerprint(described, scenario_with().fingerprint()[:16])
    except (ValueError, OSError) as error:
        function = unpickled("the scenario", described, str(error)).propagation.function
        propagation = settings["propagation"] | {"function": function}
        scenario_with = partial(restore_scenario, settings | {"propagation": propagation})
        _check_fingerprint(described, scenario_with().fingerprint()[:16], "the scenario")
    return Origin(described, scenario_with, stored["swept_settings"])


def _restore_agent(name: str, described: Manifest, has_check: bool, unpickled: partial[Any]) -> Any:
    """Restore an agent from its source if that still gives the same, or from its pickle."""
    try:
        agent = _from_specs(described)
        if "pickle" in described:  # a shipped agent is all in its spec
            _check_fingerprint(described, agent_fingerprint(agent))
            if described["fingerprint"] is None and not has_check:
                raise StudyError(f"it cannot be checked without the study's {DATABASE}")
    except (ValueError, OSError) as error:
        return unpickled(f"agent {name}", described, str(error))
    return agent


def _check_fingerprint(described: Manifest, fingerprint: str, what: str = "it") -> None:
    if described["fingerprint"] not in (fingerprint, None):
        raise StudyError(f"{what} is no longer what the manifest recorded")


def _from_specs(described: Manifest) -> Any:
    if "members" in described:
        members = [_from_specs(each) for each in described["members"]]
        at = {station: members[place] for station, place in described["places"]}
        return ByStation(at.values()) if described["is_list"] else ByStation(members[0], at)
    if described["spec"] is None:
        raise StudyError("it was defined in a script, a notebook, a function or a pickle")
    return load_agent(described["spec"])


def _unpickled(what: str, described: Manifest, problem: str, python: str, trust: bool) -> Any:
    if not described.get("pickle"):
        raise StudyError(f"{what} cannot be restored: {problem}")
    packed = base64.b64decode(described["pickle"])
    if holds_foreign_code(packed, python):
        raise StudyError(
            f"{what} cannot be restored from its source ({problem}), and its pickle holds code "
            f"that only Python {python} can run: restore the source, or use that Python"
        )
    if not trust:
        raise StudyError(
            f"{what} cannot be restored from its source ({problem}); "
            "if you trust this manifest, --trust or trust=True runs the pickled copy in it"
        )
    try:
        thing = unpack(packed, Unpickler)[0]
    except (ImportError, AttributeError) as error:
        raise StudyError(f"{what} was pickled by another release: {error}") from None
    for name, value in described.get("parameters", {}).items():
        if isinstance(value, int | float | str) and thing.parameters.get(name, value) != value:
            setattr(thing, name, value)  # a default that a later release has changed
    return thing
