"""Fresh processes: what they import, and what happens when the compile cache is in trouble."""

import os
import subprocess
import sys

import numba
import pytest

import cellular_dsa_env as dsa
from cellular_dsa_agents import WoLFQ

RUN = """
import cellular_dsa_env as dsa
from cellular_dsa_agents import WoLFQ
print(dsa.simulate("grid4", WoLFQ(), hours=2).blocked)
"""
FULL_DISK = """
import resource, signal
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
"""


def start(code, **variables):
    return subprocess.Popen(
        [sys.executable, "-W", "error", "-c", code],
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def output(process, compiles=None):
    out, err = process.communicate()
    assert process.returncode == 0, err
    assert compiles in (None, "Compiling the simulator" in err)
    return out.strip()


@pytest.fixture(scope="module")
def expected():
    return str(dsa.simulate("grid4", WoLFQ(), hours=2).blocked)


def test_a_run_from_the_command_line_imports_nothing_heavy():
    code = f"import sys, cellular_dsa_baselines.cli{RUN}print(*sys.modules)"
    heavy = {"torch", "pandas", "matplotlib", "pyproj", "joblib", "dask", "pygame", "PIL"}
    assert not heavy & set(output(start(code)).split())


def test_processes_that_compile_at_once_leave_a_cache_that_works(tmp_path, expected):
    processes = [start(RUN, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2)]
    assert [output(process, compiles=True) for process in processes] == [expected] * 2
    written = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.nb?")}
    assert written
    assert output(start(RUN, NUMBA_CACHE_DIR=str(tmp_path)), compiles=False) == expected
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.nb?")} == written
    smallest = min(written, key=lambda path: path.stat().st_size)
    smallest.write_bytes(b"")
    assert output(start(RUN, NUMBA_CACHE_DIR=str(tmp_path), NUMBA_DISABLE_JIT="1")) == expected
    assert smallest.stat().st_size
    assert f"numba-{numba.__version__}" in smallest.parent.name


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file sizes")
def test_a_full_disk_only_costs_the_cache(tmp_path, expected):
    assert output(start(FULL_DISK + RUN, NUMBA_CACHE_DIR=str(tmp_path))) == expected
    assert not list(tmp_path.rglob("*.nbc"))


def test_a_missing_extra_gives_the_command_that_installs_it():
    code = """
import sys
sys.modules["stable_baselines3"] = None
try:
    import cellular_dsa_env.envs.sb3
except ModuleNotFoundError as error:
    print(error)
"""
    assert 'pip install "cellular-dsa-env[sb3]"' in output(start(code))
