"""Users' rows: scoring, ranking and keeping them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cellular_dsa_agents import WoLFQ
from cellular_dsa_baselines.leaderboard.entrants import own_entrant
from cellular_dsa_baselines.leaderboard.page import load_cell
from cellular_dsa_baselines.leaderboard.protocol import SEEDS
from cellular_dsa_baselines.leaderboard.scoring import score_own
from cellular_dsa_baselines.leaderboard.store import SHIPPED, read_rows
from cellular_dsa_baselines.leaderboard.table import ranked_table
from cellular_dsa_baselines.studies.runs import Workload
from cellular_dsa_baselines.training import train
from cellular_dsa_env import CompiledAgent

SAMPLE = Path(__file__).parent / "data" / "row-v1.json"
GRID9 = {row.name: row for row in read_rows().current if row.scenario == "grid9"}
MINE = Path("leaderboard/grid9/mine.json")
PAGE, CSV = Path("leaderboard/leaderboard.md"), Path("leaderboard/leaderboard.csv")


@pytest.fixture
def leaderboard(command, monkeypatch, tmp_path):
    """Run `cellular-dsa leaderboard` in an empty folder, and give its exit code and errors."""
    monkeypatch.chdir(tmp_path)
    return lambda line: command(f"leaderboard {line}")[::2]


def keep(source, path=MINE, **changes):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(json.loads(source.read_text()) | {"name": path.stem} | changes))


def line_of(loads, **changes):
    """The table's line for a row with these usable loads, by copy and layout."""
    wolf = GRID9["wolf"]
    scores = [
        [
            score.model_copy(update={"usable_load": load, "failing_load": load})
            for score, load in zip(wolf.scores[0], copy, strict=True)
        ]
        for copy in loads
    ]
    row = wolf.model_copy(update={"name": "mine", "scores": scores} | changes)
    table = ranked_table([wolf, GRID9["wolf-tuned"], row]).set_index("name")
    return table.loc["mine"], table


def test_one_command_scores_a_users_agent_as_the_shipped_ones_were(leaderboard):
    line = "add wolf wolf --name mine --scenario grid9-dynamic --training '=<b>|' --workers 1"
    assert leaderboard(line)[0] == 0
    table = pd.read_csv(CSV).set_index(["scenario", "name"]).loc["grid9-dynamic"]
    assert table.usable_load["mine"] == pytest.approx(table.usable_load["wolf"], rel=0.025)
    assert list(table.loc["mine", ["track", "copies", "training_saw"]]) == ["local", 2, "'=<b>|"]
    own = PAGE.read_text().split("## Your rows")[1].split("##")[0]
    assert "| `mine` |" in own
    assert "| =&#60;b&#62;\\| |" in own


def test_a_policy_gets_the_track_of_what_it_asks_for(leaderboard):
    Path("board_policy.py").write_text(
        "import cellular_dsa_env as dsa\n"
        "policy = dsa.Policy(lambda batch: batch.masks.argmax(axis=1), global_state=True)"
    )
    line = "add board_policy.py:policy --name mine --scenario grid9-dynamic --workers 1"
    assert leaderboard(line)[0] == 0
    assert "| grid9-dynamic | global | 2 | `mine` |" in PAGE.read_text()


def test_a_stopped_scoring_resumes_unless_the_agent_has_changed(tmp_path, monkeypatch):
    groups, perform = [], Workload.perform
    monkeypatch.setattr(Workload, "perform", lambda *both: groups.append(0) or perform(*both))

    def score(folder, agent, until=2.0):
        def stop(share):
            if share >= until:
                raise KeyboardInterrupt

        groups.clear()
        where = {"scenarios": ["grid9-dynamic"], "workers": 1, "progress": stop}
        return [*score_own([agent], "mine", tmp_path / folder, **where)], len(groups)

    whole, n_runs = score("whole", WoLFQ())
    for folder, agent in ("same", WoLFQ()), ("changed", WoLFQ(success_rate=0.1)):
        with pytest.raises(KeyboardInterrupt):
            score(folder, agent, until=0.6)
        n_before = len(groups)
        resumed, n_after = score(folder, WoLFQ())
        assert resumed == whole
        assert n_after == (n_runs - n_before + 1 if folder == "same" else n_runs)  # one is a check
        assert [path.name for path in (tmp_path / folder).glob("*/*")] == ["mine.json"]


def test_a_scoring_that_was_stopped_between_scenarios_goes_on(leaderboard):
    keep(SHIPPED / "grid9/wolf.json", training={"saw": "not stated"})
    written = MINE.stat().st_ino
    line = "add wolf --name mine --scenario grid9 --scenario grid9-dynamic --workers 1"
    assert "give --replace" in leaderboard(f"{line} --in-sample")[1]
    assert leaderboard(line)[0] == 0
    assert MINE.stat().st_ino == written
    assert Path("leaderboard/grid9-dynamic/mine.json").exists()
    keep(SHIPPED / "grid9/qcac.json", agent="wolf", training={"saw": "not stated"})
    assert "has another mine on grid9: give --replace" in leaderboard(line)[1]


def test_only_rows_that_no_longer_repeat_are_scored_again(leaderboard):
    line = "run --changed --row wolf --row random --scenario grid9-dynamic --workers 1"
    assert leaderboard(line.replace("--changed", "--replace"))[0] == 0
    kept, stale = (Path(f"leaderboard/grid9-dynamic/{name}.json") for name in ("wolf", "random"))
    written, right = kept.stat().st_ino, stale.read_text()
    other_counts = json.loads(right)
    other_counts["scores"][0][0]["at_usable"]["accepted"] += 1
    for row in other_counts, json.loads(right) | {"needs": ["sensing"]}:
        stale.write_text(json.dumps(row))
        assert leaderboard(line)[0] == 0
        assert (kept.stat().st_ino, stale.read_text()) == (written, right)


def test_the_best_of_a_track_may_know_less_and_shows_its_parameters(leaderboard):
    keep(SHIPPED / "grid9/all-knowing.json", needs=["sensing"], agent="mine.py:Mine,margin_db=3")
    assert leaderboard("page")[0] == 0
    [line] = [line for line in PAGE.read_text().splitlines() if line.startswith("| `grid9`, E")]
    *_, local, sensing, neighbours, _ = line.strip("| ").split(" | ")
    assert "`mine`" not in local
    assert sensing == neighbours
    assert sensing.endswith("`mine` with `margin_db=3`")


def test_there_are_no_ratios_to_a_wolf_that_serves_next_to_nothing():
    table = ranked_table(read_rows().current).set_index(["scenario", "name"])
    assert table.usable_load["shared-band", "wolf"] < 1
    assert table.loc["shared-band"].filter(like="times_wolf").isna().all(axis=None)
    assert table.times_wolf["grid9"].notna().all()


def test_an_interval_is_students_over_the_layouts():
    line, _ = line_of([range(100, 106)])
    # t x s / sqrt(6) = 2.571 x 1.871 / 2.449
    assert (line.usable_load_low, line.usable_load_high) == pytest.approx((100.537, 104.463), 1e-4)


def test_copies_that_differ_count_as_three_values_and_not_eighteen():
    line, _ = line_of([[90] * 6, [100] * 6, [110] * 6])
    # t x s / sqrt(3) = 4.303 x 10 / 1.732
    assert (line.usable_load_low, line.usable_load_high) == pytest.approx((75.16, 124.84), 1e-3)
    assert line.times_wolf_high / line.times_wolf > 1.15


def test_rows_are_ranked_only_in_their_track_and_out_of_sample():
    best = np.full((1, 6), 500.0)
    assert list(line_of(best)[1]["rank"].items()) == [("mine", 1), ("wolf-tuned", 2), ("wolf", 3)]
    assert list(line_of(best, needs=("sensing",))[1]["rank"]) == [1, 2, 1]
    assert list(line_of(best, in_sample=True)[1]["rank"].fillna(0)) == [1, 2, 0]


def test_an_in_sample_row_is_never_the_best_of_its_track(leaderboard):
    keep(SHIPPED / "grid9/all-knowing.json", needs=[], in_sample=True)
    assert leaderboard("page")[0] == 0
    summary, own = PAGE.read_text().split("## Your rows")
    assert "`mine`" not in summary
    assert "| grid9 | local | in sample | `mine` |" in own


def test_models_trained_for_the_scoring_layouts_are_in_sample(tmp_path):
    folders = [tmp_path / str(seed) for seed in SEEDS]
    for seed, folder in zip(SEEDS, folders, strict=True):
        train("grid4", folder, algo="link-aware", steps=1, seed=seed)
    entrant = own_entrant(folders[::-1], None, in_sample=False)
    assert entrant.in_sample
    assert entrant.is_by_layout
    assert [agent.weights["layout_seed"] for agent in entrant.agents] == [*SEEDS]


def test_an_agent_that_serves_no_load_is_shown_so():
    assert load_cell(line_of([[0] * 6])[0]) == "none"


def test_a_row_of_the_earlier_protocol_is_shown_whole_and_apart(leaderboard):
    keep(SAMPLE)
    assert leaderboard("page")[0] == 0
    before, earlier = PAGE.read_text().split("## Rows of another protocol")
    assert "`mine`" not in before
    assert "mine" not in set(pd.read_csv(CSV).name)
    # Loads of 100 to 105 passed and 102 to 107 failed: t x s / sqrt(6) = 2.571 x 1.871 / 2.449.
    assert "| grid9 | 100 to 200 | `mine` | 102.5 (100.5-106.5) | 13 (12-14) | 0.85 (" in earlier
    assert "| nothing | - | - | mine.py:Mine |" in earlier
    [row] = read_rows(Path("leaderboard")).earlier
    for score, stored in zip(row.scores[0], json.loads(SAMPLE.read_text())["scores"], strict=True):
        assert stored == score.at_preset.model_dump(exclude_none=True) | {
            "usable_erlangs": score.usable_load,
            "failing_erlangs": score.failing_load,
            "worst_users_blocking_at_usable": score.at_usable.worst_users_blocking,
        }


def test_run_scores_what_is_missing_and_keeps_an_earlier_row_of_that_name(leaderboard):
    line = "run --row first-free --scenario grid9-dynamic --workers 1"
    keep(SAMPLE, path := Path("leaderboard/grid9-dynamic/first-free.json"))
    earlier = path.read_bytes()
    assert leaderboard(line)[0] == 0
    written = path.stat().st_ino
    assert leaderboard(line)[0] == 0
    assert path.stat().st_ino == written
    assert json.loads(path.read_text())["format_version"] == 2
    assert [each.read_bytes() for each in path.parent.glob("*/*")] == [earlier]
    assert "| `first-free` | 102.5" in PAGE.read_text()


def test_a_row_of_other_hours_is_shown_without_a_rank(leaderboard):
    keep(SHIPPED / "grid9/wolf.json", protocol={"hours": 1, "seeds": SEEDS, "tolerance": 0.025})
    assert leaderboard("page")[0] == 0
    assert "| grid9 | 0.5 to 1 | `mine` |" in PAGE.read_text().partition("another protocol")[2]
    assert "mine" not in PAGE.with_suffix(".csv").read_text()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": 3}, "mine.json is not a leaderboard row of this version"),
        ({"scores": []}, "one score for each seed"),
        (
            {"scenario": "grid49", "protocol": {"hours": 100, "seeds": SEEDS, "tolerance": 0.025}},
            "met different traffic",
        ),
    ],
)
def test_a_row_that_is_not_comparable_is_refused(leaderboard, changes, message):
    keep(SHIPPED / "grid9/wolf.json", **changes)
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
        ("run --row wulf", "no shipped row 'wulf'"),
        ("page --results nowhere", "there is no folder"),
        ("page --page notes.json", "is not a leaderboard's page"),
        ("page --page data.md", "data.csv is not a leaderboard's table"),
        ("page --page photo.md", "photo.png is not a leaderboard's plot"),
        ("page --page new.csv", "the page is Markdown"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(leaderboard, line, message):
    keep(SHIPPED / "grid9/wolf.json")
    for name in ("notes.json", "data.csv", "photo.png"):
        shutil.copy(SAMPLE, name)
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
    with pytest.raises(ValueError, match=r"mine with seed \d+.*chose -1"):
        list(score_own([FailsWhenFull()], "mine", tmp_path, scenarios=["grid9"], workers=1))
    assert not list(tmp_path.glob("*/*.json"))
