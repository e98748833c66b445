"""Tables on standard output, and progress on standard error."""

import json
import sys
import textwrap
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table

FIRST_LINE_S, MOST_BETWEEN_LINES_S = 10, 60  # of progress, where there is no terminal for a bar


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], title: str = "", n_names: int = 1
) -> None:
    """Print the cells as they are, and break them only between words.

    Columns that still do not fit go on in another table, which repeats the first `n_names`.
    """
    columns = [[*map(str, cells)] for cells in zip(header, *rows, strict=True)]
    room = Console().width
    if title:
        print_sentence(title)
    parts = [columns[: n_names + 1]]
    for column in columns[n_names + 1 :]:
        if _table_width(map(_longest_word, [*parts[-1], column])) > room:
            parts.append(columns[:n_names])
        parts[-1].append(column)
    for part in parts:
        table, widths = Table(box=box.SIMPLE_HEAD), _widths(part, room)
        for column, width in zip(part, widths, strict=True):
            table.add_column(column[0], width=width)
        for cells in zip(*(column[1:] for column in part), strict=True):
            table.add_row(*cells)
        plain: dict[str, Any] = {"markup": False, "emoji": False, "highlight": False}
        Console(width=max(room, _table_width(widths)), **plain).print(table)


def print_sentence(text: str) -> None:
    """Print a text in lines that fit the terminal."""
    print(textwrap.fill(text, Console().width, break_long_words=False, break_on_hyphens=False))


def _widths(columns: list[list[str]], room: int) -> list[int]:
    """Fit the columns into the room, by wrapping headings first and then the widest cells."""
    words = [_longest_word(column) for column in columns]
    widths = [_longest_line(column) for column in columns]
    cells = [max(word, _longest_line(c[1:])) for word, c in zip(words, columns, strict=True)]
    for least in (cells, words):
        while _table_width(widths) > room and widths != least:
            spare = [place for place, width in enumerate(widths) if width > least[place]]
            widths[max(spare, key=widths.__getitem__)] -= 1
    return widths


def _longest_word(cells: Iterable[str]) -> int:
    return max((cell_len(word) for cell in cells for word in cell.split()), default=0)


def _longest_line(cells: Iterable[str]) -> int:
    return max((cell_len(line) for cell in cells for line in cell.splitlines()), default=0)


def _table_width(widths: Iterable[int]) -> int:
    return 1 + sum(width + 3 for width in widths)


def print_json(value: object) -> None:
    """Print a value as JSON, in which NaN and infinity become null."""
    print(json.dumps(json.loads(json.dumps(value, default=repr), parse_constant=lambda _: None)))


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """Give a function to call with the share that is done, and show that as a bar or in lines."""
    console = Console(stderr=True)
    if not console.is_terminal:
        with _progress_lines(label) as show:
            yield show
        return
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    with Progress(*columns, TimeRemainingColumn(), console=console, transient=True) as progress:
        task = progress.add_task(label, total=1.0)
        yield lambda done: progress.update(task, completed=done)


@contextmanager
def _progress_lines(label: str) -> Iterator[Callable[[float], None]]:
    """Print from a thread, since a batch of runs can go for minutes without a report."""
    share, started_s, ended = 0.0, time.monotonic(), threading.Event()

    def note(done: float) -> None:
        nonlocal share
        share = done

    def print_lines() -> None:
        wait_s = FIRST_LINE_S
        while not ended.wait(wait_s):
            seconds = time.monotonic() - started_s
            print(f"{label}: {share:.0%} after {seconds:.0f} s", file=sys.stderr, flush=True)
            wait_s = min(2 * wait_s, MOST_BETWEEN_LINES_S)

    threading.Thread(target=print_lines, daemon=True).start()
    try:
        yield note
    finally:
        ended.set()
