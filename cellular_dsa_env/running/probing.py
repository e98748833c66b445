"""Finding out what policies do, by asking copies of them about batches that a run has shown."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.digests import digest
from cellular_dsa_env.errors import AgentError
from cellular_dsa_env.policy import TORCH_MIN_ROWS, Batch, Policy, as_array
from cellular_dsa_env.running.isolation import isolated
from cellular_dsa_env.snapshots import Snapshot

MAX_QUESTIONS = 256
MAX_QUESTION_BYTES = 2**26
FEW_QUESTIONS = 12
RUNS_ASKED_ALONE = 64
ROUNDING = 1e-5

Answer = list[NDArray[Any]]  # what a policy returned and its memory; empty if it raised


class Question(NamedTuple):
    """A batch that a policy was given, with the policy's place in the probe's list."""

    policy: int
    batch: Batch
    min_rows: int


class Probe:
    """Watches some policies from now on, without ever calling the originals."""

    def __init__(self, policies: Sequence[Policy]) -> None:
        self.policies = list(policies)
        self._snapshot = Snapshot(self.policies)
        self._first_digests = self._digests()
        self._changed = [False, False]  # anything at all, and anything but a generator
        self.forget_questions()

    def forget_questions(self) -> None:
        """Begin a new sample of batches."""
        self._questions: list[Question] = []
        self._by_draws: dict[tuple[Policy, int], Question] = {}
        self._n_batches, self._stride = 0, 1

    @property
    def has_changed(self) -> bool:
        """Whether the policies' digest was seen to change. That alone may mean nothing."""
        return self._changed[0]

    def wants(self, policy: Policy, batch: Batch) -> bool:
        """Choose an even sample of the batches, and one for each number of draws that they took."""
        self._n_batches += 1
        return not (self._n_batches % self._stride and (policy, batch._n_draws) in self._by_draws)

    def note(self, policy: Policy, batch: Batch, min_rows: int) -> None:
        """Keep a batch, as the policy was given it."""
        question = Question(self.policies.index(policy), batch._take(slice(None)), min_rows)
        self._by_draws.setdefault((policy, batch._n_draws), question)
        self._questions.append(question)
        if self._n_batches == 1:  # a counter that wraps round may end where it began
            self._note_changes()
        n_bytes = batch.observations.nbytes + (batch.state.nbytes if policy.global_state else 0)
        if len(self._questions) > max(min(MAX_QUESTIONS, MAX_QUESTION_BYTES // n_bytes), 4):
            self._questions, self._stride = self._questions[::2], 2 * self._stride + 1

    def fresh_policies(self) -> list[Policy]:
        """Return copies of the policies as they were at first."""
        return list(self._snapshot.copy())

    def needs(self, n_stations: int) -> set[str]:
        """Return the needs that the policies have shown at so many stations, declared or not."""
        if n_stations < 2:
            return set()
        self._note_changes()
        if self._changed[1] and self.keeps_state():
            return {"shared_memory"}
        return {"global_state"} if self._reads_other_stations() else set()

    def keeps_state(self) -> bool:
        """Whether what the policies answer depends on what they were asked before."""
        self._note_changes()
        questions = self._sample(MAX_QUESTIONS if self._changed[0] else FEW_QUESTIONS // 3)
        expected = _ask(self.fresh_policies(), questions)
        others = [self.fresh_policies(), self.fresh_policies()]
        _ask(others[1], questions[-1:])  # in case the run has left a counter where it began
        others += [Snapshot(self.policies).copy()] if self._changed[0] else []
        return not all(all(map(_alike, _ask(each, questions), expected)) for each in others)

    def check_repeatable(self) -> None:
        """Refuse policies of which two fresh copies answer differently."""
        questions = self._sample(MAX_QUESTIONS)
        expected = _ask(self.fresh_policies(), questions)
        for n_extra in range(2):  # a cycle that the copies share may come round exactly once
            _ask(self.fresh_policies(), questions[:n_extra])
            if not all(map(_alike, _ask(self.fresh_policies(), questions), expected)):
                raise AgentError(
                    f"{self.policies[0].name} cannot start each run afresh: it has state that "
                    "cannot be copied, or unseeded random numbers. Keep state in batch.memory, "
                    "and draw with batch.random or batch.sample"
                )

    def mixes_runs(self) -> bool:
        """Whether a run's rows get other answers alone than among those of other runs."""
        policies = self.fresh_policies()
        questions = [*self._sample(FEW_QUESTIONS), *self._by_draws.values()]
        for question, together in zip(questions, _ask(policies, questions), strict=True):
            batch, is_timed = question.batch, bool(policies[question.policy].step_seconds)
            runs = np.unique(batch.runs)
            for run in runs[::-1][:: 1 + len(runs) * len(questions) // RUNS_ASKED_ALONE]:
                rows = np.flatnonzero(batch.runs == run)[: None if is_timed else 1]
                rows = np.resize(rows, max(len(rows), question.min_rows))
                alone = _answer(policies[question.policy], batch._take(rows))
                # So few rows may round otherwise, and in timed steps no padding prevents it.
                rounding = 0 if is_timed and len(rows) < TORCH_MIN_ROWS else ROUNDING
                if not _alike(alone, [part[rows] for part in together], rounding):
                    return True
        return False

    def _reads_other_stations(self) -> bool:
        """Whether, in timed steps, a station's scores depend on the other stations' rows."""
        if not any(each.step_seconds and not each.global_state for each in self.policies):
            return False
        questions, altered, kept = self._sample(FEW_QUESTIONS), [], []
        rng = np.random.default_rng(0)
        for question in questions:
            batch = question.batch._take(slice(None))
            own, others = np.array_split(rng.permutation(len(batch)), 2)
            for part in (batch.observations, batch.memory):
                if part is not None:
                    part[others] = part[own[0]]
            altered.append(question._replace(batch=batch))
            kept.append(own)
        answers = [_ask(self.fresh_policies(), each) for each in (questions, altered)]
        return not all(
            _alike([part[own] for part in one], [part[own] for part in other])
            for own, one, other in zip(kept, *answers, strict=True)
        )

    def _sample(self, size: int) -> list[Question]:
        return self._questions[:: -(1 + len(self._questions) // (size + 1))][::-1]

    def _digests(self) -> list[str]:
        return [digest(self.policies, with_generators) for with_generators in (True, False)]

    def _note_changes(self) -> None:
        if not self._changed[1] and digest(self.policies) != self._first_digests[0]:
            self._changed = [True, digest(self.policies, False) != self._first_digests[1]]


def _ask(policies: Sequence[Policy], questions: Sequence[Question]) -> list[Answer]:
    with isolated(0):
        return [_answer(policies[place], batch._take(slice(None))) for place, batch, _ in questions]


def _answer(policy: Policy, batch: Batch) -> Answer:
    try:
        parts = policy.act(batch), batch.memory
        answer = [np.array(as_array(part), np.float64) for part in parts if part is not None]
        return answer if all(len(part) == len(batch) for part in answer) else []
    except Exception:
        return []


def _alike(one: Answer, other: Answer, rounding: float = ROUNDING) -> bool:
    if [part.shape for part in one] != [part.shape for part in other]:
        return False
    for first, second in zip(one, other, strict=True):
        if not np.array_equal(first, second):
            scale = np.abs(first[np.isfinite(first)]).max(initial=0)
            if not np.allclose(first, second, 0, rounding * scale, equal_nan=True):
                return False
    return True
