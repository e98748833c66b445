"""`reproduce`: the papers' experiments, figures and claims, in one folder."""

import json
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pandas as pd
from PIL import Image

from cellular_dsa_baselines.folders import claim, write_tables, write_text
from cellular_dsa_baselines.papers import case_based, diaq, qcac, report
from cellular_dsa_baselines.papers.drawing import draw
from cellular_dsa_baselines.papers.parts import Experiment, Figure, Findings
from cellular_dsa_baselines.studies.comparison import Comparison
from cellular_dsa_baselines.studies.pool import check_workers
from cellular_dsa_baselines.studies.runner import Progress

MARKER, FORMAT_VERSION = "reproduction.json", 1
PAPERS = (qcac.PAPER, case_based.PAPER, diaq.PAPER)
HEADLINE = Figure(
    "A6 and B7, for the README",
    [qcac.HIGH, case_based.SWITCHING],
    lambda high, switching: Findings(
        [qcac.high_load_dropping(high), case_based.time_response(switching, "dp", case_based.HEAVY)]
    ),
    is_scored=False,
)
FIGURES = {name: each for paper in PAPERS for name, each in paper.figures.items()}
FIGURES["headline"] = HEADLINE


def reproduce(
    out: str | Path,
    *,
    figures: str | Iterable[str] = (),
    seeds: int = 50,
    docs: str | Path | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """Write the report with its figures and their data, and return a row for each claim.

    The folder's `agreement.csv` says how near each figure in it comes to the paper's points.

    Args:
        out: The folder. Runs that are already in it are not run again.
        figures: Only these, such as `"A6"`. They get a report and a table of claims of their own.
        seeds: How many layouts. The long runs of paper C take at most 8.
        docs: A documentation folder that gets the whole report too, as `reproduction.md`.
        workers: As for `compare`.
        scheduler: As for `compare`.
        progress: As for `compare`.
    """
    names, folder = figure_names(figures), Path(out).expanduser()
    check_workers(workers, scheduler)
    if not (type(seeds) is int and seeds >= 2):
        raise ValueError(f"seeds must be a whole number, 2 or more, not {seeds!r}")
    if docs is not None and names != list(FIGURES):
        raise ValueError("the docs page is the whole report, so it cannot be made of some figures")
    claim(folder, MARKER)
    write_text(folder / MARKER, json.dumps({"format_version": FORMAT_VERSION}) + "\n")
    for subfolder in ("images", "points"):
        (folder / subfolder).mkdir(exist_ok=True)
    found = _find_all(names, seeds, folder, progress, workers=workers, scheduler=scheduler)
    claims = report.claims_table(found)
    page = report.page(PAPERS, found, agreement_in(folder, names), seeds)
    suffix = "" if names == list(FIGURES) else "-" + "-".join(names)
    tables = {f"claims{suffix}": claims, "agreement": agreement_in(folder)}
    write_tables(folder, {name: table for name, table in tables.items() if len(table)})
    write_text(folder / f"report{suffix}.md", page)
    if docs is not None:
        _publish(page, folder, Path(docs).expanduser())
    return claims


def figure_names(figures: str | Iterable[str]) -> list[str]:
    """List the figures that a user names, in any case and order. To name none is to name all."""
    wanted = {str(each).lower() for each in ([figures] if isinstance(figures, str) else figures)}
    for unknown in wanted - {name.lower() for name in FIGURES}:
        raise ValueError(f"there is no figure {unknown!r}; there are {', '.join(FIGURES)}")
    return [name for name in FIGURES if name.lower() in wanted or not wanted]


def agreement_in(folder: Path, names: Iterable[str] = FIGURES) -> pd.DataFrame:
    """Make a row for each of these figures whose points are in the folder."""
    files = {name: folder / "points" / f"{name}.csv" for name in names}
    points = {name: pd.read_csv(file) for name, file in files.items() if file.exists()}
    return report.agreement_table(FIGURES, points)


def _find_all(
    names: list[str], seeds: int, folder: Path, progress: Progress | None, **how: Any
) -> dict[str, Findings]:
    """Run the studies. A thread draws each figure meanwhile, so that no worker waits for that."""
    needed = dict.fromkeys(each for name in names for each in FIGURES[name].experiments)
    sizes = [experiment.cost(seeds) for experiment in needed]
    studies: dict[Experiment, Comparison] = {}

    def report_progress(share: float) -> None:
        if progress is not None:
            progress((sum(sizes[: len(studies)]) + share * sizes[len(studies)]) / sum(sizes))

    drawer, drawn = ThreadPoolExecutor(1), {}
    try:
        for name in names:
            experiments = FIGURES[name].experiments
            for each in (each for each in experiments if each not in studies):
                studies[each] = each.run(seeds, folder / "studies", progress=report_progress, **how)
            drawn[name] = drawer.submit(
                _find, name, [studies[e] for e in experiments], seeds, folder
            )
        return {name: future.result() for name, future in drawn.items()}
    finally:
        drawer.shutdown(cancel_futures=True)


def _find(name: str, studies: list[Comparison], seeds: int, folder: Path) -> Findings:
    figure = FIGURES[name]
    findings = figure.find(*studies) if studies else figure.find(seeds)
    draw([*findings.panels, *findings.other_reading], folder / report.image_name(name))
    if figure.is_scored:
        layouts = min((each.layouts(seeds) for each in figure.experiments), default=seeds)
        points = report.points_table(findings).assign(layouts=layouts)
        write_tables(folder / "points", {name: points})
    return findings


def _publish(page: str, folder: Path, docs: Path) -> None:
    (docs / "images").mkdir(parents=True, exist_ok=True)
    write_text(docs / "reproduction.md", page)
    write_text(docs / "claims.csv", (folder / "claims.csv").read_text("utf-8"))
    for name in map(report.image_name, FIGURES):
        with Image.open(folder / name) as image:  # a palette takes a third of the space
            image.convert("RGB").quantize(method=Image.Quantize.FASTOCTREE).save(docs / name)
