"""Links, power, antennas, reports and incumbents, in cases small enough to work by hand."""

from collections import Counter

import numpy as np
import pytest

import cellular_dsa_env as dsa
from by_hand import BUDGET_DB, from_snr
from cellular_dsa_agents import FirstFree, Sensing
from cellular_dsa_env.generation.icic import flag_rules
from cellular_dsa_env.scenario import draw_network


def flat_loss(distance_m, frequency_ghz):
    return np.full_like(distance_m, 100)


def loss_of_20_db_a_decade(distance_m, frequency_ghz):
    return 60 + 20 * np.log10(distance_m)


def snr_db_of(**settings):
    return 10 * np.log10(draw_network(dsa.load_scenario("grid4", **settings), 0).snr)


TWO_LINKS_DB = [[30, 10], [20, 40]]
TWO_CALLS = [(0, 0, 100), (1, 1, 100)]


@pytest.mark.parametrize(("link", "interference"), [("uplink", 10), ("downlink", 100)])
def test_the_link_decides_who_hears_whom(link, interference):
    result = dsa.simulate(from_snr(TWO_LINKS_DB, TWO_CALLS, link=link), FirstFree(), log_calls=True)
    assert result.calls["sinr_db"][1] == pytest.approx(40 - 10 * np.log10(1 + interference))


def test_fractional_power_control_makes_up_part_of_the_loss_up_to_the_full_power():
    # Losses of 93 and 113 dB: -60 + 0.8 x 93 = 14.4 dBm, and 30.4 dBm, which is over the 23.
    calls = [(0, 0, 1), (2, 1, 1)]
    result = dsa.simulate(
        from_snr([[30], [10]], calls, p0_dbm=-60, alpha=0.8), FirstFree(), log_calls=True
    )
    assert result.calls["power_dbm"].tolist() == pytest.approx([14.4, 23], abs=1e-4)
    assert result.calls["sinr_db"].tolist() == pytest.approx([21.4, 10], abs=1e-4)
    assert result.power_dbm.levels.tolist() == [14.5, 23]
    assert (result.sinr_db.quantile(0.5), result.sinr_db.quantile(1)) == (10, 21.5)


def test_an_action_is_a_level_and_a_channel_with_the_refusal_last():
    scenario = from_snr(
        [[30]], [(0, 0, 9), (1, 0, 9), (2, 0, 9)], n_channels=2, power_levels_db=[0, -6, -12]
    )
    env = dsa.SingleAgentEnv(scenario, log_calls=True)
    env.reset(seed=0)
    assert env.step(2 * 2 + 1)[4]["action_mask"].tolist() == [1, 0, 1, 0, 1, 0, 1]
    assert env.step(6)[4]["outcome"] == dsa.Outcome.REFUSED
    env.step(2)
    calls = env.result().calls.dropna(subset="channel")
    assert calls["channel"].tolist() == [1, 0]
    assert calls["sinr_db"].tolist() == pytest.approx([18, 24], abs=1e-4)


@pytest.mark.parametrize("base", [dsa.Agent, dsa.CompiledAgent])
def test_an_agent_that_sets_no_power_is_not_affected_by_the_levels(base):
    class Careful(base):
        needs = ("would_drop",)

        def choose(self, call, rng):
            return dsa.best_free_channel(-call.would_drop, call.busy, rng, 0.0)

    plain = dsa.load_scenario("grid9", n_channels=2, episode_hours=1)
    levels = plain.with_changes(power_levels_db=[0, -6])
    expected = dsa.simulate(plain, Careful()).blocked_by_cause
    assert expected["refused"] > 0
    assert dsa.simulate(levels, Careful()).blocked_by_cause == expected
    env = dsa.parallel_env(levels, observe="would_drop")
    assert dsa.play(env, Careful()).blocked_by_cause == expected


def test_the_antenna_pattern():
    # 30 m above the users, with a tilt of 15 degrees, the beam meets them 111.96 m out.
    out_m = 30 / np.tan(np.radians(15))
    bearings = np.radians([0, 35, 70, 180])
    users = [
        *(out_m * np.column_stack([np.sin(bearings), np.cos(bearings)])),
        [0, 30 / np.tan(np.radians(10))],
        [0, 30],
    ]
    snr_db = snr_db_of(
        sites=[[0, 0]],
        users=users,
        sectors=3,
        azimuth_deg=0,
        station_height_m=31.5,
        function=flat_loss,
    )
    # 12 (35/70)^2, 12 (70/70)^2, the limit of 25, 12 (5/10)^2, and the vertical limit of 20
    assert snr_db[:, 0] == pytest.approx(23 + 14 - np.array([0, 3, 12, 25, 3, 20]), abs=1e-3)
    assert snr_db[2, 1] == pytest.approx(23 + 14 - 12 * (50 / 70) ** 2, abs=1e-3)


def test_each_listed_cell_has_its_own_azimuth_height_gain_and_power():
    mast = {"x_m": 0, "y_m": 0, "height_m": 31.5}
    sites = [
        mast | {"azimuth_deg": 90, "gain_dbi": 17, "power_dbm": 30},
        mast | {"azimuth_deg": 270, "height_m": 11.5},
    ]
    out_m = 30 / np.tan(np.radians(15))
    settings = {"sites": sites, "users": [[out_m, 0], [-out_m / 3, 0]], "function": flat_loss}
    uplink = snr_db_of(**settings, sectors="listed")
    assert uplink.diagonal() == pytest.approx([23 + 17, 23 + 14], abs=1e-3)
    downlink = snr_db_of(**settings, sectors="listed", link="downlink")
    assert downlink.diagonal() == pytest.approx([30 + 17, 23 + 14], abs=1e-3)


def test_the_cells_of_a_site_share_their_shadowing():
    shadowing_db = snr_db_of(sectors=3) - snr_db_of(sectors=3, shadowing_db=0)
    by_site = shadowing_db.reshape(200, 4, 3)
    assert np.ptp(by_site, axis=2).max() < 1e-3
    assert by_site.std() == pytest.approx(4, rel=0.1)


@pytest.mark.parametrize(
    ("line_of_sight", "expected_db"),
    [
        ("always", [69.8591, 88.4122, 119.3114, 147.2696]),
        ("never", [76.7563, 107.9432, 143.1886, 167.8617]),
    ],
)
def test_umi_gives_the_test_values_of_ns3(line_of_sight, expected_db):
    users = [[distance_m, 0] for distance_m in (10, 100, 1000, 5000)]
    snr_db = snr_db_of(
        sites=[[0, 0]],
        users=users,
        model="umi",
        frequency_ghz=5,
        shadowing_db=0,
        line_of_sight=line_of_sight,
    )
    assert BUDGET_DB - snr_db[:, 0] == pytest.approx(expected_db, abs=2e-3)


def test_a_caller_reports_its_neighbours_and_what_their_calls_can_bear():
    scenario = from_snr(
        [[30, 0, 0], [12, 40, 15]], TWO_CALLS, n_channels=2, n_neighbours=3, report_error_db=0
    )
    env = dsa.SingleAgentEnv(scenario, observe="neighbours")
    env.reset(seed=0)
    row, layout = env.step(1)[0], env.layout
    assert row[layout["neighbours"]].tolist() == [2, 0, -1]
    assert 32 * row[layout["neighbour_snr"]] == pytest.approx([15, 12, 0], abs=1e-3)
    assert row[layout["neighbour_busy"]].tolist() == [0, 0, 0, 1, 0, 0]
    headroom_db = 10 * np.log10(10 ** ((30 - 1.8) / 10) - 1)
    assert 32 * row[layout["neighbour_headroom"]] == pytest.approx(
        [0, 0, 0, headroom_db, 0, 0], abs=1e-3
    )


def test_the_station_graph_ranks_by_what_a_stations_users_hear():
    scenario = from_snr([[30, 10, 0], [30, 0, 20], [5, 40, 15], [9, 1, 35]], TWO_CALLS)
    graph = draw_network(scenario, 0).station_graph(3)
    assert graph.neighbours.tolist() == [[2, 1, -1], [2, 0, -1], [0, 1, -1]]
    assert graph.margin_db[0] == pytest.approx([20, 25, 256], abs=1e-3)
    assert graph.edge_index.tolist() == [[2, 1, 2, 0, 0, 1], [0, 0, 1, 1, 2, 2]]


def test_stations_hear_flags_5_db_over_the_noise_with_both_antennas():
    # 23 dBm + 2 x 3 dBi - 60 dB - 20 log d is -95 dBm at 1,585 m.
    scenario = dsa.load_scenario(
        "grid4", sites=[[0, 0], [1580, 0], [3170, 0]], function=loss_of_20_db_a_decade, gain_dbi=3
    )
    _, heard_by = flag_rules(scenario, draw_network(scenario, 0))
    assert heard_by.tolist() == [[0, 1, 0], [1, 0, 0], [0, 0, 0]]


def beside_a_radar(calls, incumbent=(), **settings):
    """Users 0 and 1 reach it 3 and 9 dB under the noise, and it bears 6 dB under."""
    radar = {"position_m": [0, 0], "channels": [0], "power_dbm": -50, **dict(incumbent)}
    users = [[10 ** (66 / 20), 0], [0, 10 ** (72 / 20)]]
    return dsa.load_scenario(
        "grid4",
        n_channels=2,
        sites=[[x_m + 10, y_m] for x_m, y_m in users],
        users=users,
        function=loss_of_20_db_a_decade,
        trace=calls,
        incumbents=[radar],
        **settings,
    )


@pytest.mark.parametrize(("user", "harm"), [(0, 0.25), (1, 0)])
def test_harm_is_the_share_of_the_time_on_above_the_protection_level(user, harm):
    result = dsa.simulate(beside_a_radar([(600, user, 900)]), FirstFree(), hours=1)
    assert result.harm == pytest.approx(harm)
    assert result.serviceable == (harm == 0)


def test_harm_leaves_out_the_warm_up_and_takes_in_a_call_that_goes_on():
    result = dsa.simulate(beside_a_radar([(0, 0, 2700)]), FirstFree(), hours=0.7, warmup_hours=0.5)
    assert result.harm == 1
    result = dsa.simulate(beside_a_radar([(0, 0, 2700)]), FirstFree(), hours=1, warmup_hours=0.5)
    assert result.harm == pytest.approx(0.5)


@pytest.mark.parametrize(("user", "answer"), [(0, [1, 0, 0, 0]), (1, [0, 0, 0, 0])])
def test_the_database_answers_for_each_channel_and_level(user, answer):
    scenario = beside_a_radar([(1, user, 9)], power_levels_db=[0, -4])
    env = dsa.SingleAgentEnv(scenario, observe="incumbents")
    assert env.reset(seed=0)[0][env.layout["incumbents"]].tolist() == answer


class Obedient(dsa.Agent):
    needs = ("incumbents",)

    def choose(self, call, rng):
        return dsa.best_free_channel(-call.would_harm - np.arange(2) / 4, call.busy, rng, -0.5)


def test_only_the_call_that_is_too_loud_vacates():
    calls, switching = [(0, 0, 36_000), (0, 1, 36_000)], {"mean_on_s": 100, "mean_off_s": 3000}
    scenario = beside_a_radar(calls, switching, vacate=True)
    result = dsa.simulate(scenario, Obedient(), hours=9, log_calls=True)
    moved = result.events.query("event == 'handed_over'")
    assert moved[["call", "station", "channel"]].to_numpy().tolist() == [[0, 0, 1]]
    assert result.harm == 0
    assert dsa.simulate(scenario.with_changes(vacate=False), Obedient(), hours=9).harm == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"alpha": 0.8}, "radio.alpha has no effect without radio.p0_dbm"),
        ({"tilt_deg": 5}, "antenna.tilt_deg has no effect without layout.sectors"),
        ({"sectors": "listed"}, "needs a site list with azimuths"),
        ({"sectors": 3, "loss_matrix_db": [[90.0]]}, "layout.sectors has no effect when"),
        ({"power_levels_db": [-6, 0]}, "must start with 0"),
        ({"power_levels_db": []}, "must start with 0"),
        ({"power_levels_db": [0, 3]}, "less than or equal to 0"),
        ({"vacate": True}, "sharing.vacate has no effect without incumbents"),
        ({"incumbents": [{"position_m": [0, 0], "channels": [36]}]}, "they are 0 to 35"),
        ({"incumbents": [{"position_m": [0, 0], "channels": [1], "mean_on_s": 9}]}, "or neither"),
        ({"incumbents": [{"position_m": [0, 0], "chanels": [1]}]}, "did you mean 'channels'"),
        ({"offered_mbps": 5, "load_erlangs": 3}, "load_erlangs has no effect while offered_mbps"),
        ({"offered_mbps": 5, "trace": TWO_CALLS}, "offered_mbps has no effect when traffic.trace"),
        ({"file_mbit": 8}, "files.file_mbit has no effect without offered_mbps"),
        ({"offered_mbps": 1e5, "max_attempts": 10_000}, "files could wait to try again"),
    ],
)
def test_settings_that_contradict_each_other_get_one_clear_error(settings, message):
    with pytest.raises(dsa.ScenarioError, match=message):
        dsa.load_scenario("grid4", **settings)


@pytest.mark.parametrize("preset", ["macro", "shared-band", "arena"])
def test_a_new_preset_is_written_and_read_back_equal(preset, tmp_path):
    scenario = dsa.load_scenario(preset)
    (tmp_path / "copy.toml").write_text(scenario.to_toml())
    assert dsa.load_scenario(tmp_path / "copy.toml") == scenario


@pytest.mark.parametrize("agent", [FirstFree(), Sensing()], ids=["tries", "refuses"])
def test_a_user_out_of_reach_is_reported_as_such_whatever_the_agent_does(agent):
    result = dsa.simulate(from_snr([[4.9], [30]], TWO_CALLS), agent)
    assert +Counter(result.blocked_by_cause) == {"out_of_reach": 1}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"incumbents": [{"position_m": [20_900, 800], "channels": [0]}]}, "wraps.* 0 to 2000"),
        ({"sites": [[500_000, 5_800_000], [500_500, 5_800_000]]}, "not on the sites' map"),
    ],
)
def test_an_incumbent_is_never_silently_somewhere_else(settings, message):
    with pytest.raises(dsa.ScenarioError, match=message):
        draw_network(dsa.load_scenario("shared-band", **settings), 0)


def test_inherited_incumbents_come_round_into_a_smaller_area():
    listed = dsa.load_scenario("shared-band", columns=2).sharing.incumbents
    assert [each.position_m for each in listed] == [(450, 400), (450, 850), (700, 1350)]


def test_a_ring_of_users_is_refused_where_they_stand_near_the_stations():
    with pytest.raises(dsa.ScenarioError, match="user_ring_m has no effect"):
        dsa.load_scenario("arena", user_placement="near-stations", user_ring_m=[10, 20])
