"""Writing the page, with its CSV file and its plot beside it."""

from pathlib import Path

import pandas as pd

from cellular_dsa_baselines.folders import replacing, write_tables, write_text
from cellular_dsa_baselines.leaderboard.page import MARK, render_page
from cellular_dsa_baselines.leaderboard.plot import plot_fairness
from cellular_dsa_baselines.leaderboard.store import StoredRows
from cellular_dsa_baselines.leaderboard.table import ranked_table

CSV_HEADINGS = "scenario,track,rank,name,in_sample,"


def check_replaceable(page: Path) -> None:
    """Refuse to write over any file that `publish` did not write."""
    if page.suffix.lower() in (".csv", ".png"):
        raise ValueError(f"the page is Markdown, so it cannot be named {page}")
    marks = {page: MARK, page.with_suffix(".csv"): CSV_HEADINGS, page.with_suffix(".png"): MARK}
    for (path, mark), kind in zip(marks.items(), ("page", "table", "plot"), strict=True):
        if path.exists() and mark.encode() not in path.read_bytes():
            raise ValueError(f"{path} is not a leaderboard's {kind}, so it is left as it is")


def publish(rows: StoredRows, page: Path) -> pd.DataFrame:
    """Write the three files, and return the table."""
    table = ranked_table(rows.current)
    page.parent.mkdir(parents=True, exist_ok=True)
    write_text(page, render_page(table, rows.earlier, page.stem))
    rounded = table.select_dtypes(float).map(lambda value: float(f"{value:.4g}"))
    write_tables(page.parent, {page.stem: table.assign(**rounded)})
    figure = plot_fairness(table)
    with replacing(page.with_suffix(".png")) as draft:
        figure.savefig(draft, metadata={"Comment": MARK})
    return table
