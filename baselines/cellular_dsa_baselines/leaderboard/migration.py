"""Brings a row that an earlier release stored to today's format, as it is read."""

from typing import Any, Final

FORMAT_VERSION: Final = 2


def upgraded_row(row: dict[str, Any]) -> dict[str, Any]:
    """Upgrade the contents of a row's file. It keeps its protocol, and so may have no rank."""
    if row["format_version"] != 1:
        return row
    return row | {
        "format_version": FORMAT_VERSION,
        "protocol": {"seeds": list(range(6)), "tolerance": 0.025} | row["protocol"],
        "in_sample": False,
        "scores": [[_upgraded_score(**score) for score in row["scores"]]],
    }


def _upgraded_score(
    usable_erlangs: float,
    failing_erlangs: float | None,
    worst_users_blocking_at_usable: float | None,
    **at_preset: Any,
) -> dict[str, Any]:
    return {
        "usable_load": usable_erlangs,
        "failing_load": failing_erlangs,
        "at_usable": {"worst_users_blocking": worst_users_blocking_at_usable},
        "at_preset": at_preset,
    }
