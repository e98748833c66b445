"""Timing on a noisy machine, and tables of the results."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence

Job = Callable[[], int]  # does some work, and says how many operations that was
Clock = Callable[[], float]


def rates_per_s(
    jobs: Mapping[str, Job], rounds: int = 3, clock: Clock = time.process_time
) -> dict[str, float]:
    """Each job's best rate by the clock. Jobs take turns, so that noise hits them alike."""
    best = dict.fromkeys(jobs, 0.0)
    for _ in range(rounds):
        for name, job in jobs.items():
            start_s = clock()
            count = job()
            best[name] = max(best[name], count / (clock() - start_s))
    return best


def rate_per_s(job: Job, rounds: int = 3, clock: Clock = time.process_time) -> float:
    """One job's best rate."""
    return rates_per_s({"": job}, rounds, clock)[""]


def wall_time_s(action: Callable[[], object]) -> float:
    """For what runs in other processes."""
    start_s = time.perf_counter()
    action()
    return time.perf_counter() - start_s


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, each row as soon as it is measured. Numbers keep three digits."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(_cell, row))} |", flush=True)


def _cell(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:g}"
