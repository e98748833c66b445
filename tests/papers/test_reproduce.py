import re

import numpy as np
import pandas as pd
import pytest

from cellular_dsa_agents import DIAQ, QCAC, CaseBasedQ, WoLFQ
from cellular_dsa_baselines import reproduce
from cellular_dsa_baselines.papers import reproduction
from cellular_dsa_baselines.papers.claims import Between
from cellular_dsa_baselines.papers.curves import Curve
from cellular_dsa_baselines.papers.drawing import draw
from cellular_dsa_baselines.papers.parts import Plot
from cellular_dsa_baselines.plots import style
from cellular_dsa_env import load_scenario, simulate

FIGURES = ["A2", "A4", "A5", "A6", "A7", "B3", "B4", "B6", "B7", "B8", "B9", "C7"]
SEEDS = (0, 1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reproduction")
    reproduce(folder / "out", seeds=len(SEEDS), docs=folder / "docs", workers=1)
    return folder / "out"


def points(folder, figure, query):
    return pd.read_csv(folder / "points" / f"{figure}.csv").query(query)


def test_every_figure_has_a_picture_a_score_and_claims(folder):
    report, claims = (folder / "report.md").read_text(), pd.read_csv(folder / "claims.csv")
    pictures = re.findall(r"\]\((images/.+)\)", report)
    scores = pd.read_csv(folder / "agreement.csv").set_index("figure")

    assert len(pictures) >= len(FIGURES)
    assert all(
        (place / name).exists() for name in pictures for place in (folder, folder.parent / "docs")
    )
    assert set(claims["figure"]) >= set(FIGURES)
    assert claims["claim"].is_unique
    for name, row in scores.loc[FIGURES].iterrows():
        error = (
            f"{np.exp(row.median_error):.1f} times" if name == "A2" else f"{row.median_error:.0%}"
        )
        cells = f"| {name} | {row.points} | {error} | {row.share_inside:.0%} |"
        assert cells in report.partition("\n## Agreement")[2].partition("\n## ")[0]
    opening = report.partition("\n## ")[0]
    assert f"A2 is off by {np.exp(scores.median_error['A2']):.1f} times" in opening
    assert all(each in opening for each in claims.query("verdict == 'differs'")["claim"])
    assert (folder.parent / "docs" / "reproduction.md").read_text() == report


@pytest.mark.parametrize("name", FIGURES)
def test_the_papers_own_curves_pass_every_check(folder, name):
    """Or else the check would ask for more than the paper claims."""
    figure = reproduction.FIGURES[name]
    studies = [each.run(len(SEEDS), folder / "studies", workers=1) for each in figure.experiments]
    for claim in figure.find(*studies or [len(SEEDS)]).claims:
        for check in (*claim.checks, *claim.as_written):
            if isinstance(check.needed, Between):
                assert check.needed.holds(check.paper), check.measure
            else:
                assert check.paper == pytest.approx(check.needed, rel=0.05), check.measure


def test_a_time_curve_has_a_trailing_window_of_three_hours(folder):
    curve = points(folder, "B6", "curve == 'wolf 11.25 E'").set_index("x")
    for start, end in (0, 0.5), (17.5, 20.5):
        runs = [
            simulate("grid9-dynamic", WoLFQ(), hours=end, warmup_hours=start, seed=seed)
            for seed in SEEDS
        ]
        assert curve["ours"][end] == pytest.approx(np.mean([run.blocking for run in runs]))
    assert curve["paper"][0.5] == 0.03901


@pytest.mark.parametrize(("is_other", "start"), [(False, 85), (True, 75)])
def test_the_final_curves_are_shown_under_both_readings(folder, is_other, start):
    query = f"curve == 'case-based final' and x == 18 and is_other_reading == {is_other}"
    scenario = load_scenario("grid9-dynamic", load_erlangs=18)
    runs = [simulate(scenario, CaseBasedQ(), hours=90, warmup_hours=start, seed=s) for s in SEEDS]
    expected = np.mean([run.blocking for run in runs])
    assert points(folder, "B8", query)["ours"].item() == pytest.approx(expected)


def test_a_cdf_ranks_the_stations_of_each_run_over_a_short_count(folder):
    runs = [simulate("grid49", QCAC(), hours=100, warmup_hours=92, seed=seed) for seed in SEEDS]
    ranked = np.sort([run.by_station.dropping for run in runs])
    curve = points(folder, "A6", "curve == 'qcac'")

    assert runs[0].offered / 49 == pytest.approx(1000, rel=0.05)
    assert curve["ours"].to_numpy() == pytest.approx(np.median(ranked, axis=0))
    assert curve["high"].to_numpy() == pytest.approx(ranked.max(axis=0))


def test_the_arenas_curves_are_over_attempts_and_keep_the_papers_gaps(folder):
    runs = [simulate("arena", DIAQ(), max_cycles=20_000, seed=seed) for seed in SEEDS]
    curve = points(folder, "C7", "curve == 'diaq'").set_index("x")

    assert curve["ours"][10] == pytest.approx(np.mean([r.retransmission for r in runs]), rel=0.04)
    assert curve["paper"].dropna().to_dict() == {10: 0.0135, 975: 0.0112}


def test_long_experiments_take_fewer_layouts():
    (experiment,) = reproduction.FIGURES["C7"].experiments
    assert (experiment.layouts(2), experiment.layouts(50)) == (2, 8)


def test_one_figure_reuses_the_runs_and_leaves_the_whole_report(folder, command):
    kept = {name: (folder / name).read_text() for name in ("report.md", "agreement.csv")}
    studies = set((folder / "studies").iterdir())
    code, out, _ = command(f"reproduce --out {folder} --figure a6 --seeds 2 --workers 1")

    assert code == 0
    assert re.findall(r"\b[AB]\d\b", out) == ["A6"]
    assert set((folder / "studies").iterdir()) == studies
    assert {name: (folder / name).read_text() for name in kept} == kept
    assert (folder / "report-A6.md").read_text().count("![") == 1


def test_a_figure_without_points_or_claims_can_stand_alone(tmp_path, command):
    assert command(f"reproduce --out {tmp_path} --figure phases")[0] == 0
    assert (tmp_path / "images" / "papers-phases.png").exists()


def test_a_legend_shows_the_papers_marker_only_where_the_paper_has_points(tmp_path, monkeypatch):
    saved, x = [], np.arange(2.0)
    monkeypatch.setattr(style, "save", lambda ax, path: saved.append(ax))
    papers = {"plotted": x / 100, "ours alone": x * np.nan}
    curves = [Curve(name, "bp", x, y, np.eye(2) / 100, False) for name, y in papers.items()]
    draw([Plot("", curves, "Load")], tmp_path / "figure.png")
    assert [bool(key.get_marker()) for key in saved[0].get_legend().legend_handles] == [True, False]


def test_bad_input_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"no figure 'a3'; there are .*A2"):
        reproduce(tmp_path, figures="A3")
    with pytest.raises(ValueError, match="seeds must be"):
        reproduce(tmp_path, seeds=1)
    (tmp_path / "report.md").write_text("mine")
    with pytest.raises(ValueError, match="holds other files"):
        reproduce(tmp_path)
