"""The findings as a Markdown page, and as one table of claims."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import pandas as pd

from cellular_dsa_baselines.markdown import markdown_table
from cellular_dsa_baselines.papers import assumptions
from cellular_dsa_baselines.papers.claims import AGREES, DIFFERS, ONE_RUN, UNDECIDED, Claim
from cellular_dsa_baselines.papers.sections import Findings, Section

Parts = Mapping[str, tuple[Section, Findings]]
COLUMNS = ("Paper", "Ours", "95% interval", "Single layouts", "Verdict")


def image_name(section_name: str) -> str:
    """Where a section's figure is, seen from the report."""
    return f"images/papers-{section_name.lower()}.png"


def claims_table(parts: Parts) -> pd.DataFrame:
    """One row for each claim, with shares as fractions."""
    return pd.DataFrame(
        {"figure": name, "claim": claim.statement, "measure": claim.measure}
        | {"paper": claim.paper.text(claim.unit), "ours": _ours(claim).removeprefix("+")}
        | {**claim.ours._asdict(), "verdict": claim.verdict}
        for name, (_, findings) in parts.items()
        for claim in findings.claims
    )


def page(parts: Parts, seeds: int) -> str:
    """The report. Only `introduction.md` and the sections' methods are written by hand."""
    introduction = Path(__file__).with_name("introduction.md").read_text("utf-8")
    figures = {name: part for name, part in parts.items() if name not in assumptions.SECTIONS}
    readings = {name: part for name, part in parts.items() if name in assumptions.SECTIONS}
    blocks = [introduction.format(seeds=seeds).strip(), *_differences(figures)]
    for title, heading, group in (
        ("Figures", "Claim", figures),
        ("Assumptions", "Reading", readings),
    ):
        blocks += [f"## {title}"] if group else []
        for name, (section, findings) in group.items():
            blocks += [f"### {section.title}", section.method]
            if findings.ax is not None:
                blocks.append(f"![{section.title}]({image_name(name)})")
            if findings.claims:
                rows = [(each.statement, each.measure, *_cells(each)) for each in findings.claims]
                blocks.append(markdown_table((heading, "Measure", *COLUMNS), rows))
    return "\n\n".join(blocks) + "\n"


def tally_of_verdicts(verdicts: Iterable[str]) -> str:
    """How many claims got each verdict."""
    counts = Counter(verdicts)
    return ", ".join(f'{counts[each]} "{each}"' for each in (AGREES, ONE_RUN, UNDECIDED, DIFFERS))


def _differences(parts: Parts) -> Iterator[str]:
    claims = [(name, claim) for name, (_, findings) in parts.items() for claim in findings.claims]
    if not claims:
        return
    yield "## Where we differ"
    tally = tally_of_verdicts(claim.verdict for _, claim in claims)
    yield f"The verdicts on {len(claims)} claims: {tally}."
    others = [(name, c.statement, *_cells(c)) for name, c in claims if c.verdict != AGREES]
    if others:
        yield "These do not plainly agree. Each stands again under its figure, with its measure."
        yield markdown_table(("Figure", "Claim", *COLUMNS), others)


def _ours(claim: Claim) -> str:
    return claim.unit.number(claim.ours.value) + claim.unit.suffix


def _cells(claim: Claim) -> tuple[str, ...]:
    unit, ours = claim.unit, claim.ours
    return (
        claim.paper.text(unit),
        _ours(claim),
        unit.span(ours.low, ours.high),
        unit.span(ours.single_low, ours.single_high),
        f"**{DIFFERS}**" if claim.verdict == DIFFERS else claim.verdict,
    )
