"""What there is to show of an episode, whether as a picture or as text."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.arrays import Floats, Ints, Records
from cellular_dsa_env.engine.world import NONE, World
from cellular_dsa_env.results.measures import Measure, limits_of
from cellular_dsa_env.results.tally import FileTally, Tally
from cellular_dsa_env.results.throughput import mean_and_p5, user_throughputs_mbps
from cellular_dsa_env.running import measures
from cellular_dsa_env.running.episode import Episode
from cellular_dsa_env.scenario import Scenario

MIN_LINGER_ARRIVALS = 40  # a block or a drop stays in view this long, or one for each station


class Marks(NamedTuple):
    """Where a count has risen lately. The engine keeps no history, so scenes are compared."""

    counts: Ints
    noticed_at: Floats  # how many calls had arrived when each count was last seen to rise
    strength: Floats  # 1 for a new mark, fading to 0


class Request(NamedTuple):
    """The call that awaits a decision."""

    position: int  # the user at whose place it is
    station: int
    handover: bool


class IncumbentState(NamedTuple):
    """An incumbent now, and its harm so far, which is NaN until it has been on."""

    state: Literal["off", "on", "harmed"]
    harm: float


class FileFigures(NamedTuple):
    """How file traffic has fared so far."""

    throughput_mbps: float
    throughput_p5_mbps: float
    carried_mbps: float
    user_throughputs_mbps: Floats


@dataclass(frozen=True, eq=False)
class Scene:
    """One moment. Counts leave out the warm-up, as a result's do."""

    episode: Episode
    clock: str
    stations_on: NDArray[np.bool_]
    calls: Records  # those that hold a channel
    request: Request | None
    total: Tally
    by_station: Tally
    blocks_by_user: Marks
    drops_by_user: Marks
    blocks_by_station: Marks
    drops_by_station: Marks
    incumbents: list[IncumbentState]
    files: FileFigures | None

    @property
    def harm(self) -> float:
        """The harm to the incumbent that has suffered most."""
        return float(np.fmax.reduce([each.harm for each in self.incumbents], initial=math.nan))

    @property
    def over_limits(self) -> NDArray[np.bool_]:
        """For each station, whether it has had calls and is not serviceable."""
        return (self.by_station.offered > 0) & ~self.by_station.serviceable(self.episode.scenario)


def scene_of(episode: Episode, previous: Scene | None) -> Scene:
    """Take in the episode as it is now. Blocks and drops since `previous` are marked as new."""
    world = episode.world
    by_station, by_user = measures.station_and_user_tallies(world)
    earlier = vars(previous) if previous and previous.episode is episode else {}
    counts = {
        "blocks_by_user": by_user.blocked,
        "drops_by_user": by_user.dropped,
        "blocks_by_station": by_station.blocked,
        "drops_by_station": by_station.dropped,
    }
    holds_channel = world.connections["station"] != NONE
    request = None
    if world.waiting_connection != NONE:
        holds_channel[world.waiting_connection] = False  # a handover has left its old channel
        position = int(world.connections[world.waiting_connection]["position"])
        request = Request(position, world.waiting_station, world.waiting_handover)
    return Scene(
        episode=episode,
        clock=_clock(world.now_s) + ("" if world.counting else " (warm-up)"),
        stations_on=world.stations_on > 0,
        calls=world.connections.compress(holds_channel),
        request=None if episode.ended else request,
        total=by_user.total(),
        by_station=by_station,
        incumbents=_incumbents(world),
        files=_file_figures(world, by_user) if isinstance(by_user, FileTally) else None,
        **{name: _marks(counts[name], earlier.get(name), episode) for name in counts},
    )


def counted_limits(scenario: Scenario) -> dict[Measure, float]:
    """Give the limits of service on the measures that follow from counts."""
    return {measure: limit for measure, limit in limits_of(scenario).items() if measure.events}


def plain(text: str, max_length: int) -> str:
    """Put a user's text on one line, with nothing in it that a terminal would obey."""
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    return text if len(text) <= max_length else text[: max_length - 3] + "..."


def percent(rate: float) -> str:
    """Write a rate as a percentage, or a dash if there were no calls."""
    return "-" if np.isnan(rate) else f"{rate:.2%}"


def mbps(rate_mbps: float) -> str:
    """Write a rate without its unit, or a dash if it is not known yet."""
    return "-" if np.isnan(rate_mbps) else f"{rate_mbps:,.{2 if rate_mbps < 100 else 0}f}"


def _incumbents(world: World) -> list[IncumbentState]:
    return [
        IncumbentState(
            "harmed" if each["n_harmed_channels"] else "on" if each["on"] else "off", harm
        )
        for each, harm in zip(world.incumbents.records, measures.harm_by_incumbent(world).tolist())
    ]


def _file_figures(world: World, by_user: FileTally) -> FileFigures:
    total, counted_s = by_user.total(), world.now_s - world.timeline_start_s
    throughputs_mbps = user_throughputs_mbps(by_user.sums, world.files.size_mbit)
    return FileFigures(
        *mean_and_p5(throughputs_mbps),
        float(total.delivered_mbit) / counted_s if counted_s > 0 else math.nan,
        throughputs_mbps,
    )


def _marks(counts: Ints, earlier: Marks | None, episode: Episode) -> Marks:
    n_arrived = episode.world.calls_arrived
    linger = max(MIN_LINGER_ARRIVALS, episode.scenario.n_stations)
    counts_then, noticed_at = earlier[:2] if earlier else (0, -np.inf)
    noticed_at = np.where(counts > counts_then, n_arrived, noticed_at)
    strength = np.maximum(1 - (n_arrived - noticed_at) / linger, 0)
    return Marks(counts.copy(), noticed_at, strength)


def _clock(time_s: float) -> str:
    minutes, seconds = divmod(int(time_s), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
