"""How long a run lasts, and what it keeps."""

import math
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

from cellular_dsa_env.generation.load_cycle import mean_load_erlangs
from cellular_dsa_env.scenario import Scenario

HOUR_S = 3600.0
MAX_HOURS = 1e9
MAX_STEPS = 2**63 - 1
MAX_LOGGED_CALLS = 10_000_000
MAX_PHASES_IN_A_RUN = 10_000_000  # some minutes of work
MAX_TIMELINE_BINS = 1_000_000


@dataclass(frozen=True)
class Plan:
    """A run ends after `hours` or `max_cycles` steps. With neither, the scenario says when."""

    hours: float | None = None
    warmup_hours: float = 0.0
    max_cycles: int | None = None
    bin_hours: float | None = None
    log_calls: bool = False
    keeps_episode_hours: bool = False  # although there is a `max_cycles`

    def __post_init__(self) -> None:
        for name in ("hours", "bin_hours"):
            if getattr(self, name) is not None:
                check_hours(name, getattr(self, name))
        check_hours("warmup_hours", self.warmup_hours, may_be_zero=True)
        steps = self.max_cycles
        if steps is not None and not is_within(steps, Integral, 1, MAX_STEPS):
            raise ValueError(f"max_cycles must be a whole number above 0, not {steps!r}")

    def end_hours(self, scenario: Scenario) -> float:
        """Return when the run ends at the latest."""
        if self.hours is not None:
            return self.hours
        has_hours = self.max_cycles is None or self.keeps_episode_hours
        return scenario.episode_hours if has_hours else math.inf

    def cut_short(self, steps: int) -> Plan:
        """Return the same plan, but ending after `steps` at the latest."""
        steps = min(steps, self.max_cycles or steps)
        return replace(self, max_cycles=steps, keeps_episode_hours=self.max_cycles is None)

    def in_timed_steps(self, step_seconds: float | None, scenario: Scenario) -> Plan:
        """Return the plan with `max_cycles` as a length of time, if it counts timed steps."""
        if step_seconds is None or self.max_cycles is None:
            return self
        hours = min(self.end_hours(scenario), self.max_cycles * step_seconds / HOUR_S, MAX_HOURS)
        return replace(self, hours=hours, max_cycles=None)

    def check(self, scenario: Scenario) -> None:
        """Refuse a run that would count nothing, or whose output would be too large."""
        hours = self.end_hours(scenario)
        if self.warmup_hours >= hours:
            raise ValueError(
                f"the warm-up ({self.warmup_hours:g} h) must be shorter than the run ({hours:g} h)"
            )
        if _expected_phases(scenario, hours, self.max_cycles) > MAX_PHASES_IN_A_RUN:
            raise ValueError(
                f"the run would have more than {MAX_PHASES_IN_A_RUN:,} phases: lengthen the "
                "schedule's phases, which are in hours, or shorten the run"
            )
        counted_hours = hours - self.warmup_hours
        if self.bin_hours and MAX_TIMELINE_BINS < counted_hours / self.bin_hours < math.inf:
            raise ValueError(
                f"bin_hours={self.bin_hours:g} would give the timeline more than "
                f"{MAX_TIMELINE_BINS:,} rows"
            )
        if (calls := self.logged_calls(scenario)) > MAX_LOGGED_CALLS:
            raise ValueError(
                f"the log would hold about {calls:,.0f} calls, but its limit is "
                f"{MAX_LOGGED_CALLS:,}: shorten the run or lengthen the warm-up"
            )

    def logged_calls(self, scenario: Scenario) -> int:
        """Return about how many calls the log will hold."""
        if not self.log_calls:
            return 0
        calls = _expected_calls(scenario, self.end_hours(scenario) - self.warmup_hours)
        return round(min(calls, self.max_cycles or math.inf))


def check_hours(name: str, hours: object, may_be_zero: bool = False) -> None:
    """Refuse anything but a sane number of hours."""
    lowest = 0 if may_be_zero else 1e-9
    if not is_within(hours, Real, lowest, MAX_HOURS):
        bound = "0 or more" if may_be_zero else "above 0"
        raise ValueError(f"{name} must be a number {bound}, up to {MAX_HOURS:g}, not {hours!r}")


def is_within(value: Any, kind: type, lowest: float, highest: float) -> bool:
    """Whether a value is a number of this kind, not a bool, and within these bounds."""
    is_number = isinstance(value, kind) and not isinstance(value, bool)
    return is_number and bool(lowest <= value <= highest)


def _expected_phases(scenario: Scenario, hours: float, max_steps: int | None) -> float:
    phases = scenario.schedule.phases
    if not (scenario.schedule.repeat and len(phases) > 1):
        return len(phases)
    if max_steps and (calls_an_hour := _expected_calls(scenario, 1)):
        hours = min(hours, max_steps / calls_an_hour)
    return hours * len(phases) / sum(phase.hours for phase in phases) if hours < math.inf else 0


def _expected_calls(scenario: Scenario, hours: float) -> float:
    """Return about how many calls arrive in so many hours."""
    traffic = scenario.traffic
    if traffic.trace is not None:
        return len(traffic.trace.time_s)
    load_erlangs = mean_load_erlangs(scenario)
    return load_erlangs and load_erlangs * hours * HOUR_S / traffic.mean_holding_s
