"""`cellular-dsa reproduce`: every result of the papers."""

from pathlib import Path
from typing import Annotated

import typer

import cellular_dsa_baselines as baselines
from cellular_dsa_baselines.cli import options
from cellular_dsa_baselines.cli.display import print_table, progress_bar

FIGURE_HELP = "Only this figure, such as A6 for Fig. 6 of paper A. May be repeated."


def reproduce(
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Write there. The same command resumes.")
    ] = Path("results/papers"),
    figures: Annotated[
        list[str] | None, typer.Option("--figure", metavar="NAME", help=FIGURE_HELP)
    ] = None,
    seeds: Annotated[
        int, typer.Option(metavar="N", help="How many layouts. Paper C takes at most 8.")
    ] = 50,
    docs: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Renew reproduction.md in this folder too.")
    ] = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Reproduce the papers' figures point by point, and judge their claims."""
    from cellular_dsa_baselines.papers import report, reproduction

    with progress_bar("reproducing") as progress:
        claims = baselines.reproduce(
            out,
            figures=figures or (),
            seeds=seeds,
            docs=docs,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
        )
    scores = reproduction.agreement_in(out.expanduser(), reproduction.figure_names(figures or ()))
    if len(scores):
        print_table(report.AGREEMENT_HEADER, report.agreement_cells(scores))
        print(report.tally(claims["verdict"]))
    print(f"The report, with its figures and their data, is in {out}")
