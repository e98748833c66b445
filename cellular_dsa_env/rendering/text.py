"""A scene as plain text."""

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.rendering.scene import Scene, counted_limits, mbps, percent, plain
from cellular_dsa_env.results.throughput import mean_and_p5

MAX_ROWS = 50
MAX_NAME_LENGTH = 24


def status_line(scene: Scene) -> str:
    """Describe the whole network in one line."""
    scenario, total = scene.episode.scenario, scene.total
    link = " (downlink)" if scenario.radio.link == "downlink" else ""
    figures = [f"{len(scene.calls):,} live", f"{total.offered:,} offered"]
    for measure in counted_limits(scenario):
        rate = f"{measure.short_label} {percent(float(measure.share_in(total)))}"
        figures.append(f"{measure.events_in(total):,} {' or '.join(measure.events)} ({rate})")
    if files := scene.files:
        figures.append(f"user throughput {mbps(files.throughput_mbps)} Mbit/s")
        figures.append(f"carried {mbps(files.carried_mbps)} Mbit/s")
    if scene.incumbents:
        figures.append(f"harm {percent(scene.harm)}")
    return f"{plain(scenario.name, MAX_NAME_LENGTH)}{link} at {scene.clock}: {', '.join(figures)}"


def as_text(scene: Scene) -> str:
    """Write the status line, and a row for each station: in a large network, the eventful ones."""
    names = scene.episode.scenario.station_names
    notes, busy = _notes(scene), scene.episode.world.observations[:, scene.episode.layout["busy"]]
    by_interest = np.lexsort((-busy.sum(axis=1), *(~flags for flags in notes.values())))
    stations = sorted(by_interest[:MAX_ROWS].tolist())

    shown = ["station", *(plain(names[station], MAX_NAME_LENGTH) for station in stations)]
    width = max(map(len, shown))
    columns = [[name.ljust(width) for name in shown]]
    for heading, cells in _figures(scene, stations).items():
        width = 6 if heading == "users" else max(len(heading), 7)
        columns.append([cell.rjust(width) for cell in (heading, *cells)])
    columns.append([" channels", *(" " + "".join(np.where(busy[s], "#", ".")) for s in stations)])
    remarks = (", ".join(note for note, flags in notes.items() if flags[s]) for s in stations)
    columns.append(["", *(f" {remark}" for remark in remarks)])
    lines = [" ".join(row).rstrip() for row in zip(*columns)]
    if len(names) > MAX_ROWS:
        lines.append(f"and {len(names) - MAX_ROWS:,} more stations")
    for index, (state, harm) in enumerate(scene.incumbents):
        lines.append(f"incumbent {index}: {state}, harm {percent(harm)}")
    return "\n".join([status_line(scene), *lines, ""])


def _figures(scene: Scene, stations: list[int]) -> dict[str, list[str]]:
    """Write, by heading, a cell for each of these stations."""
    network, serving = scene.episode.network, scene.episode.world.serving_station
    columns = {}
    if not np.isnan(azimuths_deg := network.cells.azimuth_deg).all():
        columns["azimuth"] = ["omni" if np.isnan(a) else f"{a:.0f}" for a in azimuths_deg[stations]]
    n_users = np.bincount(serving + 1, minlength=len(azimuths_deg) + 1)[1:]
    columns["users"] = [str(count) for count in n_users[stations]]
    for measure in counted_limits(scene.episode.scenario):
        rates = measure.share_in(scene.by_station)[stations]
        columns[measure.short_label] = [percent(rate) for rate in rates]
    if scene.files:
        by_user_mbps = scene.files.user_throughputs_mbps
        means = (mean_and_p5(by_user_mbps[network.best_station == s])[0] for s in stations)
        columns["Mbit/s"] = [mbps(mean) for mean in means]
    return columns


def _notes(scene: Scene) -> dict[str, NDArray[np.bool_]]:
    """Say which stations each note is for, from the least notable to the most."""
    notes = {
        "off": ~scene.stations_on,
        "blocked": scene.blocks_by_station.strength > 0,
        "dropped": scene.drops_by_station.strength > 0,
    }
    if request := scene.request:
        note = "handover" if request.handover else scene.episode.scenario.traffic_kind.arrival
        notes[f"{note} waiting"] = np.arange(len(scene.stations_on)) == request.station
    return notes
