"""A worker does not outlive its parent, even in an endless compiled loop."""

import os
import signal
import subprocess
import sys

import pytest

WORKER = """
import os, cellular_dsa_env as dsa
from cellular_dsa_baselines.studies import worker
class Spins(dsa.CompiledAgent):
    def choose(self, call, rng):
        print("spinning")
        while rng.random() < 2:
            pass
        return 0
worker.serve(os.getppid())
print(os.getpid())
dsa.simulate("grid4", Spins(), hours=1)
"""
PARENT = "import subprocess, sys; subprocess.run([sys.executable, '-u', '-c', sys.argv[1]])"


@pytest.mark.skipif(sys.platform == "win32", reason="needs a parent's id to change")
def test_a_spinning_worker_ends_with_its_parent():
    with subprocess.Popen([sys.executable, "-c", PARENT, WORKER], stdout=subprocess.PIPE) as parent:
        worker_id = int(parent.stdout.readline())
        assert parent.stdout.readline() == b"spinning\n"
        parent.kill()
        try:
            parent.communicate(timeout=20)  # the worker holds the pipe for as long as it lives
        except subprocess.TimeoutExpired:
            os.kill(worker_id, signal.SIGKILL)
            raise
