import io

import numpy as np
import pytest
from matplotlib.figure import Figure

from cellular_dsa_agents import Sensing, WoLFQ
from cellular_dsa_baselines import compare, plots, usable_load
from cellular_dsa_env import load_scenario, simulate

AWKWARD = "_cost $^$"  # hidden from a legend, and broken as mathematics


@pytest.fixture(scope="module")
def result():
    return simulate("grid9-dynamic", WoLFQ(), hours=20)


@pytest.fixture(scope="module")
def study():
    sweep = {"holding": ["fixed", "gamma"]}
    agents = {AWKWARD: "wolf"}
    return compare("grid9", agents, loads=[12, 6], sweep=sweep, seeds=3, hours=3, workers=1)


def rendered(ax):
    ax.figure.savefig(io.BytesIO(), format="raw", dpi=30)
    return ax


def legend(ax):
    return [text.get_text().strip() for text in ax.get_legend().get_texts()]


def test_the_cdf_steps_through_the_stations_and_marks_the_limit(result):
    ax = rendered(plots.plot_station_cdf({AWKWARD: result}))
    curve, limit = ax.lines
    assert list(curve.get_xdata()[1:]) == sorted(result.by_station.dropping)
    assert limit.get_xdata()[0] == 0.005
    assert legend(ax) == [AWKWARD]


def test_the_time_response_marks_the_phases(result):
    ax = rendered(plots.plot_time_response(result))
    curve, _, *marks = ax.lines
    assert curve.get_ydata() == pytest.approx(result.by_time.blocking)
    assert [mark.get_xdata()[0] for mark in marks] == [5, 10, 15]
    assert [label.get_text() for label in ax.child_axes[0].get_xticklabels()] == list("1232")
    so_far = plots.plot_time_response(result, "dropping", cumulative=True).lines[0].get_ydata()
    assert so_far[-1] == pytest.approx(result.dropping)


def test_load_curves_show_the_means_in_order_of_load(study):
    ax = rendered(plots.plot_load_curves(study, "blocking"))
    means = study.runs.query("holding == 'fixed'").groupby("load_erlangs")["blocking"].mean()
    assert ax.lines[0].get_xydata() == pytest.approx(means.reset_index().to_numpy())
    assert legend(ax) == [f"{AWKWARD}, holding=fixed", f"{AWKWARD}, holding=gamma"]
    ax = rendered(plots.plot_load_curves(study, x="holding", where={"load_erlangs": 6}))
    assert [label.get_text() for label in ax.get_xticklabels()] == ["fixed", "gamma"]


def test_the_maps_show_each_stations_own_values(result):
    ax = Figure().subplots()
    assert rendered(plots.plot_quality_map(result, ax=ax)) is ax
    assert ax.collections[1].get_array().tolist() == list(result.by_station.dropping)
    mixed = simulate("grid4", [WoLFQ(), WoLFQ(), Sensing(), WoLFQ()], hours=1)
    table = rendered(plots.plot_q_table(mixed)).images[0].get_array()
    assert np.array_equal(table[3], mixed.agents[3].q)
    assert table[2].mask.all()


def test_the_network_names_its_stations_only_when_they_are_few():
    stadium = rendered(plots.plot_network(load_scenario("stadium", name=AWKWARD)))
    assert (len(stadium.texts), len(stadium.patches)) == (25, 1)
    assert not rendered(plots.plot_network(load_scenario("grid49", rows=45, columns=45))).texts


def test_a_run_without_calls_can_be_plotted():
    idle = simulate(load_scenario("grid4", rows=1, columns=1, load_erlangs=0), WoLFQ(), hours=2)
    for plot in (
        plots.plot_station_cdf,
        plots.plot_time_response,
        plots.plot_quality_map,
        plots.plot_q_table,
    ):
        assert np.isfinite(rendered(plot(idle)).axis()).all()


def test_what_cannot_be_plotted_is_named(result, study):
    with pytest.raises(ValueError, match="did you mean 'dropping'"):
        plots.plot_station_cdf(result, "drops")
    with pytest.raises(ValueError, match="no runs with load_erlangs=7"):
        plots.plot_station_cdf(study, where={"load_erlangs": 7})
    with pytest.raises(ValueError, match="needs a comparison"):
        plots.plot_load_curves(result)
    with pytest.raises(ValueError, match="needs a comparison"):
        plots.plot_load_curves(usable_load("grid4", "wolf", seeds=1, hours=1, workers=1))
    for plot in (plots.plot_quality_map, plots.plot_q_table):
        with pytest.raises(ValueError, match="result of one run, not a Comparison"):
            plot(study)
    with pytest.raises(ValueError, match="no agent has an attribute 'weights'"):
        plots.plot_q_table(result, "weights")
