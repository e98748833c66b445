import io

import numpy as np
import pytest

from cellular_dsa_agents import RandomChoice
from cellular_dsa_baselines import plots
from cellular_dsa_env import load_scenario, simulate
from cellular_dsa_env.scenario import draw_network

AWKWARD = "_cost $^$"  # hidden from a legend, and broken as mathematics


def rendered(ax):
    ax.figure.savefig(io.BytesIO(), format="raw", dpi=30)
    return ax


def texts(artist):
    return [text.get_text().strip() for text in artist.texts]


@pytest.fixture(scope="module")
def crowded():
    rng = np.random.default_rng(0)
    xy_m = rng.choice([0, 20_000], (120, 1)) + rng.normal(0, 1500, (120, 2))
    sites = [
        {"name": f"{AWKWARD} {n}", "x_m": x, "y_m": y} for n, (x, y) in enumerate(xy_m.tolist())
    ]
    scenario = load_scenario("grid49", sites=sites, n_users=1200, load_erlangs=100)
    return simulate(scenario, RandomChoice(), hours=1)


def test_the_quality_map_draws_the_worst_stations_last_and_names_them(crowded):
    ax = rendered(plots.plot_quality_map(crowded, "blocking", n_worst=3))
    ranked = crowded.stations.dropna(subset="blocking").sort_values("blocking", kind="stable")
    symbols, worst = ax.collections[1], ranked[::-1][:3]
    assert symbols.get_array().tolist() == ranked["blocking"].tolist()
    assert symbols.get_offsets().data == pytest.approx(ranked[["x_m", "y_m"]].to_numpy() / 1000)
    assert texts(ax) == ["1", "2", "3"]
    assert [text.xy for text in ax.texts] == pytest.approx(worst[["x_m", "y_m"]].to_numpy() / 1000)
    assert [text[3:].partition(":")[0] for text in texts(ax.get_legend())] == list(worst["name"])


def test_the_colour_bar_has_round_ticks_and_the_limit(crowded):
    for metric, limit in ("blocking", "5%"), ("dropping", "0.5%"):
        bar = rendered(plots.plot_quality_map(crowded, metric)).figure.axes[1]
        ticks = [label.get_text() for label in bar.get_yticklabels()]
        assert limit in ticks
        assert all(len(tick.strip("0.%").replace(".", "")) <= 2 for tick in ticks)
        assert bar.get_ylim()[1] >= crowded.stations[metric].max()


def test_the_worst_throughput_is_the_lowest():
    run = simulate(load_scenario("grid4", offered_mbps=30), RandomChoice(), hours=0.1)
    first = texts(rendered(plots.plot_quality_map(run, "throughput_mbps")).get_legend())[0]
    assert first.startswith(f"1  bs_{run.stations['throughput_mbps'].idxmin()}: ")
    assert "Mbit/s" in first


def test_the_network_names_its_stations_only_when_they_are_few():
    stadium = rendered(plots.plot_network(load_scenario("stadium", name=AWKWARD)))
    assert (len(stadium.texts), len(stadium.patches)) == (25, 1)
    assert not rendered(plots.plot_network(load_scenario("grid49", rows=45, columns=45))).texts


def test_sectors_point_their_way_and_incumbents_are_on_the_map():
    sites = [{"name": "Hill", "x_m": 0, "y_m": 0}, {"name": "Quay", "x_m": 900, "y_m": 0}]
    radar = {"position_m": [5000, 200], "channels": [0]}
    ax = rendered(
        plots.plot_network(load_scenario("grid4", sites=sites, sectors=3, incumbents=[radar]))
    )
    *_, wedges, _, stars = ax.collections
    bearings = [np.degrees(np.arctan2(*path.vertices.mean(axis=0))) for path in wedges.get_paths()]
    assert np.mod(bearings, 360) == pytest.approx([30, 150, 270] * 2, abs=1)
    assert stars.get_offsets().tolist() == [[5, 0.2]]
    assert ax.get_xlim()[1] > 5
    assert texts(ax) == ["incumbent 0", "Hill", "Quay"]


def test_the_coverage_map_crosses_out_the_users_that_no_station_can_admit():
    scenario = load_scenario("grid4", noise_dbm=-75)
    network = draw_network(scenario, 3)
    lost = network.best_snr_db < scenario.radio.admission_sinr_db
    assert 0 < lost.sum() < len(lost)
    ax = rendered(plots.plot_coverage_map(scenario, seed=3))
    assert ax.collections[1].get_offsets().data == pytest.approx(network.user_xy_m[lost] / 1000)
    assert f"{lost.sum()} of {len(lost)} users out of reach" in ax.get_title("left")


def test_with_every_station_off_nobody_is_covered():
    dark = load_scenario("grid4", outages=[{"start_hours": 1, "stations": [0, 1, 2, 3]}])
    assert "every user is within reach" in plots.plot_coverage_map(dark).get_title("left")
    assert "(100%)" in rendered(plots.plot_coverage_map(dark, pattern=1)).get_title("left")


@pytest.mark.parametrize("link", ["uplink", "downlink"])
def test_under_power_control_the_crosses_are_the_users_that_a_run_finds_out_of_reach(link):
    scenario = load_scenario("grid4", n_users=40, p0_dbm=-55, alpha=0.6, link=link)
    run = simulate(scenario, RandomChoice(), hours=2)
    lost = run.by_user.blocked_by_cause["out_of_reach"] > 0
    assert 0 < lost.sum() < len(lost)
    assert run.best_snr_db.min() > scenario.radio.admission_sinr_db
    crosses = plots.plot_coverage_map(scenario).collections[1].get_offsets().data
    assert crosses == pytest.approx(run.user_xy_m[lost] / 1000)


def test_the_users_curves_run_through_losses_and_sinrs_worked_by_hand():
    scenario = load_scenario("grid4", loss_matrix_db=[[83, 93], [143, 113]])
    for plot, ends_db in (
        (plots.plot_coupling_loss_cdf, (83, 113)),
        (plots.plot_wideband_sinr_cdf, (10 - 10 * np.log10(1.01), 40 - 10 * np.log10(1001))),
    ):
        levels_db, shares = rendered(plot(scenario)).lines[0].get_data()
        assert levels_db == pytest.approx(np.where(shares <= 0.5, *ends_db), abs=1e-3)
