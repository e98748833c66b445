"""What runs in a worker, on this machine or on a cluster."""

import functools
import os
import signal
import threading
import time
from typing import NamedTuple

from cellular_dsa_agents import RandomChoice
from cellular_dsa_baselines.studies.pickling import unpack
from cellular_dsa_baselines.studies.runs import (
    Failure,
    Group,
    Record,
    RunSpec,
    Workload,
    difference,
)
from cellular_dsa_env import simulate
from cellular_dsa_env.running.isolation import this_thread

Probe = tuple[RunSpec, str]  # a run, and the digest of its counts


class Shipment(NamedTuple):
    """A study's packed scenarios and agents, and for agents by their place, a run to repeat."""

    scenarios: bytes
    agents: bytes
    probes: dict[int, Probe]


_study: dict[str, tuple[Workload, dict[int, Probe]]] = {}
_one_at_a_time = threading.Lock()  # a run holds the GIL, so a second thread would gain nothing


def work(group: Group, key: str, shipment: Shipment | None) -> list[Record | Failure] | None:
    """Do some runs. None asks for them again with the study's shipment, which is large."""
    with _one_at_a_time:
        this_thread.owns_generators = True
        if key not in _study:
            if shipment is None:
                return None
            _study.clear()
            try:
                workload = Workload(unpack(shipment.scenarios), unpack(shipment.agents))
            except Exception as error:
                return [Failure.of(error)] * len(group)
            _study[key] = workload, shipment.probes
        workload, probes = _study[key]
        if (probe := probes.get(group[0].agent)) and (how := _difference(key, probe)):
            failure = Failure(f"its worker differs from the study's machine: a run there {how}")
            return [failure] * len(group)
        return workload.perform(group)


@functools.lru_cache
def _difference(key: str, probe: Probe) -> str | None:
    return difference(_study[key][0].perform(probe[:1])[0], probe[1])


def warm_up() -> None:
    """Compile the engine into the disk cache."""
    with _one_at_a_time:
        simulate("grid4", RandomChoice(), max_cycles=1)


def serve(parent_id: int) -> None:
    """Leave Ctrl-C to the parent process, and do not outlive it if it is killed."""

    def watch() -> None:
        while os.getppid() == parent_id:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
