"""`cellular-dsa run`, `list` and `show`."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import cellular_dsa_env as dsa
from cellular_dsa_agents import AGENTS, QCAC

COMMAND = Path(sys.executable).with_name("cellular-dsa")
OWN_AGENTS = """
import cellular_dsa_env as dsa

class Chatty(dsa.Agent):
    channel = 0
    floor = -float("inf")
    def choose(self, call, rng):
        print("choosing")
        return self.channel

class Broken(dsa.Agent):
    def choose(self, call, rng):
        return int("three")

class Reckless(dsa.CompiledAgent):
    def choose(self, call, rng):
        return int(call.busy[999])

class Announcing(dsa.CompiledAgent):
    calls = 0
    def choose(self, call, rng):
        self.calls += 1
        if self.calls == 1000:
            print("under way")
        return 0
"""


@pytest.fixture
def cli(command, monkeypatch, tmp_path):
    (tmp_path / "own_agents.py").write_text(OWN_AGENTS)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield command
    sys.modules.pop("own_agents", None)


def test_json_is_the_result_of_simulate(cli):
    code, out, _ = cli(
        "run grid9 --agent qcac,gain=3 --load 20 --hours 9 --warmup-hours 4 --seed 2 "
        "--set n_channels=10 --json"
    )
    scenario = dsa.load_scenario("grid9", load_erlangs=20, n_channels=10)
    expected = dsa.simulate(scenario, QCAC(gain=3), hours=9, warmup_hours=4, seed=2)
    assert code == 0
    assert json.loads(out) == expected.to_dict() | {"parameters": QCAC(gain=3).parameters}


def test_the_table_has_the_counts_and_what_the_agent_saw(cli):
    expected = dsa.simulate("hex-city", AGENTS["sensing"](), hours=1, warmup_hours=0.5)
    _, out, _ = cli("run hex-city --agent sensing --hours 1 --set name=[red]mine")
    for text in f"{expected.offered:,}", f"{expected.blocking:.2%}", "handovers", "saw: sensing":
        assert text in out
    assert "[red]mine" in out


@pytest.mark.parametrize(
    ("options", "window"), [("--load 13", (48, 24)), ("--set episode_hours=2", (2, 1))]
)
def test_a_run_is_scored_over_the_scenarios_window(cli, options, window):
    result = json.loads(cli(f"run grid4 --agent wolf {options} --json")[1])
    assert (result["hours"], result["warmup_hours"]) == window


@pytest.mark.parametrize(
    ("line", "start"),
    [("--version", "cellular-dsa 0."), ("-h", "Usage"), ("leaderboard add -h", "Usage")],
)
def test_the_version_and_help_are_printed(cli, line, start):
    code, out, _ = cli(line)
    assert (code, out[: len(start)]) == (0, start)


def test_a_model_with_a_shipped_name_is_suggested_as_a_folder(cli):
    out = cli("train grid4 --algo link-aware --steps 400 --out sensing")[1]
    suggested = out.partition("Run it with: cellular-dsa ")[2]
    assert json.loads(cli(f"{suggested} --hours 1 --json")[1])["agents"] == ["link-aware"]


def test_no_calls_give_null_and_not_nan(cli):
    assert json.loads(cli("run grid4 --agent wolf --load 0 --json")[1])["blocking"] is None


@pytest.mark.parametrize("name", ["own_agents:Chatty", "own_agents.py:Chatty"])
def test_a_users_agent_runs_and_its_prints_stay_out_of_the_json(cli, name):
    _, out, err = cli(f"run grid4 --agent {name},channel=36 --hours 0.1 --warmup-hours 0 --json")
    result = json.loads(out, parse_constant=pytest.fail)
    assert result["blocked_by_cause"]["refused"] == result["offered"] == err.count("choosing") > 0


def test_a_fault_in_a_users_agent_keeps_its_traceback(cli):
    with pytest.raises(ValueError, match="three"):
        cli("run grid4 --agent own_agents:Broken")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("run grid48 --agent wolf", "no preset or scenario file 'grid48'"),
        ("run grid4 --agent wolff", "did you mean 'wolf'"),
        ("run grid4 --agent link-aware", "cellular-dsa train"),
        ("run grid4 --agent wolf,rate=1", "no parameter 'rate'"),
        ("run grid4 --agent nowhere:Agent", "cannot import nowhere"),
        ("run grid4 --agent own_agents:Chaty", "did you mean 'Chatty'"),
        ("run grid4 --agent own_agents:dsa", "not a subclass"),
        ("run grid4 --agent own_agents:Reckless", "is out of bounds"),
        ("run grid4 --agent wolf --load -1", "load_erlangs"),
        ("run grid4 --agent wolf --load nan", "load_erlangs"),
        ("run grid4 --agent wolf --load 1 --set load_erlangs=2", "given twice"),
        ("train grid4 --out m --steps 1 --sb3 gamma=0.1 --sb3 gamma=0.2", "gamma is given twice"),
        ("run grid4 --agent wolf --hours 1 --warmup-hours 2", "warm-up"),
        ("run grid4 --agent wolf --agent qcac", "--agent is given twice"),
        ("run grid4 --agent wolf --load 1 --load=2", "--load is given twice"),
        ("compare grid4 --agent wolf --seeds 1 --seeds 2", "--seeds is given twice"),
        ("leaderboard add wolf --name a --name b", "--name is given twice"),
        ("train grid4 --out m --station-id --no-station-id", "--station-id is given twice"),
        ("run grid4 --agent wolf --hours 1 --set episode_hours=2", "given twice"),
        ("run grid4 --agent wolf --set chanels=3", "n_channels"),
        ("show grid4 --map no/folder.png", "no/folder.png"),
    ],
)
def test_bad_input_gets_one_line_with_its_cause(cli, line, cause):
    code, out, err = cli(line)
    assert (code, out, err.count("\n")) == (1, "", 1)
    assert cause in err


def test_a_site_list_is_not_taken_for_a_scenario(cli):
    Path("sites.csv").write_text("x_m,y_m\n0,0\n")
    assert "name it in a TOML scenario" in cli("run sites.csv --agent wolf")[2]


def test_list_names_every_preset_and_agent(cli):
    words = cli("list")[1].split()
    settings = {f"{k}={v}" for agent in AGENTS.values() for k, v in agent().parameters.items()}
    assert {*dsa.PRESETS, *AGENTS} <= set(words)
    assert {each for each in settings if " " not in each} <= {word.rstrip(",") for word in words}


def test_run_writes_the_station_table(cli, tmp_path):
    (tmp_path / "masts.csv").write_text("name,lat,lon\nHill,51.5,-0.1\nDale,51.51,-0.12\n")
    line = "run grid4 --agent wolf --hours 1 --stations"
    assert "needs a site list" in cli(f"{line} out.geojson")[2]
    for suffix in ("csv", "geojson"):
        assert cli(f"{line} out.{suffix} --set sites=masts.csv")[0] == 0
        assert all(text in (tmp_path / f"out.{suffix}").read_text() for text in ("Dale", "51.51"))


def test_no_output_replaces_an_input(cli, tmp_path):
    text = "name,x_m,y_m\nHill,0,0\nDale,900,0\n"
    (tmp_path / "sites.csv").write_text(text)
    (tmp_path / "map.png").hardlink_to(tmp_path / "sites.csv")
    study = "compare grid4 --agent random --hours 1 --seeds 1 --workers 1 --out study"
    cli(f"{study} --set sites=sites.csv")
    (tmp_path / "study/summary.csv").write_text(text)
    for line in (
        "run grid4 --agent wolf --set sites=sites.csv --stations study/../sites.csv",
        "show grid4 --set sites=sites.csv --map map.png",
        f"{study} --set sites=study/summary.csv",
    ):
        assert "is an input of this command" in cli(line)[2]
    names = "sites.csv", "map.png", "study/summary.csv"
    assert {(tmp_path / name).read_text() for name in names} == {text}


def test_show_prints_a_file_that_loads_and_draws_a_map(cli, tmp_path):
    (tmp_path / "shown.toml").write_text(cli("show stadium --set rows=6")[1])
    assert dsa.load_scenario("shown.toml") == dsa.load_scenario("stadium", rows=6)
    assert cli("show grid9 --map map.png --coverage snr.pdf")[1].startswith("grid9 has 9 stations")
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "snr.pdf").read_bytes().startswith(b"%PDF")
    cli("show grid9 --loss loss.svg --sinr sinr.svg")
    assert "Coupling loss" in (tmp_path / "loss.svg").read_text()
    assert "Wideband SINR" in (tmp_path / "sinr.svg").read_text()


def test_ctrl_c_stops_a_run_that_would_take_days(cli):
    arguments = ["run", "grid49", "--agent", "own_agents:Announcing", "--hours", "1e9"]
    with subprocess.Popen([COMMAND, *arguments], stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr.readline() == "under way\n"
            time.sleep(0.3)  # until the compiled `print` has returned
            process.send_signal(signal.SIGINT)
            assert "Traceback" not in process.communicate(timeout=60)[1]
            assert process.returncode == 130
        finally:
            process.kill()


def test_a_name_that_the_terminal_cannot_show_does_not_cost_the_result():
    arguments = ["run", "grid4", "--agent", "random", "--hours", "1", "--set", "name=Zürich"]
    narrow = os.environ | {"PYTHONIOENCODING": "ascii"}
    run = subprocess.run([COMMAND, *arguments], env=narrow, capture_output=True, check=True)
    assert rb"Z\xfcrich" in run.stdout
