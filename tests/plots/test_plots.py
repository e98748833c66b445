import io

import numpy as np
import pytest
from matplotlib import rcParams
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from cellular_dsa_agents import Sensing, WoLFQ
from cellular_dsa_baselines import Copies, compare, fewest_channels, plots, usable_load
from cellular_dsa_baselines.plots import overview, style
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
    curve, marks = ax.lines[0], ax.collections[-1].get_segments()
    assert curve.get_ydata() == pytest.approx(result.by_time.blocking)
    assert [mark[0, 0] for mark in marks] == [5, 10, 15]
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


def test_the_q_table_has_a_row_for_each_station_that_learns():
    mixed = simulate("grid4", [WoLFQ(), WoLFQ(), Sensing(), WoLFQ()], hours=1)
    ax = Figure().subplots()
    assert rendered(plots.plot_q_table(mixed, ax=ax)) is ax
    table = ax.images[0].get_array()
    assert np.array_equal(table[3], mixed.agents[3].q)
    assert table[2].mask.all()


def test_a_run_without_calls_can_be_plotted():
    idle = simulate(load_scenario("grid4", rows=1, columns=1, load_erlangs=0), WoLFQ(), hours=2)
    for plot in (
        plots.plot_station_cdf,
        plots.plot_time_response,
        plots.plot_quality_map,
        plots.plot_q_table,
        plots.plot_sinr_cdf,
        plots.plot_power_cdf,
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
    with pytest.raises(ValueError, match="'retransmission'; for grid9 it can show blocking"):
        plots.plot_load_curves(study, "retransmission")
    with pytest.raises(ValueError, match="what usable_load returns, not a Comparison"):
        plots.plot_usable_load(study)


def test_an_outage_is_shaded_and_named():
    outages = [
        {"start_hours": 1, "hours": 0.5, "stations": [2]},
        {"start_hours": 9, "stations": [0]},
    ]
    ax = plots.plot_time_response(
        simulate(load_scenario("grid4", outages=outages), WoLFQ(), hours=3)
    )
    (span,) = rendered(ax).patches
    assert (span.get_x(), span.get_width()) == (1, 0.5)
    assert legend(ax) == ["wolf", "bs_2 off, 1 to 1.5 h"]


def test_a_limit_that_differs_between_the_curves_is_not_drawn(result):
    strict = simulate(load_scenario("grid4", max_dropping=0.001), WoLFQ(), hours=1)
    assert len(plots.plot_station_cdf({"usual": result, "strict": strict}).lines) == 2


@pytest.mark.parametrize("plot", [plots.plot_station_cdf, plots.plot_time_response])
@pytest.mark.parametrize("own_figure", [True, False])
def test_no_legend_hides_a_curve_or_leaves_the_figure(study, plot, own_figure):
    ax = rendered(plot(study, "blocking", ax=None if own_figure else Figure((3.5, 3)).subplots()))
    ax.figure.draw_without_rendering()
    box = ax.get_legend().get_window_extent()
    assert ax.figure.bbox.contains(*box.min)
    assert ax.figure.bbox.contains(*box.max)
    for line in ax.lines:
        path = line.get_transform().transform_path(line.get_path())
        assert not path.intersects_bbox(box, filled=False)


def test_forty_lines_differ_without_their_colours():
    looks = map(style.line_style, range(40))
    assert len({(look["linestyle"], look["marker"]) for look in looks}) == 40


def test_a_pdf_embeds_truetype_fonts_and_leaves_the_settings_alone(result):
    figure, alone, in_pages = plots.plot_station_cdf(result).figure, io.BytesIO(), io.BytesIO()
    figure.savefig(alone, format="pdf")
    assert b"/FontFile2" in alone.getvalue()
    assert b"/Type3" not in alone.getvalue()
    assert rcParams["pdf.fonttype"] == 3
    # Text that was written for one kind of font would be garbled in the other.
    with PdfPages(in_pages) as pages:
        pages.savefig(figure)
    assert b"/Type3" in in_pages.getvalue()


def test_the_overview_has_every_swept_value(study, tmp_path, monkeypatch):
    titles = {}
    monkeypatch.setattr(overview, "ROWS_PER_PAGE", 3)
    monkeypatch.setattr(
        style,
        "save",
        lambda ax, path: titles.update({path.name: [a.get_title("left") for a in ax.figure.axes]}),
    )
    (tmp_path / "stations-3.png").touch()
    overview.save_overview(study, tmp_path)
    every = {f"{load} E, holding={holding}" for load in (6, 12) for holding in ("fixed", "gamma")}
    for name in "stations", "timeline":
        assert {*titles[f"{name}.png"], *titles[f"{name}-2.png"]} == {*every, ""}
    assert not list(tmp_path.iterdir())


def test_the_distributions_of_sinr_and_power_are_those_of_the_runs():
    scenario = load_scenario("grid4", power_levels_db=[0, -6])
    run = simulate(scenario, Sensing(), hours=2, warmup_hours=1)
    curve, admission = rendered(plots.plot_sinr_cdf(run)).lines
    assert curve.get_ydata()[1:] == pytest.approx(run.sinr_db.cdf)
    assert curve.get_xdata()[1:] == pytest.approx(run.sinr_db.levels, abs=0.25)
    assert admission.get_xdata()[0] == scenario.radio.admission_sinr_db
    assert set(plots.plot_power_cdf({"a": run}).lines[0].get_xdata()) == set(run.power_dbm.levels)
    same = compare(scenario, "sensing", seeds=1, hours=2, warmup_hours=1, workers=1)
    assert np.array_equal(plots.plot_sinr_cdf(same).lines[0].get_xydata(), curve.get_xydata())


def test_files_are_plotted_in_their_own_metrics_and_units():
    scenario, window = load_scenario("grid4", offered_mbps=30), {"hours": 0.2, "bin_hours": 0.05}
    run = simulate(scenario, WoLFQ(), **window)
    ax = rendered(plots.plot_time_response(run))
    assert ax.lines[0].get_ydata() == pytest.approx(run.by_time.retransmission)
    assert ax.lines[1].get_ydata()[0] == scenario.service.max_retransmission
    for metric in ("retransmission", "throughput_mbps", "throughput_p5_mbps", "carried_mbps"):
        (curve, *_) = plots.plot_time_response(run, metric).lines
        assert curve.get_ydata() == pytest.approx(run.timeline[metric].to_numpy())
        (curve, *_) = plots.plot_station_cdf(run, metric).lines
        assert list(curve.get_xdata()[1:]) == sorted(run.stations[metric])
    assert len(plots.plot_time_response(run, "blocking").lines) == 1  # which has no limit here
    loads = compare(scenario, "wolf", loads=[5, 10], seeds=2, workers=1, **window)
    ax = rendered(plots.plot_load_curves(loads, "carried_mbps"))
    assert ax.get_xlabel() == "Offered load (Mbit/s)"
    assert ax.lines[0].get_ydata() == pytest.approx([5, 10], rel=0.15)
    assert ax.get_ylim()[1] > 10


def test_harm_is_plotted_with_its_limit():
    radar = {"position_m": [2000, 2000], "channels": [0, 1]}
    scenario = load_scenario("grid4", incumbents=[radar], max_harm=0.1)
    harms = compare(scenario, "random", loads=[1, 4], seeds=2, hours=1, workers=1)
    curve, limit = plots.plot_load_curves(harms, "harm").lines
    assert curve.get_ydata() == pytest.approx(harms.runs.groupby("load_erlangs")["harm"].mean())
    assert limit.get_ydata()[0] == 0.1


def test_usable_loads_are_bars_with_a_dot_for_each_seed():
    agents = {AWKWARD: "sensing", "random": "random"}
    found = usable_load("grid4", agents, seeds=2, hours=4, max_load=12, tolerance=0.2, workers=1)
    ax = rendered(plots.plot_usable_load(found))
    assert [bar.get_width() for bar in ax.patches] == found.summary["mean"].tolist()
    assert [label.get_text() for label in ax.get_yticklabels()] == list(agents)
    dots = ax.collections[-1].get_offsets()[:, 0]
    assert dots.tolist() == found.by_seed["serviceable_erlangs"].tolist()
    assert ax.texts[0].get_text() == "≥ 12*"


def test_an_agent_for_which_no_channels_are_enough_has_no_bar():
    found = fewest_channels(
        "grid4", ["sensing", "random"], load=6, seeds=2, hours=4, max_channels=10, workers=1
    )
    ax = rendered(plots.plot_fewest_channels(found))
    assert [bar.get_width() for bar in ax.patches] == [found["sensing"].mean, 0]
    assert ax.texts[1].get_text() == "none*"
    assert ax.get_title("left").startswith("grid4 at 6 E")


def test_a_band_over_time_covers_the_copies_as_the_summary_does():
    pair = compare("grid4", {"pair": Copies(["random", "wolf"])}, seeds=3, hours=4, workers=1)
    ax = plots.plot_time_response(pair, "blocking", cumulative=True)
    band = ax.collections[0].get_paths()[0].vertices
    at_end = band[band[:, 0] == 4, 1]
    expected = pair.summary.query("metric == 'blocking'")[["low", "mean", "high"]].iloc[0]
    assert [at_end.min(), ax.lines[0].get_ydata()[-1], at_end.max()] == pytest.approx(
        list(expected)
    )


def test_a_curve_without_a_value_can_be_drawn(tmp_path):
    compare(
        "grid4", "wolf", loads=[0, 5], seeds=1, hours=2, bin_hours=0.05, workers=1, out=tmp_path
    )
    assert (tmp_path / "timeline.png").exists()


@pytest.mark.filterwarnings("error")
def test_long_swept_values_are_shortened_and_still_told_apart(tmp_path):
    profiles = [[1.0] * 12 + [level] + [1.0] * 11 for level in (2.0, 3.0)]
    call = {"seeds": 1, "hours": 0.5, "workers": 1, "out": tmp_path}
    study = compare("grid4", "wolf", sweep={"daily_profile": profiles}, **call)
    labels = [text.get_text() for text in plots.plot_station_cdf(study).get_legend().get_texts()]
    assert len(set(labels)) == 2
    assert max(map(len, labels)) < 60
