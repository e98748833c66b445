"""A scene as plain text."""

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.rendering.scene import Scene, percent, plain

MAX_ROWS = 50
MAX_NAME_LENGTH = 24


def status_line(scene: Scene) -> str:
    """The whole network in one line."""
    total = scene.total
    return (
        f"{plain(scene.episode.scenario.name, MAX_NAME_LENGTH)} at {scene.clock}: "
        f"{len(scene.calls):,} live, {total.offered:,} offered, "
        f"{total.blocked:,} blocked (BP {percent(float(total.blocking))}), "
        f"{total.dropped:,} dropped (DP {percent(float(total.dropping))})"
    )


def as_text(scene: Scene) -> str:
    """The status line, then a row for each station: in a large network, the eventful ones."""
    world, names = scene.episode.world, scene.episode.scenario.station_names
    notes, busy = _notes(scene), world.observations[:, scene.episode.layout["busy"]]
    by_interest = np.lexsort((-busy.sum(axis=1), *(~flags for flags in notes.values())))
    stations = sorted(by_interest[:MAX_ROWS].tolist())
    n_users = np.bincount(world.serving_station + 1, minlength=len(names) + 1)[1:]
    blocking, dropping = scene.by_station.blocking, scene.by_station.dropping

    rows = [("station", "users", "BP", "DP", "channels", "")]
    rows += [
        (
            plain(names[station], MAX_NAME_LENGTH),
            str(n_users[station]),
            percent(blocking[station]),
            percent(dropping[station]),
            "".join(np.where(busy[station], "#", ".")),
            ", ".join(note for note, flags in notes.items() if flags[station]),
        )
        for station in stations
    ]
    width = max(len(row[0]) for row in rows)
    lines = [
        f"{name:<{width}} {users:>6} {bp:>7} {dp:>7}  {channels}  {note}".rstrip()
        for name, users, bp, dp, channels, note in rows
    ]
    if len(names) > MAX_ROWS:
        lines.append(f"and {len(names) - MAX_ROWS:,} more stations")
    return "\n".join([status_line(scene), *lines, ""])


def _notes(scene: Scene) -> dict[str, NDArray[np.bool_]]:
    """Which stations each note is for, from the least notable to the most."""
    notes = {
        "off": ~scene.stations_on,
        "blocked": scene.blocks_by_station.strength > 0,
        "dropped": scene.drops_by_station.strength > 0,
    }
    if request := scene.request:
        note = "handover waiting" if request.handover else "call waiting"
        notes[note] = np.arange(len(scene.stations_on)) == request.station
    return notes
