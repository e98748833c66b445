"""Choosing `wolf`'s learning rates for a scenario, so that its rivals meet it at its best."""

from itertools import product

from cellular_dsa_baselines.leaderboard.protocol import BASELINE, PROTOCOLS, SCENARIOS
from cellular_dsa_baselines.studies.comparison import compare
from cellular_dsa_baselines.studies.usable import usable_load
from cellular_dsa_env import limits_of

TUNING_SEEDS = (1000, 1001)
SUCCESS_RATES = (0.0005, 0.002, 0.01, 0.05)
FAILURE_FACTORS = (4, 10, 20)  # the papers' failure rate is 4 times their success rate
OVERLOAD = 1.15  # a tuned learner serves about this much more than the papers'


def tuned_wolf(scenario_name: str, workers: int | None = None) -> str:
    """Find the rates that stay furthest within the limits, just past `wolf`'s own load."""
    scenario, hours = SCENARIOS[scenario_name], PROTOCOLS[scenario_name].hours
    untuned = usable_load(scenario, BASELINE, seeds=TUNING_SEEDS[:1], workers=1)
    specs = [
        f"{BASELINE},success_rate={rate:g},failure_rate={rate * factor:g}"
        for rate, factor in product(SUCCESS_RATES, FAILURE_FACTORS)
    ]
    loads = [OVERLOAD * untuned[BASELINE].mean or scenario.load]
    runs = compare(
        scenario, specs, loads=loads, seeds=TUNING_SEEDS, hours=hours, workers=workers
    ).runs
    limits = {measure.name: limit for measure, limit in limits_of(scenario).items()}
    rates = runs.groupby("agent")[list(limits)].mean()
    return str((rates / list(limits.values())).max(axis=1).idxmin())
