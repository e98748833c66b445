"""The agents that a row stands for, and what must be said of their training."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from cellular_dsa_baselines import deep
from cellular_dsa_baselines.leaderboard.protocol import PROTOCOLS
from cellular_dsa_baselines.leaderboard.rows import Training
from cellular_dsa_baselines.link_training import default_steps, train_link_aware
from cellular_dsa_baselines.lookup import load_agent, model_folder
from cellular_dsa_env import Agent, load_scenario

MODELS = Path(__file__).parent / "models"  # by scenario, row and training seed

RULES = (
    *("wolf", "qcac", "sensing", "random", "first-free", "fixed-reuse", "segregation", "ucb"),
    *("thompson", "partitioning", "all-knowing"),
)
# Rules that matter only on some scenarios, and parameters that suit one better than the defaults
SPECIAL_RULES = {
    "grid49": {"fixed-reuse-7": "fixed-reuse,groups=7"},
    "grid9-dynamic": {"case-based": "case-based", "fixed-reuse-7": "fixed-reuse,groups=7"},
    "hex-city": {
        "fixed-reuse-7": "fixed-reuse,groups=7",
        "guard-channel": "guard-channel,groups=7",
        "all-knowing": "all-knowing,margin_db=100",
    },
    "daily-cycle": {"case-based": "case-based", "fixed-reuse-7": "fixed-reuse,groups=7"},
    "stadium": {"fixed-reuse-3": "fixed-reuse,groups=3"},
}


class Entrant(NamedTuple):
    """The agents take the layouts in turn. `label` is how one would ask for them again."""

    agents: Sequence[Agent]
    label: str
    training: Training | None = None


def shipped_entrants(scenario: str, retrain_in: Path | None) -> dict[str, Callable[[], Entrant]]:
    """For each shipped row, the function that makes its agents, training them if need be."""
    rules = {name: name for name in RULES} | SPECIAL_RULES.get(scenario, {})
    makers: dict[str, Callable[[], Entrant]]
    makers = {name: partial(_rule, spec) for name, spec in rules.items()}
    makers["link-aware"] = partial(_link_aware, scenario, sensing=False)
    makers["link-aware-sensing"] = partial(_link_aware, scenario, sensing=True)
    for folder in sorted(MODELS.glob(f"{scenario}/*/")):
        makers[folder.name] = partial(_deep, scenario, folder, retrain_in)
    return makers


def own_entrant(specs: Sequence[str | Path | Agent], training: str | None) -> Entrant:
    """A user's agents. Trained models bring the account of their training with them."""
    agents = [load_agent(spec) for spec in specs]
    folders = [folder for folder in map(model_folder, specs) if folder]
    if len(folders) == len(specs):
        trained = _trained(folders)._replace(agents=agents)
        assert trained.training is not None
        saw = training or trained.training.saw
        return trained._replace(training=trained.training.model_copy(update={"saw": saw}))
    label = agents[0].name if isinstance(specs[0], Agent) else str(specs[0])
    return Entrant(agents, label, Training(saw=training or "not stated"))


def _rule(spec: str) -> Entrant:
    return Entrant([load_agent(spec)], spec)


def _link_aware(scenario_name: str, sensing: bool) -> Entrant:
    scenario, seeds = load_scenario(scenario_name), PROTOCOLS[scenario_name].seeds
    started_s = time.process_time()
    agents = [train_link_aware(scenario, sensing=sensing, seed=seed) for seed in seeds]
    training = Training(
        saw="the layout that it is scored on, and the drops that it caused",
        steps=default_steps(scenario),
        cpu_seconds=round((time.process_time() - started_s) / len(seeds), 1),
    )
    return Entrant(agents, agents[0].name, training)


def _deep(scenario_name: str, row_folder: Path, retrain_in: Path | None) -> Entrant:
    folders = sorted(row_folder.glob("*/"))
    if retrain_in is None:
        return _trained(folders)
    retrained = [retrain_in / folder.relative_to(MODELS) for folder in folders]
    for card, out in zip(map(deep.read_card, folders), retrained, strict=True):
        scenario = load_scenario(scenario_name, load_erlangs=card.load_erlangs)
        deep.train(scenario, out, **card.settings.model_dump())
    return _trained(retrained)


def _trained(folders: Sequence[Path]) -> Entrant:
    cards = [deep.read_card(folder) for folder in folders]
    pinned = sorted({card.layout_seed for card in cards if card.layout_seed is not None})
    layouts = f"layout {', '.join(map(str, pinned))}" if pinned else "other layouts"
    told_of_drops = any(card.settings.drop_penalty != 0 for card in cards)  # None for link-aware
    drops = ", and the drops that it caused" if told_of_drops else ""
    training = Training(
        saw=f"{layouts}{drops}; training seeds: {len(cards)}",
        steps=fmean(card.steps for card in cards),
        cpu_seconds=round(fmean(card.cpu_seconds for card in cards), 1),
    )
    return Entrant([deep.load_model(folder) for folder in folders], cards[0].command, training)
