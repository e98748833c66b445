"""The findings as tables, and as a Markdown page."""

import inspect
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import pandas as pd

from cellular_dsa_baselines.markdown import markdown_table
from cellular_dsa_baselines.papers.claims import (
    AGREES,
    DIFFERS,
    SOME_RUNS,
    UNDECIDED,
    VERDICTS,
    Between,
    Check,
    Claim,
    Unit,
)
from cellular_dsa_baselines.papers.curves import agreement, middle_range
from cellular_dsa_baselines.papers.parts import Figure, Findings, Paper, Plot

AGREEMENT_HEADER = ("Figure", "Points", "Median error", "In our interval", "Other reading")
AGREEMENT_COLUMNS = (
    *("figure", "layouts", "points", "median_error", "share_inside"),
    *("other_reading", "other_error"),
)
CLOSE, FAR = 0.2, 0.5  # median errors: one that agrees, and one that is written as a factor
CHECK_COLUMNS = ("measure", "needed", "paper", "ours")
# The page only names claims with these verdicts. The others get a table.
LISTED = {AGREES: "Our runs agree with", SOME_RUNS: "Only some runs fit", UNDECIDED: "Undecided"}


def image_name(name: str) -> str:
    """Say where a figure's picture is, seen from the report."""
    return f"images/papers-{name.lower()}.png"


def points_table(findings: Findings) -> pd.DataFrame:
    """List every point that a figure draws."""
    return pd.concat(
        curve.table().assign(panel=plot.title, is_other_reading=is_other)
        for is_other, plots in ((False, findings.panels), (True, findings.other_reading))
        for plot in plots
        if isinstance(plot, Plot)
        for curve in plot.curves
    )


def agreement_table(
    figures: Mapping[str, Figure], points: Mapping[str, pd.DataFrame]
) -> pd.DataFrame:
    """Make a row for each figure, from its `points_table`. Errors and shares are fractions."""
    rows = []
    for name, table in points.items():
        row = {"figure": name, "layouts": table["layouts"].max()}
        row |= agreement(table[~table["is_other_reading"]])
        if reading := figures[name].other_reading:
            others = table.drop_duplicates(["curve", "metric", "x"], keep="last")
            row |= {"other_reading": reading, "other_error": agreement(others)["median_error"]}
        rows.append(row)
    return pd.DataFrame(rows, columns=list(AGREEMENT_COLUMNS))


def agreement_cells(table: pd.DataFrame) -> list[list[str]]:
    """Write the rows under `AGREEMENT_HEADER`."""
    rows = []
    for row in table.to_dict("records"):
        shares = _error(row["median_error"]), f"{row['share_inside']:.0%}"
        error, reading = row["other_error"], row["other_reading"]
        other = "" if math.isnan(error) else f"{_error(error)} with {reading}"
        rows.append([row["figure"], str(row["points"]), *shares, other])
    return rows


def _error(error: float) -> str:
    """Write the size of a logarithm as the percentage that it nearly is, or else as a factor."""
    return f"{error:.0%}" if error < FAR else f"{math.exp(error):.1f} times"


def _in_short(scores: pd.DataFrame, found: Mapping[str, Findings]) -> str:
    """Say in a few lines what agrees and what does not."""
    errors = scores.set_index("figure")["median_error"]
    close, far = errors[errors < CLOSE], errors[errors >= CLOSE]
    others = scores[(scores["other_error"] >= CLOSE) & (scores["median_error"] < CLOSE)]
    claims = [(name, claim) for name, findings in found.items() for claim in findings.claims]
    lists = {
        "Agree only with a reading that we inferred": [
            f"{row['figure']} is off by {_error(row['other_error'])} with {row['other_reading']}"
            for row in others.to_dict("records")
        ],
        "Curves that do not agree": [f"{name} is off by {_error(e)}" for name, e in far.items()],
        "Claims that our runs contradict": [
            f'"{claim.statement}" ({name})' for name, claim in claims if claim.verdict == DIFFERS
        ],
    }
    lines = [f"- **{heading}:** {'; '.join(items)}." for heading, items in lists.items() if items]
    if len(close):
        spread = f"with median errors of {close.min():.0%} to {close.max():.0%}"
        lines.insert(
            0, f"- **Curves that agree:** {len(close)} of {len(errors)} figures, {spread}."
        )
    return "\n".join([*lines, "", tally(claim.verdict for _, claim in claims)]).strip()


def claims_table(found: Mapping[str, Findings]) -> pd.DataFrame:
    """Make a row for each claim. The numbers are those of its first check, as fractions."""
    rows = [
        (
            *(name, claim.statement),
            *("; ".join(texts) for texts in zip(*map(_cells, _checks(claim)), strict=True)),
            *(claim.checks[0].ours, *middle_range(claim.checks[0].draws), claim.verdict),
        )
        for name, findings in found.items()
        for claim in findings.claims
    ]
    columns = ["figure", "claim", *CHECK_COLUMNS, "value", "low", "high", "verdict"]
    return pd.DataFrame(rows, columns=columns)


def tally(verdicts: Iterable[str]) -> str:
    """Say how many claims got each verdict."""
    counts = Counter(verdicts)
    listed = ", ".join(f'{counts[each]} "{each}"' for each in VERDICTS if counts[each])
    return f"The verdicts on {counts.total()} claims: {listed}." if counts else ""


def page(
    papers: Sequence[Paper], found: Mapping[str, Findings], scores: pd.DataFrame, seeds: int
) -> str:
    """Write the report: `page.md`, and then each paper's figures."""
    template = Path(__file__).with_name("page.md").read_text("utf-8")
    opening = template.format(
        seeds=seeds,
        agreement=markdown_table(AGREEMENT_HEADER, agreement_cells(scores)),
        in_short=_in_short(scores, found),
    )
    blocks = [opening.strip()]
    for paper in papers:
        names = [name for name in paper.figures if name in found]
        blocks += [f"## {paper.title}", paper.introduction.strip()] if names else []
        for name in names:
            blocks += _section(name, paper.figures[name], found[name])
    return "\n\n".join(filter(None, blocks)) + "\n"


def _section(name: str, figure: Figure, findings: Findings) -> Iterator[str]:
    title, method = f"{name.capitalize()}: {figure.title}", inspect.getdoc(figure.find) or ""
    yield from (f"### {title}", method, f"![{name}]({image_name(name)})", findings.remark)
    for verdict, opening in LISTED.items():
        if named := [f'"{each.statement}"' for each in findings.claims if each.verdict == verdict]:
            yield f"{opening}: {'; '.join(named)}."
    rows = []
    for claim in (each for each in findings.claims if each.verdict not in LISTED):
        first, *others = map(_cells, claim.deciding_checks)
        rows += [(claim.statement, claim.verdict, *first), *(("", "", *each) for each in others)]
    if rows:
        yield markdown_table(("Claim", "Verdict", *map(str.title, CHECK_COLUMNS)), rows)


def _checks(claim: Claim) -> list[Check]:
    return [*claim.checks, *claim.as_written]


def _cells(check: Check) -> tuple[str, str, str, str]:
    """Write the texts under `CHECK_COLUMNS`."""
    unit, draws = check.unit, check.draws
    low, high = (_number(end, unit) for end in middle_range(draws))
    ours = f"{_number(check.ours, unit)}{unit.suffix} ({low} to {high})"
    if check.of_one_run and isinstance(check.needed, Between):
        ours += f", holds in {check.needed.holds(draws).mean():.0%} of runs"
    paper = _number(check.paper, unit) + unit.suffix
    return check.measure, _needed(check.needed, unit), paper, ours


def _needed(needed: Between | float, unit: Unit) -> str:
    if not isinstance(needed, Between):
        return _number(needed, unit) + unit.suffix
    least, most = (f"{unit.scale * end:g}{unit.suffix}" for end in needed)
    if math.isinf(needed.least):
        return f"at most {most}"
    if math.isinf(needed.most):
        return f"at least {least}"
    return least if least == most else f"{least} to {most}"


def _number(value: float, unit: Unit) -> str:
    return "none" if math.isnan(value) else f"{unit.scale * value:z.{unit.decimals}f}"
