"""An agent's state belongs to one station and one run, and is never lost without a word."""

import collections
import copy
import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cellular_dsa_env as dsa
from cellular_dsa_agents import AllKnowing, FixedReuse, Sensing, WoLFQ

SMALL = dsa.load_scenario("grid4", n_channels=8, load_erlangs=20, layout_seed=0)


def run(agent, scenario=SMALL):
    return dsa.simulate(scenario, agent, max_cycles=400)


def counts(agent, scenario=SMALL):
    return run(agent, scenario).by_station.counts.tolist()


class Table(dsa.Agent):
    margin = 0.0
    weights = np.zeros(8)

    def choose(self, call, rng):
        return dsa.best_free_channel(self.weights, call.busy, rng, self.margin)


def test_any_object_on_the_class_is_copied_for_each_station():
    class Remembers(dsa.Agent):
        heard = collections.deque()  # noqa: RUF012

        def choose(self, call, rng):
            self.heard.append(1)
            return 0

    result = run(Remembers())
    assert [len(agent.heard) for agent in result.agents] == result.by_station.offered.tolist()
    assert (len(Remembers.heard), result.needs) == (0, ())


def test_a_number_counted_on_the_class_is_reported_and_lasts_one_run():
    class Counts(dsa.Agent):
        n = 0

        def choose(self, call, rng):
            type(self).n += 1
            return type(self).n % 7

    assert counts(Counts()) == counts(Counts())
    assert (run(Counts()).needs, Counts.n) == (("shared_memory",), 0)


def test_stations_that_share_what_they_can_write_are_reported():
    board = np.zeros(8)

    class Declares(Table):
        shared = ("weights",)

    class Aliases(Table):
        def start(self, station):
            self.weights = board[:]

        def learn(self, call, channel, outcome):
            self.weights[0] += 1

    class Scribbles(Table):
        def learn(self, call, channel, outcome):
            board[0] += 1

    assert dsa.needs_of(Declares()) == ("shared_memory",)
    for cls in (Declares, Aliases, Scribbles):
        assert run(cls()).needs == ("shared_memory",)
    assert dsa.play(dsa.parallel_env(SMALL, max_cycles=9), Declares()).needs == ("shared_memory",)
    Declares.weights = np.broadcast_to(0.0, 8)
    assert dsa.needs_of(Declares()) == run(run(Declares()).agents).needs == ()


def test_a_sweep_keeps_what_an_agent_was_given_and_renews_what_its_constructor_derives():
    class Derives(Table):
        def __init__(self, **parameters):
            super().__init__(**parameters)
            self.twice, self.bias = 2 * self.margin, np.zeros(2)

    agent = Derives(margin=1.0)
    agent.weights, agent.bias[0] = np.arange(8.0), 7
    changed = agent.with_parameters(margin=3)
    assert (changed.twice, changed.weights[7], changed.bias[0]) == (6, 7, 7)
    trained = run(WoLFQ()).agents[0]
    assert trained.with_parameters(success_rate=0.5).q.tolist() == trained.q.tolist()


def test_a_parameter_is_checked_and_kept_however_it_is_given():
    class Forgets(Table):
        def __init__(self, **parameters):
            self.ready = True

    assert Forgets(margin=2).margin == 2
    for agent in (WoLFQ(), run(WoLFQ()).agents[0]):
        agent.success_rate = 50
        with pytest.raises(dsa.AgentError, match="success_rate should be less than or equal to 1"):
            run(agent)


def test_needs_may_be_set_on_one_agent():
    agent = Table()
    agent.needs = "sensing"
    assert run(agent).needs == ("sensing",)
    agent.needs = ("sensng",)
    with pytest.raises(dsa.AgentError, match="did you mean 'sensing'"):
        run(agent)


def test_used_agents_learn_the_facts_of_their_new_place():
    strict = SMALL.with_changes(admission_sinr_db=15)
    assert counts(run(AllKnowing()).agents, strict) == counts(AllKnowing(), strict)
    assert counts(run(FixedReuse()).agents[0]) == counts(FixedReuse())
    wary = run(Sensing()).agents[0].with_parameters(margin_db=20)
    assert counts(wary) == counts(Sensing(margin_db=20))


def test_what_was_learned_from_an_old_fact_is_refused_by_name():
    class Leans(Table):
        def start(self, station):
            self.weights = np.eye(8)[station.index].copy()

        def learn(self, call, channel, outcome):
            self.weights *= 0.99

    used = run(Leans()).agents
    assert run(used).agents[0].weights[0] < used[0].weights[0]
    with pytest.raises(dsa.AgentError, match=r"weights depends on station\.index"):
        run(used[0])


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))])
def test_views_within_collections_survive_a_copy(clone):
    agent = Table()
    agent.table = np.zeros((2, 2))
    agent.parts = {"rows": tuple(agent.table), "column": [agent.table[:, 1]]}
    twin = clone(agent)
    twin.table[1, 1] = 5
    assert (twin.parts["rows"][1][1], twin.parts["column"][0][1], agent.table[1, 1]) == (5, 5, 0)


def test_an_agent_of_length_zero_is_still_copied():
    class Replay(Table):
        def __len__(self):
            return 0

        def learn(self, call, channel, outcome):
            self.margin = -1.0

    agent = Replay()
    played = dsa.play(dsa.parallel_env(SMALL, max_cycles=400), agent)
    assert [each.margin for each in (agent, *run(agent).agents, *played.agents)] == [0] + [-1] * 8


def test_a_run_in_another_thread_leaves_the_global_generators_alone():
    states = []

    class Looks(Table):
        def start(self, station):
            states.append(random.getstate())

    with ThreadPoolExecutor(1) as pool:
        pool.submit(run, Looks()).result()
    assert states == [random.getstate()] * 4


def test_global_generators_are_seeded_for_a_run_and_restored():
    torch = pytest.importorskip("torch")

    class Dice(dsa.Agent):
        def choose(self, call, rng):
            return np.random.randint(3) + random.randrange(3) + int(3 * torch.rand(1))  # noqa: NPY002

    def states():
        numpy_state = np.random.get_state()  # noqa: NPY002
        return random.getstate(), str(numpy_state), torch.get_rng_state().tolist()

    before, first = states(), counts(Dice())
    assert states() == before
    Dice().choose(None, None)
    played = dsa.play(dsa.parallel_env(SMALL, max_cycles=400), Dice())
    assert played.by_station.counts.tolist() == first
