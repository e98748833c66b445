import json
import shutil
from pathlib import Path

import pytest

from cellular_dsa_baselines.leaderboard.entrants import shipped_entrants
from cellular_dsa_baselines.leaderboard.page import render_page, usable_load_cells
from cellular_dsa_baselines.leaderboard.protocol import PROTOCOLS
from cellular_dsa_baselines.leaderboard.rows import read_rows
from cellular_dsa_baselines.leaderboard.scoring import score_own
from cellular_dsa_baselines.lookup import load_agent
from cellular_dsa_env import CompiledAgent, simulate

SAMPLE = Path(__file__).parent / "data" / "row-v1.json"
ROWS = {(row.scenario, row.name): row for row in read_rows()}
MINE = Path("leaderboard/grid9/mine.json")


@pytest.fixture
def leaderboard(command, monkeypatch, tmp_path):
    """Run `cellular-dsa leaderboard` in an empty folder, and give its exit code and errors."""
    monkeypatch.chdir(tmp_path)
    return lambda line: command(f"leaderboard {line}")[::2]


def keep_sample(**changes):
    MINE.parent.mkdir(parents=True)
    MINE.write_text(json.dumps(json.loads(SAMPLE.read_text()) | changes))


def test_the_page_in_the_docs_is_that_of_the_shipped_rows():
    page = Path(__file__).parents[2] / "docs" / "leaderboard.md"
    assert page.read_text("utf-8") == render_page(list(ROWS.values()))


def test_every_shipped_agent_has_its_row_and_every_row_its_agent():
    assert set(ROWS) == {
        (each, name) for each in PROTOCOLS for name in shipped_entrants(each, None)
    }


@pytest.mark.parametrize(
    "key",
    [
        *((scenario, "wolf") for scenario in PROTOCOLS),
        *(key for key, row in ROWS.items() if key[0] == "grid9-dynamic" and not row.training),
    ],
    ids="/".join,
)
def test_a_shipped_row_is_what_its_agent_does_today(key):
    row = ROWS[key]
    hours, score = row.protocol.hours, row.scores[0]
    result = simulate(row.scenario, load_agent(row.agent), hours=hours, warmup_hours=hours / 2)
    assert result.offered == score.offered
    # Another processor may round a loss differently, and a learner then takes another path.
    assert result.blocking == pytest.approx(score.blocking, rel=0.1, abs=1e-4)
    assert result.dropping == pytest.approx(score.dropping, rel=0.2)


def test_one_command_scores_a_users_agent_as_the_shipped_ones_were(leaderboard):
    line = "add wolf wolf --name mine --scenario grid9-dynamic --training '<b>a|b</b>' --workers 1"
    assert leaderboard(line)[0] == 0
    rows = {row.name: row for row in read_rows(Path("leaderboard")) if "dynamic" in row.scenario}
    for own, shipped in zip(rows["mine"].scores, rows["wolf"].scores, strict=True):
        assert own.usable_erlangs == pytest.approx(shipped.usable_erlangs, rel=0.1)
    page = Path("leaderboard/leaderboard.md").read_text()
    assert page.count("| `mine` |") == 3
    assert "| &#60;b&#62;a&#124;b&#60;/b&#62; |" in page


def test_run_scores_only_the_rows_that_are_missing(leaderboard):
    line = "run --row first-free --scenario grid9-dynamic --workers 1"
    path = Path("leaderboard/grid9-dynamic/first-free.json")
    assert leaderboard(line)[0] == 0
    written = path.stat().st_ino
    assert leaderboard(line)[0] == 0
    assert list(Path("leaderboard").glob("*/*")) == [path]
    assert path.stat().st_ino == written


def test_a_stored_row_of_version_1_is_ranked_with_its_interval(leaderboard):
    keep_sample()
    assert leaderboard("page")[0] == 0
    ranking = Path("leaderboard/leaderboard.md").read_text().split("## grid9\n")[1].split("\n")[5]
    # Loads of 100 to 105 passed and 102 to 107 failed: t x s / sqrt(6) = 2.571 x 1.871 / 2.449.
    assert ranking.startswith("| `mine` | 102.5 (100.5-106.5) |")


def test_an_agent_that_serves_no_load_is_shown_so():
    wolf = ROWS["grid9", "wolf"]
    scores = tuple(score.model_copy(update={"usable_erlangs": 0}) for score in wolf.scores)
    row = wolf.model_copy(update={"name": "mine", "scores": scores})
    assert usable_load_cells(row, [wolf]) == ("none", "-")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": 3}, "mine.json is not a leaderboard row of this version: format_v"),
        ({"protocol": {"hours": 1}}, "scored by another protocol"),
        ({"scores": []}, "one score for each seed"),
        ({"scenario": "grid49", "protocol": {"hours": 100}}, "met different traffic"),
    ],
)
def test_a_row_that_is_not_comparable_is_refused(leaderboard, changes, message):
    keep_sample(**changes)
    code, errors = leaderboard("page")
    assert (code, message in errors) == (1, True), errors


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("add wolf --name Wolf", "is a shipped row"),
        ("add wolf --name ../up", "a row's name is"),
        ("add wolf --name mine", "give --replace"),
        ("add wulf --name new", "there is no agent 'wulf'"),
        ("add wolf --name new --scenario grid4", "has no scenario 'grid4'"),
        ("add wolf wolf wolf wolf wolf wolf wolf --name new", "from 1 to 6 agents"),
        ("run --row wulf", "no shipped row 'wulf'"),
        ("page --results nowhere", "there is no folder"),
        ("page --page notes.json", "is not a leaderboard's page"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(leaderboard, line, message):
    keep_sample()
    shutil.copy(SAMPLE, "notes.json")
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    code, errors = leaderboard(line)
    assert (code, errors.count("\n"), message in errors) == (1, 1, True), errors
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before


class FailsWhenFull(CompiledAgent):
    def choose(self, call, rng):
        for channel in range(call.n_channels // 2):
            if not call.busy[channel]:
                return channel
        return -1


def test_an_agent_that_fails_in_some_run_gets_no_row(tmp_path):
    with pytest.raises(ValueError, match=r"mine with seed 0.*chose -1"):
        list(score_own([FailsWhenFull()], "mine", tmp_path, scenarios=["grid9"], workers=1))
    assert not list(tmp_path.rglob("*.json"))
