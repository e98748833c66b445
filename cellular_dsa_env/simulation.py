"""`simulate`: a whole run in one call. `simulate_many`: many runs of one policy at once."""

import contextlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from cellular_dsa_env.errors import suggestion
from cellular_dsa_env.results.result import Result
from cellular_dsa_env.running.batched_runs import finish_all
from cellular_dsa_env.running.run import Simulation
from cellular_dsa_env.running.station_agents import Agents
from cellular_dsa_env.scenario import Scenario, load_scenario

Source = Scenario | str | Path


def simulate(
    scenario: Scenario | str | Path,
    agent: Agents,
    *,
    hours: float | None = None,
    warmup_hours: float = 0.0,
    seed: int = 0,
    max_cycles: int | None = None,
    bin_hours: float | None = None,
    log_calls: bool = False,
    record: str | Sequence[str] = (),
    record_every_hours: float = 1.0,
    progress: Callable[[float], None] | None = None,
) -> Result:
    """Run agents on a scenario.

    Args:
        scenario: A scenario, a preset's name or a TOML file.
        agent: One agent or policy for every station, or a list with one for each. Stations copy an
            agent, and call a policy itself. To go on learning, pass an earlier `result.agents`.
        hours: How long to run, warm-up included. By default the scenario's `episode_hours`,
            or no limit if `max_cycles` is given.
        warmup_hours: Calls that arrive before this time are left out of the result.
        seed: Fixes the layout, the traffic and the agents' randomness.
        max_cycles: Stop after this many channel requests or, for a timed policy, timed steps.
        bin_hours: The width of the timeline's bins. By default an hour, doubled as often as it
            takes to stay within 1,024 bins.
        log_calls: Keep every call, for `result.calls` and `result.events`.
        record: Attributes of the agents, such as `"q"`, to keep in `result.recorded`.
        record_every_hours: The time between those snapshots.
        progress: Called now and then with the share of the run that is done.
    """
    return Simulation(
        load_scenario(scenario),
        agent,
        seed,
        record,
        record_every_hours,
        progress,
        hours=hours,
        warmup_hours=warmup_hours,
        max_cycles=max_cycles,
        bin_hours=bin_hours,
        log_calls=log_calls,
    ).alone()


def simulate_many(
    runs: Iterable[tuple[Source, int] | tuple[Source, int, Mapping[str, Any]]],
    agent: Agents,
    *,
    on_done: Callable[[int, Result | Exception], None] | None = None,
    **options: Any,
) -> list[Result | Exception]:
    """Return, for each run, what `simulate` would return or raise for the agent as it is now.

    A `Policy` is called once for many runs. If it turns out to keep state of its own, each run
    gets a fresh copy of it instead.

    Args:
        runs: Each is a scenario and a seed and, if it has any, a dict of its own options.
        agent: As for `simulate`.
        on_done: Called with a run's place in `runs` and its result or error, when it finishes.
        **options: Those of `simulate`, for every run.
    """
    known = (simulate.__kwdefaults__ or {}).keys() - {"seed"}
    outcomes: dict[int, Result | Exception] = {}
    valid: dict[int, Simulation] = {}

    def finish(number: int, outcome: Result | Exception) -> None:
        outcomes[number] = outcome
        if on_done is not None:
            on_done(number, outcome)

    for number, run in enumerate(runs):
        if not (isinstance(run, tuple | list) and len(run) in (2, 3)):
            raise ValueError(
                f"a run is (scenario, seed) or (scenario, seed, options), not {run!r:.60}"
            )
        own_options = run[2] if len(run) == 3 else {}
        for name in {*options, *own_options} - known:
            raise TypeError(f"simulate_many has no option {name!r}{suggestion(name, known)}")
        try:
            valid[number] = Simulation(
                load_scenario(run[0]), agent, run[1], **{**options, **own_options}
            )
        except ValueError as error:
            finish(number, error)
    with contextlib.closing(finish_all(valid)) as finished:
        for number, outcome in finished:
            finish(number, outcome)
    return [outcomes[number] for number in range(len(outcomes))]
