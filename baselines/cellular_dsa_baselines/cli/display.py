"""Tables on standard output, and progress on standard error."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], title: str = "") -> None:
    """Print the cells as they are: nothing in them is read as markup."""
    table = Table(box=box.SIMPLE_HEAD)
    for name in header:
        table.add_column(name, overflow="fold")
    for row in rows:
        table.add_row(*map(str, row))
    console = Console(markup=False, emoji=False, highlight=False)
    if title:
        console.print(title, soft_wrap=True)
    console.print(table)


def print_json(value: object) -> None:
    """JSON has no NaN and no infinity, so they become null."""
    print(json.dumps(json.loads(json.dumps(value, default=repr), parse_constant=lambda _: None)))


def print_needs(label: str, needs: Sequence[str]) -> None:
    """Say what an agent had beyond the default observation, if anything."""
    if seen := [need for need in needs if need != "shared_memory"]:
        print(f"Beyond the default observation, {label} saw: {', '.join(seen)}")
    if "shared_memory" in needs:
        print(f"The stations of {label} communicated (shared_memory)")


def percent(share: float, decimals: int = 2) -> str:
    """A share as a percentage, or a dash for the NaN of no calls."""
    return "-" if math.isnan(share) else f"{share:.{decimals}%}"


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with the share that is done. Only a terminal shows the bar."""
    console = Console(stderr=True)
    if not console.is_terminal:
        yield lambda done: None
        return
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    with Progress(*columns, TimeRemainingColumn(), console=console, transient=True) as progress:
        task = progress.add_task(label, total=1.0)
        yield lambda done: progress.update(task, completed=done)
