"""The parts of the report."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import pandas as pd
from matplotlib.axes import Axes

from cellular_dsa_baselines.papers.claims import Claim
from cellular_dsa_baselines.papers.experiments import Experiment


class Findings(NamedTuple):
    """A figure, the data that it shows, and the claims that rest on it."""

    ax: Axes | None
    data: pd.DataFrame | None = None
    claims: Sequence[Claim] = ()


class Section(NamedTuple):
    """`find` is called with the study of each of the `experiments`."""

    title: str
    method: str
    experiments: Sequence[Experiment]
    find: Callable[..., Findings]
