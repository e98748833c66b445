"""However a policy is written, a study gives it the counts of `simulate`, and its true needs."""

import collections
import functools
import itertools
import random
import threading

import numpy as np
import pytest
import torch

import cellular_dsa_env as dsa
from cellular_dsa_baselines import StudyError, compare

SMALL = dsa.load_scenario("grid9", n_channels=6, load_erlangs=20)
SHORT = {"hours": 0.25, "warmup_hours": 0}
SIZE = dsa.ObservationLayout(SMALL).size
STYLES = {}


def style(*needs, **options):
    def register(make):
        def policy():
            torch.manual_seed(0)
            return dsa.Policy(make(), **options)

        STYLES[make.__name__] = policy, needs

    return register


def best_free(batch, scores):
    return np.where(batch.masks[:, :-1], scores, -np.inf).argmax(axis=1)


def seen(batch):
    return torch.from_numpy(batch.observations)


@style()
def frozen_network():
    network = torch.nn.Sequential(torch.nn.Linear(SIZE, 7), torch.nn.Dropout()).eval()
    return lambda batch: batch.sample(network(seen(batch)))


@style()
def network_with_dropout_left_on():
    network = torch.nn.Sequential(torch.nn.Linear(SIZE, 7), torch.nn.Dropout())
    return lambda batch: batch.sample(network(seen(batch)))


@style(memory=7)
def gru_in_the_batchs_memory():
    cell = torch.nn.GRUCell(SIZE, 7)

    def act(batch):
        batch.memory = cell(seen(batch), torch.from_numpy(batch.memory))
        return batch.sample(9 * batch.memory)

    return act


@style("shared_memory")
def module_with_a_hidden_state():
    class Leaky(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("level", torch.zeros(6))

        def forward(self, batch):
            self.level = 0.9 * self.level + seen(batch)[-1, :6]
            return best_free(batch, -self.level.numpy())

    return Leaky()


@style("shared_memory")
def counter_that_wraps_round():
    turn = 0

    def act(batch):
        nonlocal turn
        turn = (turn + 1) % 2
        return np.full(len(batch), turn)

    return act


@style("shared_memory")
def counter_on_its_class():
    class Turns:
        n = 0

        def __call__(self, batch):
            Turns.n += len(batch)
            return best_free(batch, np.roll(np.arange(6), Turns.n))

    return Turns()


@style("shared_memory")
def table_in_a_default_argument():
    def act(batch, used=collections.Counter()):  # noqa: B006
        actions = best_free(batch, [-used[channel] for channel in range(6)])
        used.update(actions.tolist())
        return actions

    return act


@style("shared_memory")
def view_of_a_table_in_a_partial():
    def act(table, row, batch):
        row -= batch.observations[0, :6]
        return best_free(batch, table[1])

    table = np.zeros((2, 6))
    return functools.partial(act, table, table[1])


@style("shared_memory")
def learner_with_a_late_start():
    replay, values = [], np.zeros(6)

    def act(batch):
        replay.extend(batch.observations[:, batch.layout["recent_outcomes"]])
        if len(replay) > 200:
            values[:] = np.mean(replay[-20:], axis=0)
        return best_free(batch, values)

    return act


@style()
def own_seeded_generator():
    rng = np.random.default_rng(5)
    return lambda batch: best_free(batch, rng.random((len(batch), 6)))


@style()
def function_of_the_random_module():
    pick = random.choice
    return lambda batch: [pick(np.flatnonzero(mask)) for mask in batch.masks]


@style()
def draw_after_a_rare_draw():
    def act(batch):
        if (batch.random() < 0.01).any():
            batch.random()
        return best_free(batch, batch.random(6))

    return act


@style()
def scaling_by_the_batchs_mean():
    def act(batch):
        outcomes = batch.observations[:, batch.layout["recent_outcomes"]]
        return best_free(batch, outcomes - outcomes.mean(axis=0))

    return act


@style()
def recorder_and_cache():
    rows, ranks = [], functools.cache(lambda station: np.roll(np.arange(6), station))

    def act(batch):
        rows.extend(batch.observations)
        return best_free(batch, [ranks(int(station)) for station in batch.stations])

    return act


@style(step_seconds=30)
def timed_network():
    network = torch.nn.Linear(SIZE, 6)
    return lambda batch: network(seen(batch)).exp()


@style("global_state", step_seconds=30)
def timed_attention_over_stations():
    attention = torch.nn.MultiheadAttention(SIZE, 1, batch_first=True).eval()

    def act(batch):
        rows = seen(batch).reshape(-1, 9, SIZE)
        return attention(rows, rows, rows)[0].reshape(-1, SIZE)[:, :6].exp()

    return act


@style("global_state", step_seconds=30, memory=6)
def timed_reader_of_the_next_stations_memory():
    def act(batch):
        next_door = np.roll(batch.memory.reshape(-1, 9, 6), 1, axis=1).reshape(-1, 6)
        batch.memory = batch.observations[:, batch.layout["busy"]]
        return 2 - next_door

    return act


@pytest.mark.parametrize("name", STYLES)
def test_a_study_gives_the_counts_and_needs_of_a_fresh_policy_in_simulate(name):
    make, needs = STYLES[name]
    alone = [dsa.simulate(SMALL, make(), seed=seed, **SHORT) for seed in range(3)]
    policy = make()
    for seeds in (3, 1):
        study = compare(SMALL, policy, seeds=seeds, workers=1, **SHORT)
        assert study.runs["blocked"].tolist() == [each.blocked for each in alone[:seeds]]
        assert study.needs["Policy"] == alone[0].needs == needs


def test_workers_start_each_run_from_a_fresh_copy_too():
    names = "counter_on_its_class", "view_of_a_table_in_a_partial", "function_of_the_random_module"
    study = compare(SMALL, {name: STYLES[name][0]() for name in names}, seeds=3, workers=2, **SHORT)
    for run in study.runs.itertuples():
        fresh = STYLES[run.agent][0]()
        assert run.blocked == dsa.simulate(SMALL, fresh, seed=run.seed, **SHORT).blocked


def test_an_agent_starts_each_run_of_a_study_from_untouched_globals():
    def pooled():
        values = torch.zeros(6)

        class Pooled(dsa.Agent):
            def choose(self, call, rng):
                return dsa.best_free_channel(values.numpy(), call.busy, rng)

            def learn(self, call, channel, outcome):
                values[channel % 6] -= float(outcome == dsa.Outcome.LOW_SINR)

        return Pooled()

    study = compare(SMALL, pooled(), seeds=3, workers=1, **SHORT)
    alone = [dsa.simulate(SMALL, pooled(), seed=seed, **SHORT).blocked for seed in range(3)]
    assert (study.runs["blocked"].tolist(), study.needs["Pooled"]) == (alone, ("shared_memory",))


def from_a_python_generator():
    turns = (turn % 6 for turn in itertools.count())
    return lambda batch: [next(turns) for _ in batch.stations]


def unseeded():
    return lambda batch: np.random.default_rng().integers(6, size=len(batch))


def batch_norm_left_on():
    network = torch.nn.Sequential(torch.nn.Linear(SIZE, 7), torch.nn.BatchNorm1d(7))
    return lambda batch: batch.sample(network(seen(batch)))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (from_a_python_generator, "cannot be copied.*batch.memory"),
        (unseeded, "unseeded.*batch.random"),
        (batch_norm_left_on, r"depend on each other.*\.eval\(\)"),
    ],
)
def test_what_cannot_be_scored_is_refused_with_the_remedy(make, message):
    with pytest.raises(StudyError, match=message):
        compare(SMALL, dsa.Policy(make()), seeds=3, workers=1, **SHORT)


def test_a_model_of_sb3_stays_local_and_batched():
    from stable_baselines3 import PPO

    model, sizes, lock = PPO("MlpPolicy", dsa.SingleAgentEnv(SMALL), seed=0), [], threading.Lock()

    def act(batch):
        with lock:
            sizes.append(len(set(batch.runs)))
        return model.predict(batch.observations, deterministic=True)[0]

    class Asks(dsa.Agent):
        def choose(self, call, rng):
            return int(model.predict(np.resize(call.busy, SIZE), deterministic=True)[0])

    results = dsa.simulate_many([(SMALL, 0)] * 3, dsa.Policy(act), max_cycles=50)
    assert (sizes, results[0].needs) == ([3] * 50, ())
    assert dsa.simulate(SMALL, Asks(), max_cycles=50).needs == ()
