import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from cellular_dsa_env import PRESETS, load_scenario
from cellular_dsa_env.scenario import draw_network


def network(preset="grid4", seed=0, **settings):
    return draw_network(load_scenario(preset, **settings), seed)


def distances_m(**settings):
    """From users to stations, as propagation sees them: one dB of loss for every 100 m."""
    drawn = network(function=lambda distance_m, _: distance_m / 100, **settings)
    return 100 * (123 - 10 * np.log10(drawn.snr.astype(float)))


def test_the_papers_presets_have_the_papers_sizes():
    sizes = {
        name: (each.n_stations, each.n_users, each.n_channels, each.load_erlangs)
        for name, each in zip(PRESETS[:4], map(load_scenario, PRESETS), strict=False)
    }
    assert sizes == {
        "grid4": (4, 200, 36, 24.48),
        "grid9": (9, 450, 20, 11.25),
        "grid9-dynamic": (9, 450, 20, 11.25),
        "grid49": (49, 2000, 36, 100),
    }


def test_a_grid_is_numbered_row_by_row_with_half_a_spacing_around_it():
    drawn = network(rows=2, columns=3, n_users=12_000)
    assert drawn.station_xy_m.tolist() == [[x, y] for y in (1000, 3000) for x in (1000, 3000, 5000)]
    assert drawn.bounds_m == (0, 0, 6000, 4000)
    counts, *_ = np.histogram2d(*drawn.user_xy_m.T, bins=(3, 2), range=[(0, 6000), (0, 4000)])
    assert counts.sum() == 12_000
    np.testing.assert_allclose(counts, 2000, rtol=0.07)


@pytest.mark.parametrize(("kind", "n_neighbours"), [("grid", 4), ("hex", 6)])
def test_wrap_around_gives_every_station_the_same_neighbours(kind, n_neighbours):
    layout = {"kind": kind, "rows": 4, "columns": 5, "spacing_m": 500}
    layout["users"] = network(layout=layout).station_xy_m
    wrapped, flat = (distances_m(**layout, wrap_around=wraps) for wraps in (True, False))
    assert (np.isclose(wrapped, 500, atol=0.1).sum(axis=1) == n_neighbours).all()
    np.testing.assert_allclose(np.ptp(np.sort(wrapped), axis=0), 0, atol=0.1)
    np.testing.assert_allclose(flat, cdist(layout["users"], layout["users"]).clip(10), atol=0.1)


def test_random_stations_have_the_density_of_a_grid_and_follow_the_seed():
    first, second = (network(seed=seed, n_stations=100, spacing_m=300) for seed in (0, 1))
    assert first.bounds_m == (0, 0, 3000, 3000)
    assert first.station_xy_m.shape == (100, 2)
    np.testing.assert_allclose(np.percentile(first.station_xy_m, [0, 100]), [0, 3000], atol=100)
    assert not np.array_equal(first.station_xy_m, second.station_xy_m)


def test_users_are_drawn_around_the_sites_and_map_coordinates_keep_their_precision():
    sites = [[500_000, 6_000_000], [501_000, 6_000_400]]
    drawn = network(sites=sites, margin_m=100)
    assert drawn.bounds_m == (499_900, 5_999_900, 501_100, 6_000_500)
    expected_m = cdist(drawn.user_xy_m, sites).clip(10)
    np.testing.assert_allclose(distances_m(sites=sites, margin_m=100), expected_m, atol=0.02)


@pytest.mark.parametrize(
    ("places", "apart_m"),
    [
        # A hundredth of a degree on the WGS 84 ellipsoid.
        ([(0, 0), (0, 0.01)], 1113.2),
        ([(60, 10), (60, 10.01)], 558.0),
        ([(60, 10), (60.01, 10)], 1114.1),
        ([(0, 179.995), (0, -179.995)], 1113.2),
    ],
)
def test_degrees_are_projected_to_true_distances(places, apart_m):
    rows = [{"latitude": latitude, "longitude": longitude} for latitude, longitude in places]
    drawn = network(sites=rows, users=rows[::-1])
    assert pdist(drawn.station_xy_m) == pytest.approx([apart_m], abs=0.1)
    assert (drawn.station_xy_m[1] - drawn.station_xy_m[0] > -1).all()  # east and north
    np.testing.assert_allclose(drawn.user_xy_m[::-1], drawn.station_xy_m)


def test_real_sites_do_not_inherit_wrap_around():
    sites = [[0, 0], [900, 0]]
    assert not load_scenario("hex-city", sites=sites).layout.wrap_around
    assert load_scenario("hex-city", sites=sites, wrap_around=True).layout.wrap_around


def test_users_attach_to_the_least_loss_among_the_stations_that_are_on():
    drawn = network(loss_matrix_db=[[80, 90, 100], [100, 95, 90]])
    for on, serving in (([1, 1, 1], [0, 2]), ([0, 1, 1], [1, 2]), ([0, 0, 0], [-1, -1])):
        assert drawn.serving_stations(np.array(on, bool)).tolist() == serving


@pytest.mark.parametrize("wraps", [False, True])
def test_paths_keep_their_speed_and_direction_and_favour_no_place(wraps):
    drawn = network(n_users=3000, speed_kmh=36, wrap_around=wraps)
    legs = np.unique(drawn.leg_next[drawn.leg_next >= 0])
    assert len(legs) > 0.95 * len(drawn.leg_next)
    assert np.array_equal(np.sort(drawn.leg_next[legs]), legs)  # paths never merge

    travelled_m, elapsed_s = np.zeros((len(legs), 2)), np.zeros(len(legs))
    at = drawn.leg_end_user[legs]
    for _ in range(5):
        legs = drawn.leg_next[legs]
        step_m = drawn.user_xy_m[drawn.leg_end_user[legs]] - drawn.user_xy_m[at]
        step_m = (step_m + 2000) % 4000 - 2000
        np.testing.assert_allclose(np.hypot(*step_m.T).clip(1) / drawn.leg_duration_s[legs], 10)
        travelled_m += step_m
        elapsed_s += drawn.leg_duration_s[legs]
        at = drawn.leg_end_user[legs]
    assert np.median(np.hypot(*travelled_m.T) / elapsed_s) > 9
