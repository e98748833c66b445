"""Brings what earlier releases stored in a study to today's format, as it is read."""

import json
import math
from typing import Any

import numpy as np

from cellular_dsa_env import MEASURES, FileTally, Tally
from cellular_dsa_env.scenario import SETTING_KEYS

FORMAT_VERSION = 3

Fields = dict[str, Any]


def upgraded_manifest(manifest: Fields) -> Fields:
    """Upgrade a manifest. An agent whose fingerprint is None is checked by a repeated run."""
    version, agents = manifest["format_version"], manifest["agents"]
    if version < 3:  # fingerprints were of another kind
        agents = {name: agent | {"fingerprint": None} for name, agent in agents.items()}
    if version < 2:
        agents = {name: {"label": name, "copy": 0} | agent for name, agent in agents.items()}
        parameters = {name for agent in agents.values() for name in agent["parameters"]}
        settings = [key for key in manifest["sweep"] if key in SETTING_KEYS.keys() - parameters]
        manifest = manifest | {"swept_settings": settings, "options": _with_hours(manifest)}
    return manifest | {"format_version": FORMAT_VERSION, "agents": agents}


def _with_hours(manifest: Fields) -> Fields:
    """Fill in the hours of version 1, which by default were an episode's."""
    options: Fields = manifest["options"]
    if options["hours"] is not None or "episode_hours" in manifest["sweep"]:
        return options
    return options | {"hours": manifest["scenario"]["settings"]["episode_hours"]}


def upgraded_records(records: list[Fields]) -> list[Fields]:
    """Upgrade the fields of all of one study's records."""
    versions = [record.pop("format_version", 1) for record in records]
    for record, version in zip(records, versions, strict=True):
        for name in ("station_counts", "time_counts"):  # later releases count more kinds of event
            record[name] = np.pad(
                record[name], [(0, 0), (0, Tally.N_EVENTS - len(record[name][0]))]
            )
        if version < 3:
            record["measures"] = _gathered_measures(record)
        # Version 1 took the users with the highest BP. The two must never meet in a mean.
        record["is_outdated"] = version == 1
        if version == 1 and max(versions) > 1:
            measures = record["measures"]
            measures["worst_users_blocking_v1"] = measures.pop("worst_users_blocking")
    return records


def _gathered_measures(record: Fields) -> dict[str, float]:
    """Take the measures from the fields in which versions 1 and 2 kept them."""
    counts, sums = record["time_counts"], record.get("time_sums")
    total = (Tally(counts) if sums is None else FileTally(counts, np.array(sums))).total()
    measures = {name: float(value) for name, value in total.columns().items() if name in MEASURES}
    for name in ("serviceable_share", "worst_users_blocking", "harm"):
        if (value := record.pop(name, None)) is not None:
            measures[name] = value
    names = "throughput_mbps", "throughput_p5_mbps", "carried_mbps"
    if (rates := record.pop("rates", None)) is not None:
        measures |= zip(names, rates, strict=True)
    for place in ("station", "time"):
        if (rates := record.pop(f"{place}_rates", None)) is not None:
            record[f"{place}_measures"] = dict(zip(names, np.transpose(rates), strict=True))
    return measures


def implied_answers(manifest: Fields, records: dict[Any, Any]) -> dict[Any, Any]:
    """Work out what each finished search found, which versions 1 and 2 kept only as its runs."""
    if manifest["format_version"] >= 3 or manifest["kind"] == "compare":
        return {}
    searches: dict[tuple[str, int], dict[str, Any]] = {}
    for (agent, point, seed), record in records.items():
        searches.setdefault((agent, seed), {})[point] = record
    return {
        name: (ends, list(runs))
        for name, runs in searches.items()
        if (ends := _bracket(manifest["options"], runs))
    }


def _bracket(options: Fields, runs: dict[str, Any]) -> tuple[float, float] | None:
    is_of_load = "max_load" in options
    by_value = {}
    for point, record in runs.items():
        values = json.loads(point)
        by_value[next(iter(values.values())) if is_of_load else values["n_channels"]] = record
    tried = sorted(by_value, reverse=not is_of_load)  # from the easiest
    has_calls = {value: record.total.offered >= 200 for value, record in by_value.items()}
    passes = [value for value in tried if by_value[value].serviceable and has_calls[value]]
    if not passes:
        tried_easiest = not has_calls[tried[0]] or tried[0] == options.get("max_channels")
        tried_hardest = tried[-1] == options["max_load" if is_of_load else "min_channels"]
        has_collapsed = by_value[tried[-1]].measures.get("retransmission", 0) > 0.5
        is_over = tried_easiest and (tried_hardest or has_collapsed)
        return (0.0 if is_of_load else math.inf, tried[0]) if is_over else None
    passed, harder = passes[-1], tried[tried.index(passes[-1]) + 1 :]
    if not is_of_load:
        is_over = passed - 1 in (*harder, options["min_channels"] - 1)
        return (passed, passed - 1) if is_over else None
    if not harder:
        return (passed, math.inf) if passed == options["max_load"] else None
    return (passed, harder[0]) if harder[0] <= passed * (1 + options["tolerance"]) else None
