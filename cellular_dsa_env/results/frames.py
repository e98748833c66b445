"""A result's counts and log as data frames."""

import numpy as np
import pandas as pd

from cellular_dsa_env.arrays import Records
from cellular_dsa_env.engine.world import NONE, Event
from cellular_dsa_env.results.result import Result

EVENT_NAMES = [event.name.lower() for event in Event]
ENDINGS = ["blocked", "finished", "dropped", "active"]
TRIED_A_CHANNEL = [Event.ACCEPTED, Event.LOW_SINR, Event.HANDED_OVER, Event.HANDOVER_FAILED]


def station_frame(result: Result) -> pd.DataFrame:
    """`serviceable` is missing for a station that was offered no calls."""
    tally = result.by_station
    frame = pd.DataFrame(
        {
            "name": result.scenario.station_names,
            "agent": [agent.name if agent else "external" for agent in result.agents],
            "x_m": result.station_xy_m[:, 0],
            "y_m": result.station_xy_m[:, 1],
            **tally.columns(),
            "serviceable": pd.arrays.BooleanArray(
                tally.serviceable(result.scenario), tally.offered == 0
            ),
        }
    )
    return frame.drop(columns="blocked_no_station").rename_axis("station")


def user_frame(result: Result) -> pd.DataFrame:
    position = {"x_m": result.user_xy_m[:, 0], "y_m": result.user_xy_m[:, 1]}
    return pd.DataFrame(position | result.by_user.columns()).rename_axis("user")


def time_frame(result: Result) -> pd.DataFrame:
    edges = {"start_hours": result.bin_edges_hours[:-1], "end_hours": result.bin_edges_hours[1:]}
    return pd.DataFrame(edges | result.by_time.columns())


def event_frame(result: Result) -> pd.DataFrame:
    return _frame_of(_log(result))


def call_frame(result: Result) -> pd.DataFrame:
    log = _log(result)
    arrivals = log[log["event"] <= Event.NO_STATION]
    row = log["call"] - arrivals["call"][:1].sum()  # logged calls are numbered consecutively
    accepted = arrivals["event"] == Event.ACCEPTED
    ending = np.where(accepted, ENDINGS.index("active"), ENDINGS.index("blocked"))
    end_s = np.full(len(arrivals), np.nan)
    for event in (Event.FINISHED, Event.DROPPED):
        ends = log["event"] == event
        ending[row[ends]], end_s[row[ends]] = ENDINGS.index(event.name.lower()), log["time_s"][ends]

    frame = _frame_of(arrivals).rename(columns={"time_s": "arrival_s", "event": "outcome"})
    frame["outcome"] = frame["outcome"].cat.set_categories(EVENT_NAMES[: Event.NO_STATION + 1])
    frame["ending"] = pd.Categorical.from_codes(ending, pd.Index(ENDINGS))
    frame["end_s"] = end_s
    frame["handovers"] = np.bincount(row[log["event"] == Event.HANDED_OVER], minlength=len(frame))
    return frame.set_index("call")


def _log(result: Result) -> Records:
    if result.log is None:
        raise ValueError("this run kept no log of its calls: pass log_calls=True")
    return result.log


def _frame_of(log: Records) -> pd.DataFrame:
    station, channel = log["station"].copy(), log["channel"].copy()
    sinr = np.where(np.isin(log["event"], TRIED_A_CHANNEL), log["sinr"], np.nan)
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
            "event": pd.Categorical.from_codes(log["event"], pd.Index(EVENT_NAMES)),
        }
    )
