import json
import math

import pandas as pd
import pytest

from cellular_dsa_agents import QCAC, CaseBasedQ, RandomChoice, Sensing, WoLFQ
from cellular_dsa_env import load_scenario, simulate


@pytest.fixture(params=[WoLFQ, QCAC, CaseBasedQ, Sensing, RandomChoice])
def run(request):
    def run(hours=2, **changes):
        scenario = load_scenario("grid4", **changes)
        result = simulate(scenario, request.param(), hours=hours, log_calls=True)
        assert result.offered == len(result.calls) == result.timeline["offered"].sum()
        assert result.accepted == result.finished + result.dropped + result.active
        json.dumps(result.to_dict(), allow_nan=False)
        return result

    return run


def test_one_station_drops_nothing(run):
    result = run(rows=1, columns=1)
    assert result.accepted > 2000
    assert result.dropped == 0


def test_one_channel_carries_one_call_at_a_time(run):
    result = run(hours=40, rows=1, columns=1, n_channels=1, load_erlangs=1, noise_dbm=-300)
    assert result.blocking == pytest.approx(0.5, abs=0.04)  # Erlang B: 1 / (1 + 1)


def test_one_user_who_has_nowhere_to_go_stays_at_one_station(run):
    result = run(n_users=1, speed_kmh=50)
    assert (result.stations["offered"] > 0).sum() == 1
    assert result.handovers == 0


@pytest.mark.parametrize(("load_erlangs", "share"), [(1, 1), (200, 0)])
def test_a_station_without_users_is_neither_serviceable_nor_failing(run, load_erlangs, share):
    result = run(loss_matrix_db=[[80, 140]], load_erlangs=load_erlangs)
    assert result.serviceable_share == share
    assert result.stations["serviceable"].tolist() == [bool(share), pd.NA]
    assert math.isnan(result.stations["blocking"][1])


def test_with_all_stations_off_every_call_is_blocked(run):
    result = run(phases=[{"hours": 1, "on": []}])
    assert result.blocked_by_cause["no_station"] == result.offered > 0
    assert (result.blocking, result.serviceable) == (1, False)
    assert math.isnan(result.dropping)
    assert math.isnan(result.serviceable_share)


def test_zero_load_gives_no_rates(run):
    result = run(load_erlangs=0)
    assert (result.offered, result.hours, result.serviceable) == (0, 2, False)
    for rate in ("blocking", "dropping", "serviceable_share", "worst_users_blocking"):
        assert result.to_dict()[rate] is None


def test_a_hundred_times_the_load_fills_the_network_and_no_more(run):
    result = run(hours=0.2, load_erlangs=2448)
    assert result.blocking > 0.85
    assert 0 < result.active <= 4 * 36
    assert result.serviceable_share == 0
