"""The agents that hear from their neighbours, or from the incumbents' database."""

import numpy as np
import pytest

from cellular_dsa_agents import (
    Coordinated,
    CoordinatedDatabase,
    Database,
    FirstFree,
    Sensing,
    WoLFQ,
)
from cellular_dsa_env import load_scenario, simulate

OVERLAPPING = [(0, 0, 9), (1, 1, 9)]


def second_call(replay, heard_db, n_channels, **settings):
    """The first call has an SNR of 10 dB, so it can bear 10 / 1.51 - 1 of the noise: 7.5 dB.

    The second is at the other station, and the first's station hears it at `heard_db`.
    """
    links_db = [[10, -50], [heard_db, 40]]
    return replay(Coordinated(), links_db, OVERLAPPING, n_channels, report_error_db=0, **settings)


@pytest.mark.parametrize(
    ("heard_db", "n_channels", "channel"),
    [
        (3.5, 2, 0),  # a room of 4 dB is ample, so it shares the first channel
        (4.5, 2, 1),  # 3 dB is not
        (4.5, 1, 0),  # but it clears the guard of 2.5 dB, if there is nothing better
        (5.5, 1, None),  # 2 dB does not
    ],
)
def test_the_room_left_to_a_neighbour_decides(replay, heard_db, n_channels, channel):
    call = second_call(replay, heard_db, n_channels).calls.iloc[1]
    assert call["outcome"] == ("refused" if channel is None else "accepted")
    assert channel is None or call["channel"] == channel


def test_lower_power_makes_room_and_a_weak_caller_keeps_full_power(replay):
    result = second_call(replay, 5.5, 1, power_levels_db=[0, -6])
    assert (result.accepted, result.dropped) == (2, 0)
    assert result.power_dbm.levels.tolist() == [17, 23]


@pytest.mark.parametrize(("heard_db", "accepted"), [(4.5, 2), (5.5, 1)])
def test_on_the_downlink_the_victims_report_decides(replay, heard_db, accepted):
    links_db = [[10, heard_db], [-50, 40]]  # the first user bears 7.5 dB, and hears the other mast
    settings = {"link": "downlink", "report_error_db": 0}
    assert replay(Coordinated(), links_db, OVERLAPPING, 1, **settings).accepted == accepted


def test_where_calls_can_move_only_one_that_would_push_another_out_is_refused(replay):
    assert second_call(replay, 7, 1, reassign=True).accepted == 2
    assert second_call(replay, 8, 1, reassign=True).accepted == 1


def test_a_drop_widens_the_guard_and_a_block_narrows_it_to_no_less_than_its_start(replay):
    links_db = [[10, -50], [20, 40], [0, -50]]  # the second drops the first; the third is blocked

    def guard_db(calls):
        return replay([Coordinated(rate=0.5), FirstFree()], links_db, calls).agents[0].guard_db

    assert guard_db(OVERLAPPING) == pytest.approx(2.5 * 1.5)
    assert guard_db([*OVERLAPPING, (20, 2, 1)]) == pytest.approx(2.5 * 1.5 / 1.05)
    assert guard_db([2]) == 2.5


def test_only_the_weakest_callers_get_a_reserved_channel(replay):
    calls = [(0, 0, 9), (1, 1, 9), (2, 2, 9)]
    log = replay(Coordinated(reserved_share=0.5), [[30], [35], [10]], calls, 2).calls
    assert log["outcome"].tolist() == ["accepted", "refused", "accepted"]


def scored(preset, agent, hours, **settings):
    return simulate(load_scenario(preset, **settings), agent, hours=hours, warmup_hours=hours / 2)


@pytest.mark.parametrize(
    ("preset", "link", "load", "hours"),
    [
        ("grid49", "uplink", 427, 8),
        ("grid49", "downlink", 400, 3),
        ("hex-city", "uplink", 230, 16),
        ("macro", "uplink", 800, 3),
        ("urban", "uplink", 1250, 1.5),
        ("urban-downlink", "downlink", 1130, 1.5),
    ],
)
def test_one_setting_serves_several_times_the_presets_load(preset, link, load, hours):
    assert scored(preset, Coordinated(), hours, load_erlangs=load, link=link).serviceable


@pytest.mark.parametrize("error_db", [0, 1, 2])
def test_the_margin_settles_near_twice_the_sensing_error(error_db):
    result = scored("grid49", Coordinated(), 6, load_erlangs=300, sensing_error_db=error_db)
    assert result.serviceable
    margins_db = [agent.margin_db for agent in result.agents]
    assert np.median(margins_db) == pytest.approx(2.2 * error_db, rel=0.2)


def test_a_reserve_spares_the_weakest_users_at_the_cost_of_the_others():
    plain, fair = (
        scored("grid49", Coordinated(reserved_share=share), 6, load_erlangs=450)
        for share in (0, 0.15)
    )
    assert fair.worst_users_blocking < plain.worst_users_blocking * 0.6
    assert fair.blocking > plain.blocking


@pytest.mark.parametrize("agent", [Database(), CoordinatedDatabase()], ids=lambda each: each.name)
def test_with_the_database_harm_is_zero_only_if_calls_vacate(agent):
    obeying = scored("shared-band", agent, 12)
    assert obeying.harm == 0
    assert obeying.serviceable
    assert scored("shared-band", agent, 4, vacate=False).harm > 0


@pytest.mark.parametrize("agent", [WoLFQ(), Sensing(), Coordinated()], ids=lambda each: each.name)
def test_an_agent_that_ignores_incumbents_is_not_serviceable(agent):
    result = scored("shared-band", agent, 4)
    assert result.harm > result.scenario.service.max_harm
    assert not result.serviceable
    assert "incumbents" not in result.needs


@pytest.mark.parametrize(
    ("obeying", "plain"), [(Database(), Sensing()), (CoordinatedDatabase(), Coordinated())]
)
def test_without_incumbents_the_database_changes_nothing(obeying, plain):
    first, second = (scored("grid9", agent, 4, load_erlangs=80) for agent in (obeying, plain))
    assert (first.blocked, first.dropped) == (second.blocked, second.dropped) != (0, 0)
