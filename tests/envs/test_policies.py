"""A policy gives the same counts wherever it runs, and a fault ends only its own run."""

import collections
import copy
import gc
import multiprocessing
import pickle
import weakref

import numpy as np
import pytest
import torch

import cellular_dsa_env as dsa
from cellular_dsa_agents import FirstFree, Sensing, WoLFQ
from cellular_dsa_env.snapshots import pickle_by_value
from envs.views import CROWDED, SCENARIOS, counts

MOVING = SCENARIOS["moving"]
WEIGHTS = torch.randn(21, 5, generator=torch.Generator().manual_seed(0), requires_grad=True)


def first_free(batch):
    return batch.masks.argmax(axis=1)


def network(batch):
    logits = torch.from_numpy(batch.observations) @ WEIGHTS
    return logits.masked_fill(~torch.from_numpy(batch.masks), -torch.inf).argmax(dim=1)


def in_turn(batch):
    batch.memory += 1
    return batch.memory[:, 0] % 4


def least_used(batch):
    busy = batch.state.reshape(len(batch), 9, -1)[:, :, batch.layout["busy"]]
    return busy.sum(axis=1).argmin(axis=1)


def timed(batch):
    return batch.observations[:, batch.layout["recent_outcomes"]] + batch.random(4) - 0.1


POLICIES = {
    "torch": dsa.Policy(network, "sensing"),
    "random": dsa.Policy(lambda batch: batch.sample(np.zeros((len(batch), 5))), min_rows=4),
    "recurrent": dsa.Policy(in_turn, memory=2),
    "recurrent by run": dsa.Policy(in_turn, memory=2, memory_per="run"),
    "global": dsa.Policy(least_used, global_state=True),
    "timed": dsa.Policy(timed, step_seconds=20),
}


class PlainFirstFree(dsa.Agent):
    def choose(self, call, rng):
        return int(np.append(call.busy, 0).argmin())


@pytest.mark.parametrize("name", POLICIES)
def test_counts_are_the_same_alone_together_in_play_and_in_the_vector_env(name):
    policy, scenarios = POLICIES[name], [MOVING.with_changes(load_erlangs=n) for n in (20, 8, 30)]
    alone = [counts(dsa.simulate(each, policy, seed=seed)) for seed, each in enumerate(scenarios)]
    together = dsa.simulate_many(zip(scenarios, range(3), strict=True), policy)
    assert list(map(counts, together)) == alone

    arguments = {"observe": ["sensing", "topology"], "step_seconds": policy.step_seconds}
    assert counts(dsa.play(dsa.parallel_env(MOVING, **arguments), policy)) == alone[0]
    envs = dsa.VectorEnv(scenarios, 3, **arguments)
    for _ in range(2):  # a reset clears the memory
        envs.reset(seed=0)
        first = {}
        while len(first) < 3:
            for env in np.flatnonzero(envs.step(envs.act(policy))[3]):
                first.setdefault(env, counts(envs.last_results[env]))
        assert [first[env] for env in range(3)] == alone


def test_a_batch_holds_the_envs_own_rows():
    seen = []
    spy = dsa.Policy(lambda batch: seen.append(batch) or first_free(batch), "sensing")
    result = dsa.simulate(MOVING, spy, seed=2, max_cycles=50)
    env = dsa.SingleAgentEnv(MOVING, observe="sensing")
    row, info = env.reset(seed=2)
    for batch in seen:
        assert batch.observations.tolist() == [row.tolist()]
        assert batch.masks.tolist() == [info["action_mask"].tolist()]
        assert (batch.stations.tolist(), batch.runs.tolist()) == ([env.caller], [0])
        row, *_, info = env.step(info["action_mask"].argmax())
    assert len(seen) == 50
    assert (result.needs, result.agents) == (("sensing",), (spy,) * 9)


def test_each_station_has_its_own_memory():
    calls = dsa.simulate(CROWDED, POLICIES["recurrent"], log_calls=True).calls
    for _, own in calls.groupby("station"):
        assert own["channel"].tolist() == [(turn + 1) % 4 for turn in range(len(own))]


def test_results_record_what_a_policy_could_know():
    assert dsa.simulate(CROWDED, POLICIES["global"]).needs == ("global_state",)
    assert dsa.simulate(CROWDED, POLICIES["recurrent by run"]).needs == ("shared_memory",)
    with pytest.raises(dsa.AgentError, match="global_state=True"):
        dsa.simulate(CROWDED, dsa.Policy(least_used))


def test_sampling_follows_the_softmax_and_the_mask():
    logits = np.log([1, 3, 1e-30, 1e-30, 4])
    policy = dsa.Policy(lambda batch: batch.sample([logits] * len(batch)))
    result = dsa.simulate(CROWDED, policy, hours=300, seed=0, max_cycles=3000, log_calls=True)
    assert result.blocked_by_cause["busy"] == 0
    quiet = CROWDED.with_changes(load_erlangs=0.01)
    channels = dsa.simulate(quiet, policy, max_cycles=2000, log_calls=True).calls["channel"]
    assert np.bincount(channels.fillna(2)) / 2000 == pytest.approx([1 / 8, 3 / 8, 1 / 2], abs=0.04)


@pytest.mark.parametrize("plain", [PlainFirstFree(), FirstFree()])
def test_policies_and_agents_share_a_network(plain):
    narrow, wide = dsa.Policy(first_free, name="narrow"), dsa.Policy(first_free, "would_drop")
    agents = [narrow, WoLFQ(), plain, wide, Sensing(), narrow, plain, wide, WoLFQ()]
    compiled = [FirstFree() if each in (narrow, wide, plain) else each for each in agents]
    expected = [counts(dsa.simulate(MOVING, compiled, seed=seed)) for seed in range(2)]
    results = dsa.simulate_many([(MOVING, 0), (MOVING, 1)], agents)
    assert list(map(counts, results)) == expected
    assert results[0].stations["agent"].tolist()[:2] == ["narrow", "wolf"]
    env = dsa.parallel_env(MOVING, observe=("sensing", "would_drop"))
    assert counts(dsa.play(env, agents)) == expected[0]


def test_a_timed_policy_shares_a_network_with_compiled_agents():
    same = dsa.Policy(lambda batch: np.ones(batch.masks.shape), step_seconds=45)
    expected = dsa.simulate(MOVING, [FirstFree(), WoLFQ(), FirstFree()] * 3)
    assert counts(dsa.simulate(MOVING, [same, WoLFQ(), same.with_parameters()] * 3)) == counts(
        expected
    )
    with pytest.raises(dsa.AgentError, match="only with compiled agents"):
        dsa.simulate(MOVING, [same, WoLFQ(), PlainFirstFree()] * 3)


def test_the_policy_is_called_once_for_many_and_finished_runs_leave():
    seen, done = [], []
    spy = dsa.Policy(lambda batch: seen.append(batch.runs.tolist()) or first_free(batch))
    runs = [(CROWDED, 0, {"max_cycles": 3}), ("grid4", 0), (CROWDED, 1), ("grid99", 0)]
    results = dsa.simulate_many(runs, spy, max_cycles=2, on_done=lambda run, _: done.append(run))
    assert seen == [[0, 2], [0, 2], [0], [1], [1]]
    assert done == [3, 2, 0, 1]
    assert [result.offered for result in results[:3]] == [3, 2, 2]
    assert isinstance(results[3], dsa.ScenarioError)


@pytest.mark.parametrize(
    "draw",
    [lambda size: torch.randint(4, (size,)), lambda size: np.random.randint(4, size=size)],  # noqa: NPY002
)
def test_global_generators_give_each_run_its_own_counts(draw):
    policy = dsa.Policy(lambda batch: draw(len(batch)))
    alone = [counts(dsa.simulate(CROWDED, policy, seed=seed)) for seed in range(3)]
    assert list(map(counts, dsa.simulate_many([(CROWDED, n) for n in range(3)], policy))) == alone


def test_copies_of_a_policy_leave_its_archive_and_its_pipe_open(tmp_path):
    np.savez(tmp_path / "weights.npz", weights=np.arange(5.0)[::-1])
    receiver, sender = multiprocessing.Pipe(duplex=False)
    with np.load(tmp_path / "weights.npz") as archive, receiver, sender:

        def act(batch):
            sender.send(archive["weights"])
            return np.where(batch.masks, receiver.recv(), -1).argmax(axis=1)

        runs = [(CROWDED, 0), (CROWDED, 1)]
        results = dsa.simulate_many(runs, dsa.Policy(act), max_cycles=30)
        expected = dsa.simulate_many(runs, dsa.Policy(first_free), max_cycles=30)
        assert list(map(counts, results)) == list(map(counts, expected))


class Wrapper:
    def __init__(self, inner):
        self.inner = inner

    def __getattr__(self, name):
        return getattr(self.inner, name)


class WrapperWithSlots:
    __slots__ = ("inner",)
    __init__, __getattr__ = Wrapper.__init__, Wrapper.__getattr__


@pytest.mark.parametrize("wrap", [Wrapper, WrapperWithSlots])
def test_a_model_behind_a_wrapper_starts_each_run_afresh(wrap):
    def policy():
        model = wrap(collections.deque(range(4)))
        return dsa.Policy(lambda batch: [model.rotate() or model.inner[0] for _ in batch.runs])

    alone = [dsa.simulate(CROWDED, policy(), seed=seed, max_cycles=30) for seed in range(2)]
    together = dsa.simulate_many([(CROWDED, 0), (CROWDED, 1)], policy(), max_cycles=30)
    assert list(map(counts, together)) == list(map(counts, alone))
    assert together[0].needs == ("shared_memory",)
    assert pickle.loads(pickle_by_value(wrap([7]))).inner == [7]


def test_torch_is_never_given_so_few_rows_that_it_rounds_otherwise():
    sizes = []
    policy = dsa.Policy(lambda batch: sizes.append(len(batch)) or network(batch), "sensing")
    dsa.simulate(CROWDED, policy, max_cycles=3)
    assert sizes == [1, 8, 8]


def fail(batch):
    raise RuntimeError("out of ideas")


FAULTS = {
    "chose NaN at station": lambda batch: np.where(batch.runs == 2, np.nan, first_free(batch)),
    "chose 5 at station": lambda batch: np.where(batch.runs == 2, 5, first_free(batch)),
    "chose -1 at station": lambda batch: np.where(batch.runs == 2, -1, first_free(batch)),
    "chose 0.5 at station": lambda batch: np.where(batch.runs == 2, 0.5, first_free(batch)),
    "in the shape (1,), not (1, 5)": lambda b: b.masks * 1.0 if 2 in b.runs else first_free(b),
    "as numbers, not None": lambda batch: None if 2 in batch.runs else first_free(batch),
    "out of ideas": lambda batch: (fail if 2 in batch.runs else first_free)(batch),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_gets_one_clear_error_and_the_other_runs_go_on(message):
    results = dsa.simulate_many([(CROWDED, seed) for seed in range(5)], dsa.Policy(FAULTS[message]))
    assert message in str(results.pop(2))
    expected = [dsa.simulate(CROWDED, FirstFree(), seed=seed) for seed in (0, 1, 3, 4)]
    assert list(map(counts, results)) == list(map(counts, expected))


def test_a_score_of_nan_ends_only_its_own_run():
    def act(batch):
        return np.where((batch.runs == 1) & (batch.stations == 4), np.nan, 1)[:, None] * np.ones(4)

    good, bad = dsa.simulate_many([(CROWDED, 0)] * 2, dsa.Policy(act, name="mine", step_seconds=60))
    assert str(bad) == "mine gave station 4 a score that is NaN"
    assert counts(good) == counts(dsa.simulate(CROWDED, FirstFree()))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"act": "model.zip"}, "a function of a batch"),
        ({"observe": "sensign"}, "did you mean 'sensing'"),
        ({"memory": 1.5}, "a length or a shape"),
        ({"memory_per": "cell"}, "'station' or"),
        ({"step_seconds": -1}, "step_seconds must be"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        dsa.Policy(**{"act": first_free} | arguments)


def test_a_misspelt_option_is_refused_before_any_run():
    with pytest.raises(TypeError, match="did you mean 'hours'"):
        dsa.simulate_many([(CROWDED, 0), (CROWDED, 1, {"hourz": 1})], dsa.Policy(fail))


def test_a_policy_keeps_its_memory_while_another_acts():
    envs = dsa.VectorEnv(CROWDED)
    envs.reset(seed=0)
    for expected in 1, 2, 3:
        assert envs.act(POLICIES["recurrent"]).tolist() == [expected]
        envs.act(dsa.Policy(first_free))


def test_a_copied_env_keeps_a_policys_memory_and_a_discarded_policy_leaves_none():
    envs, policy = dsa.VectorEnv(CROWDED), POLICIES["recurrent"]
    envs.reset(seed=0)
    envs.act(policy)
    assert copy.deepcopy(envs).act(policy).tolist() == [2]
    twin, own = pickle.loads(pickle.dumps((envs, policy)))
    assert twin.act(own).tolist() == envs.act(policy).tolist() == [2]
    discarded = dsa.Policy(in_turn, memory=1)
    envs.act(discarded), envs.act(policy)
    reference = weakref.ref(discarded)
    del discarded
    gc.collect()
    assert reference() is None


def test_a_timed_batch_has_a_row_for_each_station_and_tiny_scores_keep_their_order():
    sizes = set()

    def act(batch):
        sizes.add(len(batch))
        return torch.tensor([[1e-60, 1e-61, 1e-62, 1e-63]] * len(batch), dtype=torch.float64)

    small = CROWDED.with_changes(rows=2)
    result = dsa.simulate(small, dsa.Policy(act, step_seconds=60))
    assert (sizes, counts(result)) == ({6}, counts(dsa.simulate(small, FirstFree())))


def test_a_rows_draws_are_uniform_and_new_for_each_decision_place_and_draw():
    draws = []

    def act(batch):
        draws.append([*batch.random(2)[0], batch.random()[0]])
        return first_free(batch)

    dsa.simulate(CROWDED, dsa.Policy(act), max_cycles=2000)
    assert len(np.unique(draws)) == 6000
    assert np.histogram(draws, 4, (0, 1))[0] == pytest.approx([1500] * 4, abs=120)
    assert np.corrcoef(np.c_[draws[1:], draws[:-1]].T) == pytest.approx(np.eye(6), abs=0.08)


def test_an_env_that_does_not_suit_the_policy_is_refused():
    for name, message in ("torch", "observe=..sensing"), ("timed", "step_seconds=20"):
        with pytest.raises(dsa.AgentError, match=message):
            dsa.play(dsa.parallel_env(CROWDED), POLICIES[name])
