"""What runs in a worker, on this machine or on a cluster."""

import functools
import os
import signal
import threading
import time
from typing import Any

from cellular_dsa_agents import RandomChoice
from cellular_dsa_baselines.studies.fingerprint import SIMULATOR_DIGEST
from cellular_dsa_baselines.studies.pickling import unpack
from cellular_dsa_baselines.studies.runs import Failure, Record, Run, perform
from cellular_dsa_env import simulate

# Unpacking a class anew would have numba compile it anew, so the last agents are kept.
_unpack_agents = functools.lru_cache(maxsize=1)(unpack)
_study: dict[str, tuple[list[Any], list[Any]]] = {}
_one_at_a_time = threading.Lock()  # a run holds the GIL, so a second thread would gain nothing


def work(run: Run, key: str, parcels: tuple[bytes, bytes] | None) -> Record | Failure | None:
    """Do a run. None asks for it again with the study's scenarios and agents, which are large."""
    with _one_at_a_time:
        if key not in _study:
            if parcels is None:
                return None
            _study.clear()
            try:
                _study[key] = unpack(parcels[0]), _unpack_agents(parcels[1])
            except Exception as error:
                return Failure.of(error)
        return perform(run, *_study[key])


def warm_up() -> str:
    """Compile the engine into the disk cache, and say which simulator this worker has."""
    with _one_at_a_time:
        simulate("grid4", RandomChoice(), max_cycles=1)
    return SIMULATOR_DIGEST


def serve(parent_id: int) -> None:
    """Leave Ctrl-C to the parent process, and do not outlive it if it is killed."""

    def watch() -> None:
        while os.getppid() == parent_id:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
