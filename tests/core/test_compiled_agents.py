"""A compiled agent gives the counts of its class in Python, or is refused with the cause."""

import collections
import copy
import gc
import importlib
import pickle
import random

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cellular_dsa_env as dsa

SMALL = dsa.load_scenario("grid4", n_channels=4, load_erlangs=10, layout_seed=0)
BONUS = np.zeros(4)
PENALTY = -4.0
LIMITS = collections.namedtuple("Limits", "low high")(0.5, 2)


def run(agent, scenario=SMALL):
    return dsa.simulate(scenario, agent, max_cycles=300)


def compiled(cls):
    return type(cls.__name__, (cls, dsa.CompiledAgent), {})


def assert_alike(cls, *names, **arguments):
    plain, fast = run(cls(**arguments)), run(compiled(cls)(**arguments))
    assert fast.by_station.counts.tolist() == plain.by_station.counts.tolist()
    for one, other in zip(plain.agents, fast.agents, strict=True):
        for name in names:
            got, expected = (np.ravel(getattr(each, name)).tolist() for each in (other, one))
            assert got == pytest.approx(expected, rel=1e-4)
    return plain


LAYOUTS = {
    "row": lambda table: table[1],
    "column": lambda table: table[:, 2],
    "backwards": lambda table: table[::-1, 0],
    "diagonal": lambda table: table.reshape(-1)[::5],
    "apart": lambda table: table[3].copy(),
}


class Generated(dsa.Agent):
    def __init__(self, number, spare, dtype, layout):
        self.number, self.spare = number, spare
        self.table = np.arange(16, dtype=dtype).reshape(4, 4)
        self.values = LAYOUTS[layout](self.table)

    def choose(self, call, rng):
        self.number += 1
        self.values[int(self.number % 4)] *= 0.9
        return dsa.best_free_channel(self.table[1], call.busy, rng)


NUMBERS = [False, 2**62, -0.3, np.float32(0.1), np.int8(100), np.uint64(2**63 + 5)]


@pytest.mark.filterwarnings("ignore:overflow encountered")
@settings(max_examples=6, derandomize=True, deadline=None, database=None)
@given(
    number=st.sampled_from(NUMBERS),
    spare=st.integers(2**63, 2**80) | st.text() | st.none(),
    dtype=st.sampled_from(["float32", "float64"]),
    layout=st.sampled_from(list(LAYOUTS)),
)
def test_generated_state_ends_the_same_in_both_forms(**state):
    assert_alike(Generated, "number", "table", "values", **state)


@dsa.compiled
def fade(agent, call):
    agent.mean += 0.1 * (call.recent_outcomes[0] - agent.mean)


def test_numbers_widen_or_wrap_as_in_python():
    class Mixed(dsa.Agent):
        _step = 3

        def start(self, station):
            self.flag, self.whole, self.mean, self.ratio = False, 0, 0.0, 0.0
            self.small, self.salt = np.uint8(250), np.uint64(0x9E3779B97F4A7C15)
            self.zeros, self.total = np.zeros(2), np.array(0.0)

        def choose(self, call, rng):
            self.flag += self._step
            self.whole += LIMITS.low
            self.small += 1
            self.salt = (self.salt ^ (self.salt >> 7)) * 31 + 1
            self.ratio = 1 / self.zeros[0]
            self.total[()] += (call.recent_outcomes * 0.3)[1]
            fade(self, call)
            return int((self.salt + self.small) % call.n_channels)

    with np.errstate(all="ignore"):
        assert_alike(Mixed, "flag", "whole", "small", "salt", "ratio", "mean", "total")


def test_global_generators_give_both_forms_the_same_numbers():
    class Dice(dsa.Agent):
        def choose(self, call, rng):
            return int(2 * np.random.random()) + int(2 * random.random())  # noqa: NPY002

    assert_alike(Dice)


def test_whole_arrays_may_be_changed_in_place_and_sorted_stably():
    class Fading(dsa.Agent):
        def start(self, station):
            self.values, self.turns = np.zeros(40, np.float32), np.arange(4)

        def choose(self, call, rng):
            self.values *= 0.9
            self.values[:4] -= call.busy
            self.turns += np.argsort(self.values, kind="stable")[20:24]
            self.turns %= 4
            return self.turns[int(self.values.flat[39])]

    assert assert_alike(Fading, "values", "turns").agents[0].values.any()


def test_an_update_from_its_own_items_is_refused_where_numba_differs():
    class Spreading(dsa.Agent):
        def start(self, station):
            self.counts, self.table = np.arange(6), np.arange(9.0).reshape(3, 3)

        def choose(self, call, rng):
            self.counts[1:] += self.counts[:-1]
            self.counts[1:] = self.counts[:-1]
            self.counts %= 101
            self.table -= self.table[0] / 2
            self.table[:] = self.table.T
            self.table += self.table.T
            self.table %= 7
            return self.counts[5] % call.n_channels

    with pytest.raises(dsa.AgentError, match=r"at call 1 .* when compiled"):
        run(compiled(Spreading)())


def test_a_variable_that_only_some_paths_set_works_where_they_do():
    class Searching(dsa.Agent):
        def choose(self, call, rng):
            if call.n_channels > 99:
                return sum([each for each in range(2)])  # noqa: C416
            for channel in range(call.n_channels):
                if channel == 0 or not call.busy[channel]:
                    last = channel
            return last * sum([each * 1 for each in range(2)])

    assert_alike(Searching)


def test_a_shared_number_is_one_for_all_stations():
    class Tally(dsa.Agent):
        shared = ("n",)
        n = 0

        def choose(self, call, rng):
            self.n += 1
            return self.n % call.n_channels

    result = assert_alike(Tally, "n")
    assert [agent.n for agent in result.agents] == [300] * 4
    assert result.needs == ("shared_memory",)
    for again in (result.agents, run(compiled(Tally)()).agents):
        assert [agent.n for agent in run(again).agents] == [600] * 4


@numba.njit
def slip(values, channel):
    values[channel] += 1.0


def divides(self, call, rng):
    return 1 // self.zero


def overflows(self, call, rng):
    return self.large * 4 % 3


def cuts(self, call, rng):
    self.bytes[0] = self.large
    return 0


def slips(self, call, rng):
    slip(self.bytes, call.n_channels)
    return 0


def salts(self, call, rng):
    return self.huge % 3


def edits_the_call(self, call, rng):
    values = call.recent_outcomes
    values -= call.recent_drops
    return 0


def draws(self, call, rng):
    return rng.integers(call.n_channels)


def reads_flat(self, call, rng):
    return self.bytes.flat[self.large]


def forgets(self, call, rng):
    for channel in range(call.n_channels):
        if call.busy[channel]:
            taken = channel
    return taken


def masks(self, call, rng):
    return self.bytes[call.busy[:2] == 0].sum()


def sorts(self, call, rng):
    return np.argsort(call.busy)[0]


def draws_beta(self, call, rng):
    return int(4 * np.random.beta(2.0, 3.0))  # noqa: NPY002


def escapes(self, call, rng):
    busy = call.busy
    with numba.objmode():
        print(busy)
    return 0


@pytest.mark.parametrize(
    ("choose", "message"),
    [
        (divides, "call 1 .* by zero.*test_compiled_agents.py, line"),
        (overflows, "call 1 .* returns 0 when compiled but 1 in Python"),
        (cuts, "out of bounds for int8.*test_compiled_agents.py, line"),
        (slips, f"out of bounds.*line {slip.py_func.__code__.co_firstlineno + 2}"),
        (salts, "self.huge is not a number .* 64 bits"),
        (escapes, "objmode"),
        (reads_flat, "out of bounds.*test_compiled_agents.py, line"),
        (forgets, f"UnboundLocalError.*line {forgets.__code__.co_firstlineno + 4}"),
        (masks, "boolean index did not match.*test_compiled_agents.py, line"),
        (sorts, "when compiled but"),
        (draws_beta, "when compiled but"),
        (edits_the_call, f"read-only array.*line {edits_the_call.__code__.co_firstlineno + 2}"),
        (draws, r"rng.integers\(0, n\).*test_compiled_agents.py, line"),
    ],
)
def test_what_cannot_be_done_alike_is_refused_with_its_place(choose, message):
    state = {"zero": 0, "large": 2**62, "huge": 2**64, "bytes": np.zeros(4, np.int8)}
    with pytest.raises(dsa.AgentError, match=message):
        run(type("Faulty", (dsa.CompiledAgent,), {"choose": choose, **state})())


@pytest.mark.parametrize(
    ("choose", "message"),
    [(slips, "out of bounds"), (reads_flat, "out of bounds"), (masks, "mask has the wrong length")],
)
def test_indices_are_checked_without_the_python_form_too(choose, message):
    state = {"choose": choose, "large": 2**62, "bytes": np.zeros(4, np.int8)}
    with pytest.raises(IndexError, match=f"{message}.*test_compiled_agents.py, line"):
        run(type("Faulty", (dsa.CompiledAgent,), state, check=False)())


def test_an_array_in_an_error_outlives_the_run():
    class Complains(dsa.CompiledAgent, check=False):
        def choose(self, call, rng):
            if call.n_channels:
                raise ValueError(call.busy)
            return 0

    with pytest.raises(ValueError, match=r"0\. 0\.") as caught:
        run(Complains())
    gc.collect()
    assert caught.value.args[0].base is not None  # whose memory it is


class Viewer(dsa.CompiledAgent):
    def start(self, station):
        self.table = np.zeros((station.n_channels, 2))
        self.values = self.table[:, 0]

    def choose(self, call, rng):
        return dsa.best_free_channel(self.table[:, 0], call.busy, rng)

    def learn(self, call, channel, outcome):
        if channel != call.refuse:
            self.values[channel] += 1 if outcome == dsa.Outcome.ACCEPTED else -4


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_view_is_still_a_view_in_a_copied_env_and_in_used_agents(clone):
    def finish(env):
        while not env.step(env.action_masks().argmax())[3]:
            pass
        return env.result()

    env = dsa.SingleAgentEnv(SMALL, max_cycles=50, controlled=[0], others=Viewer())
    env.reset(seed=0)
    twin, original = finish(clone(env)), finish(env)
    assert twin.agents[1].table.tolist() == original.agents[1].table.tolist()
    used = run(clone(twin.agents[1])).agents[1]
    assert used.values.tolist() == used.table[:, 0].tolist() != twin.agents[1].values.tolist()


@numba.njit
def penalty():
    return PENALTY


def test_a_changed_constant_or_global_array_is_compiled_anew(monkeypatch):
    class Reader(dsa.CompiledAgent):
        seen = 0.0

        def choose(self, call, rng):
            self.seen = penalty() + BONUS[0]
            return 0

    monkeypatch.setitem(globals(), "BONUS", np.zeros(4))
    assert run(Reader()).agents[0].seen == -4
    monkeypatch.setitem(globals(), "PENALTY", 4.0)
    BONUS[0] = 1
    assert run(Reader()).agents[0].seen == 5


def test_the_disk_cache_follows_the_code_that_was_imported(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    (tmp_path / "elsewhere").mkdir()
    helper = tmp_path / "elsewhere" / "picker.py"
    (tmp_path / "cached_agent.py").write_text(
        "import cellular_dsa_env as dsa, elsewhere.picker\n"
        "class Cached(dsa.CompiledAgent, cache=True):\n"
        "    def choose(self, call, rng): return elsewhere.picker.pick(call.refuse)\n"
    )
    helper.write_text("def pick(refuse): return 0\n")
    agent = importlib.import_module("cached_agent").Cached()
    helper.write_text("def pick(refuse): return refuse\n")
    assert run(agent).accepted > 0
    importlib.reload(importlib.import_module("elsewhere.picker"))
    assert run(agent).accepted == 0
