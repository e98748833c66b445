import os
import sys

import numpy as np
import pandas as pd
import pytest

from cellular_dsa_baselines import ByStation, compare, usable_load
from cellular_dsa_env import Agent, Policy, load_scenario

NOTEBOOK_CELL = """
from cellular_dsa_env import Agent, load_scenario

class Table(Agent):
    def __init__(self, channels):
        self.channels = channels

    def choose(self, call, rng):
        return self.channels[rng.integers(len(self.channels))]
"""


class Fatal(Agent):
    def check_fit(self, scenario, seed):
        if seed == 1:
            os._exit(3)

    def choose(self, call, rng):
        return 0


class Homesick(Agent):
    home: int = 0

    def choose(self, call, rng):
        return 0 if os.getpid() == self.home else call.refuse


@pytest.fixture
def scheduler(tmp_path_factory):
    """A cluster on loopback, started before the agents' files can be imported."""
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=2,
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        local_directory=tmp_path_factory.mktemp("dask"),
    ) as cluster:
        yield cluster.scheduler_address


def test_results_are_equal_serially_in_parallel_and_on_a_cluster(scheduler, agent_file):
    notebook = {"__name__": "__main__"}
    exec(NOTEBOOK_CELL, notebook)
    policy = Policy(lambda batch: batch.sample(batch.masks * np.arange(21.0, 0, -1)))
    agents = [
        "qcac",
        f"{agent_file}:Cycling",
        f"{agent_file}:Careless",
        notebook["Table"](np.arange(9)),
        ByStation("wolf", {0: policy}),
        policy,
    ]
    study = {"loads": [5, 15], "sweep": {"step": [1, 3]}, "seeds": 3, "hours": 0.5}
    search = {"agents": ["wolf", policy], "seeds": 3, "hours": 2, "max_load": 16}

    sys.path.append(str(agent_file.parent))
    scenario = load_scenario("grid9", function=f"{agent_file.stem}_helpers:loss")

    serial = compare(scenario, agents, **study, workers=1)
    serial_search = usable_load("grid9", **search, workers=1)
    for where in ({"workers": 2}, {"scheduler": scheduler}):
        shared = compare(scenario, agents, **study, **where)
        for table in ("runs", "summary", "stations", "timeline"):
            pd.testing.assert_frame_equal(
                getattr(shared, table), getattr(serial, table), check_exact=True
            )
        assert usable_load("grid9", **search, **where).runs.equals(serial_search.runs)


def test_a_clusters_worker_that_gives_other_counts_is_not_used(scheduler):
    agent = Homesick(home=os.getpid())
    with pytest.warns(RuntimeWarning, match="Homesick .* its worker differs"):
        study = compare("grid4", ["wolf", agent], seeds=2, hours=0.1, scheduler=scheduler)
    assert list(study.runs["agent"]) == ["wolf", "wolf"]


def test_a_run_that_kills_its_worker_fails_alone():
    with pytest.warns(RuntimeWarning, match="Fatal with seed 1 .* its worker died"):
        study = compare("grid4", ["wolf", Fatal()], seeds=3, hours=0.1, workers=2)
    assert len(study.runs) == 5


@pytest.mark.parametrize("address", ["tpc://127.0.0.1:8786", "127.0.0.1"])
def test_a_malformed_address_is_refused(address):
    pytest.importorskip("distributed")
    with pytest.raises(ValueError, match="tcp://HOST:PORT"):
        compare("grid4", "wolf", scheduler=address)
