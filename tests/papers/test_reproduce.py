import re

import numpy as np
import pandas as pd
import pytest

from cellular_dsa_agents import QCAC, CaseBasedQ, WoLFQ
from cellular_dsa_baselines import reproduce
from cellular_dsa_env import simulate

FIGURES = ["A2", "A4", "A5", "A6", "A7", "B3", "B4", "B6", "B7", "B8", "B9"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reproduction")
    reproduce(folder / "out", seeds=2, docs=folder / "docs", workers=1)
    return folder / "out"


def test_every_figure_has_a_picture_its_data_and_claims(folder):
    report, claims = (folder / "report.md").read_text(), pd.read_csv(folder / "claims.csv")
    pictures = re.findall(r"\]\((images/.+)\)", report)

    assert len(pictures) == len(FIGURES) + 3
    assert all(
        (place / name).exists() for name in pictures for place in (folder, folder.parent / "docs")
    )
    assert all(len(pd.read_csv(folder / "data" / f"{name}.csv")) for name in FIGURES)
    assert set(claims["figure"]) == {*FIGURES, "window", "length", "topologies", "averaging"}
    assert (folder.parent / "docs" / "reproduction.md").read_text() == report


def test_the_report_lists_every_claim_that_does_not_agree(folder):
    listed = (
        (folder / "report.md").read_text().partition("## Where we differ")[2].partition("\n## ")[0]
    )
    claims = pd.read_csv(folder / "claims.csv").query("figure in @FIGURES")
    for claim in claims.itertuples():
        assert (f"| {claim.figure} | {claim.claim} |" in listed) == (claim.verdict != "agrees")


def test_the_reported_values_are_those_of_plain_runs(folder):
    values = pd.read_csv(folder / "claims.csv").groupby("claim")["value"].first()
    served = [simulate("grid49", QCAC(), hours=100, warmup_hours=50, seed=seed) for seed in (0, 1)]
    assert values["The share of the network that `qcac` serves"] == pytest.approx(
        np.mean([result.serviceable_share for result in served])
    )
    regular, cased = (
        np.array([simulate("grid9-dynamic", agent, seed=seed).by_time.dropping for seed in (0, 1)])
        for agent in (WoLFQ(), CaseBasedQ())
    )
    assert values["`case-based` has a lower DP on returning to a phase"] == pytest.approx(
        (cased - regular)[:, 15::5].mean()
    )


def test_one_figure_reuses_the_runs_and_leaves_the_whole_report(folder, command):
    report, studies = (folder / "report.md").read_text(), set((folder / "studies").iterdir())
    code, out, _ = command(f"reproduce --out {folder} --figure a6 --seeds 2 --workers 1")

    assert code == 0
    assert "86%" in out
    assert set((folder / "studies").iterdir()) == studies
    assert (folder / "report.md").read_text() == report
    assert (folder / "report-A6.md").read_text().count("![") == 1


def test_bad_input_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"no figure 'a3'; there are .*A2"):
        reproduce(tmp_path, figures="A3")
    with pytest.raises(ValueError, match="seeds must be"):
        reproduce(tmp_path, seeds=1)
    (tmp_path / "report.md").write_text("mine")
    with pytest.raises(ValueError, match="holds other files"):
        reproduce(tmp_path)
