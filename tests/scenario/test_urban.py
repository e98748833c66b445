"""3GPP's urban drop: tiers of sites, users indoors, the antenna array, and the calibration."""

from pathlib import Path

import numpy as np
import pytest

from cellular_dsa_env import ScenarioError, load_scenario
from cellular_dsa_env.generation.buildings import draw_buildings, wall_losses_db
from cellular_dsa_env.generation.cells import antenna_gains_db, cells_of
from cellular_dsa_env.generation.icic import flag_rules
from cellular_dsa_env.generation.propagation import chance_of_sight
from cellular_dsa_env.scenario import draw_network, link_levels

CALIBRATION = Path(__file__).parents[2] / "docs/calibration_38901.csv"
SITES_M = draw_network(load_scenario("urban", sectors=1), 0).station_xy_m


def test_the_calibration_is_within_1_db_of_3gpps_means():
    scenario = load_scenario(
        "urban-downlink",
        frequency_ghz=6,
        tx_power_dbm=49,
        noise_dbm=-92,
        high_loss_share=0.5,
        n_users=100_000,
    )
    means = np.genfromtxt(CALIBRATION, delimiter=",", names=True)
    for ours, name in zip(link_levels(scenario), ("loss_db", "sinr_db", "sir_db"), strict=True):
        assert np.percentile(ours, means["percentile"]) == pytest.approx(means[name], abs=1)


def test_a_wrapped_distance_is_that_to_the_nearest_of_seven_images():
    network = draw_network(load_scenario("urban", sectors=1), 0)
    turns = np.exp(1j * np.pi / 3 * np.arange(6))
    images = (SITES_M @ (1, 1j))[:, None] + np.append(500 * (4 + 3**0.5 * 1j) * turns, 0)
    nearest_m = abs((network.user_xy_m @ (1, 1j))[:, None, None] - images).min(axis=2)
    distances_m = network.area.distances_m(network.user_xy_m, SITES_M)
    assert distances_m == pytest.approx(nearest_m, abs=0.01)


@pytest.mark.parametrize("tiers", [1, 2, 8])
def test_with_wrap_around_every_site_has_the_same_surroundings(tiers):
    network = draw_network(load_scenario("urban", tiers=tiers, sectors=1), 0)
    distances_m = np.sort(network.area.distances_m(network.station_xy_m, network.station_xy_m))
    assert np.ptp(distances_m, axis=0).max() < 0.01
    assert distances_m[0, :7] == pytest.approx([0] + [500] * 6, abs=0.01)


@pytest.mark.parametrize("wraps", [True, False])
def test_users_fill_the_hexagons_evenly_but_keep_their_distance(wraps):
    scenario = load_scenario("urban", sectors=1, n_users=19_000, wrap_around=wraps)
    distances_m = np.linalg.norm(draw_network(scenario, 0).user_xy_m[:, None] - SITES_M, axis=2)
    nearest_m = distances_m.min(axis=1)
    assert 35 <= nearest_m.min() < 36
    assert 280 < nearest_m.max() <= 500 / 3**0.5
    assert np.bincount(distances_m.argmin(axis=1)) == pytest.approx([1000] * 19, abs=110)


def listed(turn_deg=20, **settings):
    turned = (SITES_M @ (1, 1j)) * np.exp(1j * np.radians(turn_deg)) + (5e5 + 6e6j)
    sites = np.column_stack([turned.real, turned.imag]).round()[::-1]
    return load_scenario("grid4", sites=sites.tolist(), wrap_around=True, **settings)


def test_nineteen_listed_sites_wrap_as_their_hexagons_do():
    network = draw_network(listed(), 0)
    distances_m = np.sort(network.area.distances_m(network.station_xy_m, network.station_xy_m))
    assert distances_m[:, 1:7] == pytest.approx(np.full((19, 6), 500), abs=3)
    assert network.area.distances_m(network.user_xy_m, network.station_xy_m).min(1).max() < 291
    assert draw_network(listed(wrap_shape="rectangle"), 0).area.sides_m[0, 1] == 0


def test_moving_calls_and_shadowing_cross_the_hexagons_seam():
    scenario = load_scenario("urban", speed_kmh=36, shadowing_correlation_m=100)
    network = draw_network(scenario, 0)
    assert np.median(10 * network.leg_duration_s) < 60  # metres; users are about 38 m apart
    assert 10 * network.leg_duration_s.max() < 900
    place = network.user_xy_m[:1]
    both = np.vstack([place + 1e-3, place + network.area.sides_m[0]]).tolist()
    snr = draw_network(scenario.with_changes(users=both, indoor_share=0), 0).snr
    assert snr[0] == pytest.approx(snr[1], rel=0.05)


def test_walls_floors_and_depths():
    # At 6 GHz glass loses 3.2 dB, coated glass 24.8 and concrete 29.
    assert wall_losses_db(6) == pytest.approx((13.40, 30.69), abs=0.01)
    settings = load_scenario("urban", high_loss_share=1).propagation
    users = draw_buildings(settings, 6, 100_000, np.random.default_rng(0))
    inside = users.is_indoors
    assert inside.mean() == pytest.approx(0.8, abs=0.005)
    assert np.unique(users.height_m).tolist() == [1.5 + 3 * floor for floor in range(8)]
    assert users.height_m[inside].mean() == pytest.approx(1.5 + 3 * 2.5, abs=0.05)
    assert users.depth_m[inside].mean() == pytest.approx(25 / 3, abs=0.1)
    wall_db = (users.loss_db - users.depth_m / 2)[inside]
    assert (wall_db.mean(), wall_db.std()) == pytest.approx((30.69, 6.5), abs=0.1)
    assert not users.loss_db[~inside].any()


def test_high_floors_see_a_macro_site_more_often():
    street, high = (chance_of_sight("uma", np.array([200.0]), each) for each in (1.5, 23))
    assert high / street == pytest.approx(1 + 1.25 * 2**3 * np.exp(-200 / 150))
    assert chance_of_sight("umi", np.array([200.0]), 23) < street


@pytest.mark.parametrize(("phi_deg", "theta_deg"), [(0, 12), (40, 3), (-100, 30), (180, -2)])
def test_the_arrays_gain_is_an_elements_times_the_sum_over_the_column(phi_deg, theta_deg):
    scenario = load_scenario("urban", azimuth_deg=0)
    phi, theta = np.radians([phi_deg, theta_deg])
    gaps_m = np.full((1, 57), 100 * np.sin(phi)), np.full((1, 57), 100 * np.cos(phi))
    height_m = 25 - 100 * np.tan(theta)
    gain_db = antenna_gains_db(scenario.antenna, cells_of(scenario), gaps_m, height_m)[0, 0]
    element_db = 8 - min(12 * (phi_deg / 65) ** 2 + 12 * (theta_deg / 65) ** 2, 30)
    column = np.exp(1j * np.pi * np.arange(10) * (np.sin(theta) - np.sin(np.radians(12)))).sum()
    assert gain_db == pytest.approx(element_db + 10 * np.log10(abs(column) ** 2 / 10), abs=1e-3)


def test_walls_stand_between_an_incumbent_and_a_user_too():
    def loss_of_walls_db(**settings):
        incumbents = [{"position_m": (100, 0), "channels": [0]}]
        settings |= {"shadowing_db": 0, "line_of_sight": "never", "incumbents": incumbents}
        return -10 * np.log10(draw_network(load_scenario("urban", **settings), 0).gains[:-1, -1])

    extra_db = loss_of_walls_db(high_loss_share=1, indoor_share=1) - loss_of_walls_db(
        indoor_share=1
    )
    assert extra_db.mean() == pytest.approx(np.diff(wall_losses_db(2))[0], abs=0.2)


def test_sectors_hear_the_flags_of_their_neighbours_in_the_graph():
    scenario = load_scenario("macro")
    network = draw_network(scenario, 0)
    hears = flag_rules(scenario, network)[1]
    assert (hears == hears.T).all()
    assert np.take_along_axis(hears, network.station_graph().neighbours, axis=1).all()
    assert hears.sum(axis=1).max() <= 16


def test_a_change_of_link_leaves_the_other_links_transmitters_behind():
    radio = load_scenario("macro", link="downlink").radio
    assert (radio.p0_dbm, radio.alpha, radio.noise_dbm) == (None, 1, -116)
    assert load_scenario("urban-downlink").radio.p0_dbm is None
    assert load_scenario("urban-downlink", link="uplink").radio.tx_power_dbm == 23
    assert load_scenario("macro", link="downlink", p0_dbm=-70).radio.p0_dbm == -70
    assert load_scenario("macro", link="uplink").radio.p0_dbm == -80


def test_files_get_their_links_rates_and_their_presets_bandwidth():
    def rates(scenario):
        return scenario.files.channel_khz, scenario.files.efficiency, scenario.files.max_sinr_db

    uplink = load_scenario("macro", offered_mbps=100)
    assert (rates(uplink), uplink.notes) == ((180, 0.4, 15), ())
    assert rates(uplink.with_changes(link="downlink")) == (180, 0.6, 22)
    assert rates(uplink.with_changes(efficiency=0.5).with_changes(offered_mbps=9)) == (180, 0.5, 15)
    assert "thermal floor" in uplink.with_changes(channel_khz=720).notes[0]


def test_a_file_of_version_2_keeps_what_it_meant(tmp_path):
    path = tmp_path / "old.toml"
    head = 'format_version = 2\nextends = "macro"\n'
    path.write_text(f'{head}offered_mbps = 100\n[radio]\nlink = "downlink"\n')
    assert (load_scenario(path).radio.p0_dbm, load_scenario(path).files.channel_khz) == (-80, 720)
    path.write_text(f"{head}offered_mbps = 100\n")
    assert load_scenario(path).files.efficiency == 0.6
    path.write_text(f"{head}[layout]\nwrap_around = true\nsites = {SITES_M.tolist()}\n")
    assert load_scenario(path).layout.wrap_shape == "rectangle"


@pytest.mark.parametrize(
    ("preset", "changes", "message"),
    [
        ("grid9", {"indoor_share": 0.5}, "indoor_share has no effect when propagation.model is"),
        ("macro", {"high_loss_share": 0.2}, "no effect without propagation.indoor_share"),
        ("macro", {"max_reassignment": 0.1}, "no effect unless there are calls, with radio.reas"),
        ("urban", {"vertical_beamwidth_deg": 5}, "no effect beside antenna.n_elements"),
        ("urban", {"rows": 3}, "rows has no effect when layout.kind is 'tiers'"),
        ("urban", {"spacing_m": 50}, "min_distance_m must be at most half"),
        ("urban", {"message_period_s": 1e-310}, "must be 0, or at least a microsecond"),
        ("grid9", {"kind": "tiers"}, "needs layout.tiers"),
        (
            "grid9",
            {"sites": [[0, 0], [900, 0]], "wrap_around": True, "wrap_shape": "hexagon"},
            "sites in whole tiers",
        ),
    ],
)
def test_contradictory_settings_are_refused(preset, changes, message):
    with pytest.raises(ScenarioError, match=message):
        load_scenario(preset, **changes)


def test_a_least_distance_that_empties_a_hotspot_is_refused():
    hotspots = [{"station": 0, "radius_m": 20, "share": 0.1}]
    with pytest.raises(ScenarioError, match="nowhere to stand"):
        draw_network(load_scenario("urban", hotspots=hotspots), 0)
