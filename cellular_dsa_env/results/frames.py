"""A result's counts and log as data frames."""

from typing import Any

import numpy as np
import pandas as pd

from cellular_dsa_env.arrays import Floats, Records
from cellular_dsa_env.engine.world import NONE, Event
from cellular_dsa_env.results.measures import measures_of
from cellular_dsa_env.results.tally import Tally
from cellular_dsa_env.scenario import Scenario

EVENT_NAMES = [event.name.lower() for event in Event]
ENDINGS = ["blocked", "finished", "dropped", "active"]
HANDED_OVER = [Event.HANDED_OVER, Event.REASSIGNED]
TRIED_A_CHANNEL = [Event.ACCEPTED, Event.LOW_SINR, *HANDED_OVER, Event.HANDOVER_FAILED]


def station_frame(
    scenario: Scenario, agents: list[str], xy_m: Floats, tally: Tally
) -> pd.DataFrame:
    serviceable = pd.arrays.BooleanArray(tally.serviceable(scenario), tally.offered == 0)
    names = scenario.station_columns | {"agent": agents}
    counts = tally.columns(measures_of(scenario))
    frame = pd.DataFrame(names | _position(xy_m) | counts | {"serviceable": serviceable})
    return frame.drop(columns="blocked_no_station").rename_axis("station")


def user_frame(scenario: Scenario, xy_m: Floats, tally: Tally) -> pd.DataFrame:
    return pd.DataFrame(_position(xy_m) | tally.columns(measures_of(scenario))).rename_axis("user")


def time_frame(scenario: Scenario, edges_hours: Floats, tally: Tally) -> pd.DataFrame:
    edges = {"start_hours": edges_hours[:-1], "end_hours": edges_hours[1:]}
    return pd.DataFrame(edges | tally.columns(measures_of(scenario)))


def _position(xy_m: Floats) -> dict[str, Any]:
    return {"x_m": xy_m[:, 0], "y_m": xy_m[:, 1]}


def call_frame(log: Records) -> pd.DataFrame:
    is_attempt = log["event"] <= Event.NO_STATION
    arrivals = log[is_attempt]
    row = log["call"] - arrivals["call"][:1].sum()  # logged calls are numbered consecutively
    if len(row) and row.max() + 1 < len(arrivals):  # files: each event is of the latest attempt
        row = pd.Series(is_attempt * (is_attempt.cumsum() - 1)).groupby(row).cummax().to_numpy()
    accepted = arrivals["event"] == Event.ACCEPTED
    ending = np.where(accepted, ENDINGS.index("active"), ENDINGS.index("blocked"))
    end_s = np.full(len(arrivals), np.nan)
    for event in (Event.FINISHED, Event.DROPPED):
        ends = log["event"] == event
        ending[row[ends]], end_s[row[ends]] = ENDINGS.index(event.name.lower()), log["time_s"][ends]

    frame = event_frame(arrivals).rename(columns={"time_s": "arrival_s", "event": "outcome"})
    frame["outcome"] = frame["outcome"].cat.set_categories(EVENT_NAMES[: Event.NO_STATION + 1])
    frame["ending"] = pd.Categorical.from_codes(ending, pd.Index(ENDINGS))
    frame["end_s"] = end_s
    frame["handovers"] = np.bincount(row[np.isin(log["event"], HANDED_OVER)], minlength=len(frame))
    return frame.set_index("call")


def event_frame(log: Records) -> pd.DataFrame:
    station, channel = log["station"].copy(), log["channel"].copy()
    tried = np.isin(log["event"], TRIED_A_CHANNEL)
    sinr, power = np.where(tried, log["sinr"], np.nan), {}
    if not np.isnan(log["power_mw"]).all():
        power = {"power_dbm": np.where(np.isnan(sinr), np.nan, 10 * np.log10(log["power_mw"]))}
    with np.errstate(divide="ignore"):
        sinr_db = 10 * np.log10(sinr)
    return pd.DataFrame(
        {
            "time_s": log["time_s"],
            "call": log["call"],
            "user": log["user"],
            "station": pd.arrays.IntegerArray(station, station == NONE),
            "channel": pd.arrays.IntegerArray(channel, channel == NONE),
            "sinr_db": sinr_db,
            **power,
            "event": pd.Categorical.from_codes(log["event"], pd.Index(EVENT_NAMES)),
        }
    )
