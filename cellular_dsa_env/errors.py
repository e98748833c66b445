"""The errors of a bad scenario and of a bad agent."""

import difflib
from collections.abc import Iterable


class ScenarioError(ValueError):
    """A scenario, or a file that it names, cannot be used. The message is one line."""


class AgentError(ValueError):
    """An agent cannot be used as it is written or set up."""


class AgentIndexError(AgentError, IndexError):
    """A compiled agent has indexed outside an array."""


def suggestion(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str:
    """The end of a message that proposes the choice nearest to a mistyped word, if any is near."""
    nearest = difflib.get_close_matches(word, list(choices), n=1, cutoff=cutoff)
    return f"; did you mean {nearest[0]!r}?" if nearest else ""


def listing(texts: Iterable[str], most: int = 6) -> str:
    """Some of a user's own texts, quoted and kept short, for a message."""
    every = list(texts)
    more = f" and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(repr(text[:40]) for text in every[:most]) + more
