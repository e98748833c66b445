import html
import re

import markdown
import pytest

from cellular_dsa_baselines import compare, usable_load
from cellular_dsa_baselines.cli.display import print_table

LABEL = r"[a_b] 5% & <b>$x^2$</b> | *c* \d #1 --"


def test_the_tables_hold_the_estimates_and_labels_stay_text(tmp_path):
    study = compare(
        "grid4", {LABEL: "wolf"}, seeds=2, hours=1, workers=1, out=tmp_path, plots=False
    )
    mean, low, high = 100 * study.summary.loc[0, ["mean", "low", "high"]]

    page = markdown.markdown((tmp_path / "summary.md").read_text(), extensions=["tables"])
    label, _, blocking, *_ = re.findall("<td>(.*?)</td>", page)
    assert (html.unescape(label), "<" in label) == (LABEL, False)
    assert blocking == f"{mean:.2f} ({low:.2f}-{high:.2f})"
    assert (tmp_path / "summary.tex").read_text() == study.to_latex()
    assert study.to_latex("blocking").splitlines()[-3] == (
        r"{[}a\_b] 5\% \& \textless{}b\textgreater{}\$x\textasciicircum{}2\$\textless{}/b"
        r"\textgreater{} \textbar{} {*}c{*} \textbackslash{}d \#1 -{}- & 24.48 & "
        rf"{mean:.2f} ({low:.2f}--{high:.2f}) \\"
    )
    with pytest.raises(ValueError, match="no metric 'harm'"):
        study.to_markdown("harm")


def test_a_search_has_the_tables_too():
    study = usable_load("grid4", ["random", "sensing"], seeds=2, hours=2, max_load=10, workers=1)
    assert "| sensing | 10.0 (10.0-inf) |" in study.to_markdown()
    assert r"sensing & 10.0 (10.0--$\infty$) &" in study.to_latex()
    assert "times sensing" in study.to_markdown("sensing")


@pytest.mark.parametrize("label", ["wolf", "wolf,success_rate=0.1,failure_rate=0.25", "x" * 90])
@pytest.mark.parametrize("n_metrics", [1, 3, 8])
def test_no_word_or_number_is_broken_at_80_columns(capsys, monkeypatch, label, n_metrics):
    monkeypatch.setenv("COLUMNS", "80")
    header = ["agent", *(f"retransmission{n} %" for n in range(n_metrics))]
    row = [label, *(f"{n}2.345 ({n}0.123-{n}4.567)" for n in range(n_metrics))]
    print_table(header, [row])
    output = capsys.readouterr().out
    assert set(" ".join(header + row).split()) <= set(output.split())
    assert len(label) > 80 or max(map(len, output.splitlines())) <= 80
