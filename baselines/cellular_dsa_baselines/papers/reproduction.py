"""`reproduce`: both papers' experiments, figures and claims, in one folder."""

import json
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pandas as pd
from PIL import Image

from cellular_dsa_baselines.folders import claim, write_tables, write_text
from cellular_dsa_baselines.papers import assumptions, drawing, paper_a, paper_b, report
from cellular_dsa_baselines.papers.experiments import Experiment
from cellular_dsa_baselines.papers.sections import Findings
from cellular_dsa_baselines.plots import style
from cellular_dsa_baselines.studies.comparison import Comparison
from cellular_dsa_baselines.studies.pool import check_workers
from cellular_dsa_baselines.studies.runner import Progress

MARKER = "reproduction.json"
SECTIONS = {
    "headline": drawing.HEADLINE,
    "networks": drawing.NETWORKS,
    "phases": drawing.PHASES,
    **paper_a.SECTIONS,
    **paper_b.SECTIONS,
    **assumptions.SECTIONS,
}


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

    Args:
        out: The folder. Runs that are already in it are not run again.
        figures: Only these, such as `"A6"`. They get a report and a table of claims of their own.
        seeds: How many layouts.
        docs: A documentation folder that gets the whole report too, as `reproduction.md`.
        workers: As for `compare`.
        scheduler: As for `compare`.
        progress: As for `compare`.
    """
    names, folder = _section_names(figures), Path(out).expanduser()
    check_workers(workers, scheduler)
    if not (type(seeds) is int and seeds >= 2):
        raise ValueError(f"seeds must be a whole number, 2 or more, not {seeds!r}")
    if docs is not None and names != list(SECTIONS):
        raise ValueError("the docs page is the whole report, so it cannot be made of some figures")
    claim(folder, MARKER)
    write_text(folder / MARKER, json.dumps({"format_version": 1}) + "\n")
    for subfolder in ("images", "data"):
        (folder / subfolder).mkdir(exist_ok=True)
    parts = _find_all(names, seeds, folder, progress, workers=workers, scheduler=scheduler)
    suffix = "" if names == list(SECTIONS) else "-" + "-".join(names)
    claims, page = report.claims_table(parts), report.page(parts, seeds)
    write_tables(folder, {f"claims{suffix}": claims} if len(claims) else {})
    write_text(folder / f"report{suffix}.md", page)
    if docs is not None:
        drawn = [name for name, (_, findings) in parts.items() if findings.ax is not None]
        _publish(page, map(report.image_name, drawn), folder, Path(docs))
    return claims


def _section_names(figures: str | Iterable[str]) -> list[str]:
    wanted = {str(each).lower() for each in ([figures] if isinstance(figures, str) else figures)}
    for unknown in wanted - {name.lower() for name in SECTIONS}:
        raise ValueError(f"there is no figure {unknown!r}; there are {', '.join(SECTIONS)}")
    return [name for name in SECTIONS if name.lower() in wanted or not wanted]


def _find_all(
    names: list[str], seeds: int, folder: Path, progress: Progress | None, **how: Any
) -> report.Parts:
    """A thread draws each section once its studies are done, so that no worker waits for that."""
    needed = dict.fromkeys(each for name in names for each in SECTIONS[name].experiments)
    sizes = [experiment.erlang_hours(seeds) for experiment in needed]
    studies: dict[Experiment, Comparison] = {}

    def report_progress(share: float) -> None:
        if progress is not None:
            progress((sum(sizes[: len(studies)]) + share * sizes[len(studies)]) / sum(sizes))

    drawer, drawn = ThreadPoolExecutor(1), {}
    try:
        for name in names:
            experiments = SECTIONS[name].experiments
            for each in (each for each in experiments if each not in studies):
                studies[each] = each.run(seeds, folder / "studies", progress=report_progress, **how)
            drawn[name] = drawer.submit(
                _find, name, [studies[each] for each in experiments], folder
            )
        return {name: (SECTIONS[name], future.result()) for name, future in drawn.items()}
    finally:
        drawer.shutdown(cancel_futures=True)


def _find(name: str, studies: list[Comparison], folder: Path) -> Findings:
    findings = SECTIONS[name].find(*studies)
    if findings.ax is not None:
        style.save(findings.ax, folder / report.image_name(name))
    if findings.data is not None:
        write_tables(folder / "data", {name: findings.data})
    return findings


def _publish(page: str, images: Iterable[str], folder: Path, docs: Path) -> None:
    (docs / "images").mkdir(parents=True, exist_ok=True)
    write_text(docs / "reproduction.md", page)
    for name in images:
        with Image.open(folder / name) as image:  # a palette takes a third of the space
            image.convert("RGB").quantize(method=Image.Quantize.FASTOCTREE).save(docs / name)
