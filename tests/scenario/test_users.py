"""How many users a site list gets, where they stand, and what stored files keep."""

import tomllib
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial import Delaunay, KDTree

from cellular_dsa_baselines import rerun
from cellular_dsa_env import ScenarioError, load_scenario
from cellular_dsa_env.scenario import draw_network, restore_scenario

DATA = Path(__file__).parent / "data"
# A dense town and two villages, in a rectangle that is mostly empty.
SITES = [[x, y] for x in (0, 200, 400) for y in (0, 200, 400)] + [[20_000, 0], [0, 20_000]]


def users_nearest_each_site(scenario):
    network = draw_network(scenario, 0)
    distance_m = np.linalg.norm(network.user_xy_m[:, None] - network.station_xy_m, axis=2)
    return np.bincount(distance_m.argmin(axis=1), minlength=len(SITES)), distance_m.min(axis=1)


def test_users_follow_the_sites_unless_told_otherwise():
    scenario = load_scenario("grid9", sites=SITES)
    counts, distance_m = users_nearest_each_site(scenario)
    assert scenario.n_users == 550
    assert counts.tolist() == [50] * 11
    assert distance_m.max() <= 2000
    uniform = scenario.with_changes(user_placement="uniform", n_users=450)
    assert np.median(users_nearest_each_site(uniform)[1]) > 5000


def test_users_fill_the_gaps_between_clusters_of_masts():
    rng = np.random.default_rng(1)
    masts = np.concatenate([at + rng.normal(0, 30, (8, 2)) for at in rng.uniform(0, 1000, (7, 2))])
    places = rng.uniform(0, 1000, (2000, 2))
    places = places[Delaunay(masts).find_simplex(places) >= 0]

    def empty_share(**settings):
        users = draw_network(load_scenario("grid9", sites=masts, **settings), 0).user_xy_m
        return (KDTree(users).query(places)[0] > 50).mean()

    assert empty_share() < 0.03 < 0.3 < empty_share(user_placement="near-stations")


def test_users_are_even_within_a_cell_whose_mast_is_off_its_centre():
    sites = [[0, 0], [200, 0], [1200, 0]]
    scenario = load_scenario("grid9", sites=sites, margin_m=50, users_per_station=[0, 20_000, 0])
    x_m, y_m = draw_network(scenario, 0).user_xy_m.T
    counts = np.histogram2d(x_m, y_m, (4, 2), [(100, 700), (-50, 50)])[0]
    assert counts.sum() == 20_000
    np.testing.assert_allclose(counts, 2500, rtol=0.07)


def test_a_towns_outer_cells_do_not_run_into_the_country():
    _, distance_m = users_nearest_each_site(load_scenario("grid9", sites=SITES))
    assert distance_m[:450].max() < 200


def test_their_number_follows_the_size_of_the_network():
    scenario = load_scenario("grid9", sites=SITES)
    large = [[300 * (i % 50), 300 * (i // 50)] for i in range(2000)]
    assert scenario.with_changes(sites=large).n_users == 24_000
    assert scenario.with_changes(sites=SITES[:2]).n_users == 200
    assert scenario.with_changes(n_users=70).with_changes(sites=large).n_users == 70
    assert scenario.with_changes(trace=[[0, 900, 5]]).n_users == 901
    assert load_scenario("grid9", users_per_station=7, rows=4).n_users == 84


def test_users_for_each_station():
    scenario = load_scenario("grid9", sites=SITES, users_per_station=[0] * 9 + [30, 5])
    assert users_nearest_each_site(scenario)[0].tolist() == [0] * 9 + [30, 5]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"users_per_station": [1, 2]}, "2 numbers for 11 stations"),
        ({"users_per_station": 0}, "makes 0 users"),
        ({"users_per_station": 5, "n_users": 9}, "n_users has no effect beside"),
        ({"users_per_station": 5, "users": [[0, 0]]}, "users_per_station has no effect"),
    ],
)
def test_settings_that_disagree_are_refused(settings, message):
    with pytest.raises(ScenarioError, match=message):
        load_scenario("grid9", sites=SITES, **settings)


@pytest.mark.parametrize(
    ("name", "fingerprint", "mean_user_m"),
    [
        ("version1.toml", "028a8851323d41bc", [153.409, 136.094]),
        ("version1-short.toml", "d4d8f1df48b4f141", [433.892, 399.873]),
        ("version2.toml", "e314523778f13604", [462.696, 144.661]),
    ],
)
def test_a_stored_file_keeps_its_fingerprint_and_its_network(write, name, fingerprint, mean_user_m):
    scenario = load_scenario(DATA / name)
    assert scenario.fingerprint()[:16] == fingerprint
    assert draw_network(scenario, 0).user_xy_m.mean(axis=0) == pytest.approx(mean_user_m, abs=1e-3)
    assert load_scenario(write("printed.toml", scenario.to_toml())) == scenario


def test_a_file_of_version_1_reads_the_file_that_it_extends_as_version_1(write):
    parent = write("parent.toml", f"[layout]\nsites = {SITES}")
    child = load_scenario(write("child.toml", 'format_version = 1\nextends = "parent.toml"'))
    assert (child.n_users, child.layout.user_placement) == (200, "uniform")
    assert load_scenario(parent).n_users == 550


def test_version_2_keeps_its_discs_in_a_short_file_and_in_a_stored_sweep(write):
    discs = load_scenario("grid9", sites=SITES, user_placement="near-stations")
    text = f'format_version = 2\nextends = "grid9"\n[layout]\nsites = {SITES}'
    short = load_scenario(write("short.toml", text), name=discs.name, description=discs.description)
    stored = tomllib.loads(load_scenario("grid9").to_toml())
    assert short == discs == restore_scenario(stored | {"format_version": 2}, sites=SITES)
    assert restore_scenario(stored, sites=SITES) == load_scenario("grid9", sites=SITES) != discs


def test_a_stored_study_that_sweeps_site_lists_keeps_its_users():
    study = rerun(DATA / "swept-sites-v1.json", workers=1)
    assert study.runs["blocked"].tolist() == [52, 48, 50, 49]


def test_sectors_that_look_out_from_the_edge_have_users_in_their_masts_cell():
    rings = [{"stations": 4, "radius_m": 500}]
    settings = {"sectors": 4, "user_placement": "in-cells", "users_per_station": 10}
    network = draw_network(load_scenario("grid9", rings=rings, **settings), 0)
    _, nearest = KDTree(network.station_xy_m[::4]).query(network.user_xy_m)
    assert nearest.tolist() == np.repeat(range(4), 40).tolist()


def test_a_sectors_users_stand_in_front_of_it():
    cells = [{"x_m": 0, "y_m": 0, "azimuth_deg": angle} for angle in (0, 100)]
    scenario = load_scenario("grid9", sites=cells, sectors="listed", users_per_station=200)
    east_m, north_m = draw_network(scenario, 0).user_xy_m.T
    bearings_deg = np.degrees(np.arctan2(east_m, north_m)).reshape(2, -1)
    assert bearings_deg.min(axis=1) == pytest.approx([-60, 40], abs=3)
    assert bearings_deg.max(axis=1) == pytest.approx([60, 160], abs=3)
