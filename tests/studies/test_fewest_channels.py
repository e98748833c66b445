import math

import pandas as pd
import pytest

from cellular_dsa_baselines import fewest_channels, load_study, rerun
from cellular_dsa_env import load_scenario

CELL = load_scenario("grid4", rows=1, columns=1, n_users=5, load_erlangs=9.3, noise_dbm=-300)
QUICK = {"hours": 100, "seeds": 2, "workers": 1}


@pytest.mark.parametrize("start", [1, 14, 200])
def test_it_finds_erlang_bs_number_from_any_start(start):
    study = fewest_channels(CELL.with_changes(n_channels=start), "random", **QUICK)
    assert list(study.by_seed["serviceable_channels"]) == [14, 14]  # they block 4.0%, and 13 6.3%
    assert list(study.by_seed["failing_channels"]) == [13, 13]
    assert study.summary["note"].item() == ""


def test_it_says_when_it_meets_a_limit():
    few = fewest_channels(CELL, ["random", "first-free"], max_channels=10, **QUICK)
    assert few["random"][:3] == (math.inf, 11, math.inf)
    assert math.isnan(few.ratios()["mean"].item())
    assert "not serviceable even at max" in few.to_markdown()
    many = fewest_channels(CELL, "random", min_channels=20, **QUICK)
    assert many["random"].mean == 20
    assert many.summary["note"].item() == "serviceable even at min_channels"
    with pytest.raises(ValueError, match="max_channels must be a whole number from 20"):
        fewest_channels(CELL, "random", min_channels=20, max_channels=10)


def test_it_keeps_the_incumbents_channels():
    scenario = CELL.with_changes(
        incumbents=[{"position_m": [1e7, 0], "channels": [17]}], max_harm=1
    )
    assert fewest_channels(scenario, "random", **QUICK).runs["n_channels"].min() == 18


def test_it_is_stored_resumed_and_run_again(tmp_path, command):
    line = "fewest-channels grid9 --agent wolf --agent sensing --load 20 --hours 4 --seeds 2"
    _, output, _ = command(f"{line} --workers 1 --out {tmp_path}")
    first = load_study(tmp_path)
    assert set(first.runs["load_erlangs"]) == {20}
    assert first.ratios()["mean"].item() < 1
    assert f"{first['wolf'].mean:.1f} (" in output
    assert command(f"{line} --workers 1 --out {tmp_path}")[1] == output
    pd.testing.assert_frame_equal(rerun(tmp_path, workers=1).summary, first.summary)
