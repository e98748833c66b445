"""Brings what earlier releases stored in a study to today's format, as it is read."""

from typing import Any

import numpy as np

from cellular_dsa_env import MEASURES, FileTally, Tally

FORMAT_VERSION = 3

Fields = dict[str, Any]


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
        if version == 1 and max(versions) > 1:
            # Version 1 took the users with the highest BP. The two must never meet in a mean.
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
    if (rates := record.pop("rates", None)) is not None:
        names = "throughput_mbps", "throughput_p5_mbps", "carried_mbps"
        measures |= zip(names, rates, strict=True)
    for place in ("station", "time"):
        if (rates := record.pop(f"{place}_rates", None)) is not None:
            record[f"{place}_measures"] = dict(zip(names, np.transpose(rates), strict=True))
    return measures
