"""The agents that a row stands for, and what must be said of their training."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from cellular_dsa_baselines.leaderboard.protocol import (
    BASELINE,
    SCENARIOS,
    SEEDS,
    TUNED_BASELINE,
)
from cellular_dsa_baselines.leaderboard.rows import Training
from cellular_dsa_baselines.leaderboard.tuning import TUNING_SEEDS, tuned_wolf
from cellular_dsa_baselines.lookup import load_agent, model_folder
from cellular_dsa_baselines.training import load_model, read_card, train, train_link_aware
from cellular_dsa_baselines.training.learners import LEARNERS
from cellular_dsa_env import Agent

MODELS = Path(__file__).parent / "models"  # by scenario, row and training seed

FOR_CALLS = (
    *("qcac", "sensing", "random", "first-free", "fixed-reuse", "segregation", "ucb", "thompson"),
    *("partitioning", "coordinated", "all-knowing"),
)
ON_SECTORS = (
    "qcac",
    "sensing",
    "random",
    "segregation",
    "partitioning",
    "coordinated",
    "all-knowing",
)
LINK_AWARE = ("link-aware", "link-aware-sensing")
# Beside the two of `wolf` and the deep rows, which are those in MODELS
ROWS = {
    "grid49": (*FOR_CALLS, "fixed-reuse-7", *LINK_AWARE),
    "urban": ON_SECTORS,
    "urban-downlink": ON_SECTORS,
    "grid9": (*FOR_CALLS, *LINK_AWARE),
    "grid9-dynamic": (*FOR_CALLS, "case-based", "fixed-reuse-7", *LINK_AWARE),
    "hex-city": (*FOR_CALLS, "fixed-reuse-7", "guard-channel", "link-aware"),
    "daily-cycle": (*FOR_CALLS, "case-based", "fixed-reuse-7", *LINK_AWARE),
    "stadium": (*FOR_CALLS, "fixed-reuse-3", *LINK_AWARE),
    "macro": ON_SECTORS,
    "shared-band": ("coordinated-db", "database", "sensing"),
    "arena": ("completion-q", "coordinated", "diaq", "icic", "sensing"),
}
# The rows whose agents do not have their default parameters, everywhere or on one scenario
SPECS = {
    "fixed-reuse-3": "fixed-reuse,groups=3",
    "fixed-reuse-7": "fixed-reuse,groups=7",
    "guard-channel": "guard-channel,groups=7",
    "urban/all-knowing": "all-knowing,margin_db=4",
    "urban-downlink/all-knowing": "all-knowing,margin_db=4",
    "hex-city/all-knowing": "all-knowing,margin_db=100",
}


class Entrant(NamedTuple):
    """Trained copies, or an agent for each layout. `label` is how one would ask for them again."""

    agents: Sequence[Agent]
    label: str
    training: Training | None = None
    in_sample: bool = False
    is_by_layout: bool = False


def shipped_entrants(
    scenario: str, retrain_in: Path | None = None, workers: int | None = None
) -> dict[str, Callable[[], Entrant]]:
    """Give, for each shipped row, the function that makes its agents or trains them."""
    makers: dict[str, Callable[[], Entrant]] = {
        BASELINE: partial(_rule, BASELINE),
        TUNED_BASELINE: partial(_tuned, scenario, workers),
    }
    for name in ROWS[scenario]:
        if name in LINK_AWARE:
            makers[name] = partial(_link_aware, scenario, sensing=name.endswith("sensing"))
        else:
            makers[name] = partial(_rule, SPECS.get(f"{scenario}/{name}", SPECS.get(name, name)))
    for folder in sorted(MODELS.glob(f"{scenario}/*/")):
        makers[folder.name] = partial(_deep, scenario, folder, retrain_in)
    return makers


def own_entrant(specs: Sequence[str | Path | Agent], saw: str | None, in_sample: bool) -> Entrant:
    """Load a user's agents. Trained models bring the account of their training with them."""
    agents = [load_agent(spec) for spec in specs]
    folders = [folder for folder in map(model_folder, specs) if folder]
    if len(folders) == len(specs):
        trained = _trained(folders, agents, saw)
        return trained._replace(in_sample=in_sample or trained.in_sample)
    label = str(specs[0]) if isinstance(specs[0], str | Path) else agents[0].name
    in_sample |= any(read_card(folder).layout_seed in SEEDS for folder in folders)
    return Entrant(agents, label, Training(saw=saw or "not stated"), in_sample)


def _rule(spec: str) -> Entrant:
    return Entrant([load_agent(spec)], spec)


def _tuned(scenario: str, workers: int | None) -> Entrant:
    saw = f"seeds {' and '.join(map(str, TUNING_SEEDS))}, to choose its two rates"
    return _rule(tuned_wolf(scenario, workers))._replace(training=Training(saw=saw))


def _link_aware(scenario_name: str, sensing: bool) -> Entrant:
    scenario, started_s = SCENARIOS[scenario_name], time.process_time()
    agents = [train_link_aware(scenario, sensing=sensing, seed=seed) for seed in SEEDS]
    training = Training(
        saw="the layout that it is scored on, and the drops that it caused",
        steps=LEARNERS["link-aware"].default_steps(scenario),
        cpu_seconds=round((time.process_time() - started_s) / len(SEEDS), 1),
    )
    return Entrant(agents, agents[0].name, training, in_sample=True, is_by_layout=True)


def _deep(scenario_name: str, row_folder: Path, retrain_in: Path | None) -> Entrant:
    folders = sorted(row_folder.glob("*/"))
    if retrain_in is not None:
        cards = [read_card(folder) for folder in folders]
        folders = [retrain_in / folder.relative_to(MODELS) for folder in folders]
        for card, out in zip(cards, folders, strict=True):
            key = SCENARIOS[scenario_name].load_key
            scenario = SCENARIOS[scenario_name].with_changes(**{key: getattr(card, key)})
            train(scenario, out, **card.settings.model_dump())
    return _trained(folders, [load_model(folder) for folder in folders])


def _trained(folders: Sequence[Path], agents: Sequence[Agent], saw: str | None = None) -> Entrant:
    """Make copies of models or, if there is one for each scoring layout, an agent for each."""
    cards = [read_card(folder) for folder in folders]
    by_layout = {card.layout_seed: agent for card, agent in zip(cards, agents, strict=True)}
    pinned = sorted(seed for seed in by_layout if seed is not None)
    layouts = f"layout {', '.join(map(str, pinned))}" if pinned else "other layouts"
    told_of_drops = any(card.settings.drop_penalty != 0 for card in cards)
    training = Training(
        saw=saw or layouts + ", and the drops that it caused" * told_of_drops,
        steps=fmean(card.steps for card in cards),
        cpu_seconds=round(fmean(card.cpu_seconds for card in cards), 1),
    )
    if is_by_layout := tuple(pinned) == SEEDS and len(agents) == len(SEEDS):
        agents = [by_layout[seed] for seed in SEEDS]
    in_sample = not set(SEEDS).isdisjoint(pinned)
    return Entrant(agents, cards[0].command, training, in_sample, is_by_layout)
