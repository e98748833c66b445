"""The rows, models and page that the package ships."""

from pathlib import Path

import pandas as pd
import pytest

from cellular_dsa_baselines.leaderboard.entrants import MODELS, shipped_entrants
from cellular_dsa_baselines.leaderboard.protocol import SEEDS, TRACKS, track_of
from cellular_dsa_baselines.leaderboard.publishing import publish
from cellular_dsa_baselines.leaderboard.store import read_rows
from cellular_dsa_baselines.leaderboard.tuning import TUNING_SEEDS, tuned_wolf
from cellular_dsa_baselines.lookup import load_agent
from cellular_dsa_baselines.training import load_model, read_card
from cellular_dsa_baselines.training.link_aware import FIRST_TRAFFIC_SEED
from cellular_dsa_env import simulate
from cellular_dsa_env.agent import NEEDS
from cellular_dsa_env.envs.sb3 import FIRST_TRAINING_SEED

DOCS = Path(__file__).parents[2] / "docs"
STORED = read_rows()
ROWS = {(row.scenario, row.name): row for row in STORED.current}
SCORED = sorted({scenario for scenario, _ in ROWS})


def test_the_page_in_the_docs_is_that_of_the_shipped_rows(tmp_path):
    publish(STORED, page := tmp_path / "leaderboard.md")
    assert page.read_text("utf-8") == (DOCS / page.name).read_text("utf-8")
    tables = (pd.read_csv(folder / "leaderboard.csv") for folder in (tmp_path, DOCS))
    pd.testing.assert_frame_equal(*tables, rtol=2e-3)


def test_every_shipped_agent_has_its_row_and_every_row_its_agent():
    assert set(ROWS) == {(each, name) for each in SCORED for name in shipped_entrants(each)}
    assert STORED.earlier == []


def test_the_scoring_seeds_lie_between_typed_seeds_and_training_seeds():
    assert max(*TUNING_SEEDS, 2**31) < min(SEEDS)
    assert max(SEEDS) < min(FIRST_TRAFFIC_SEED, FIRST_TRAINING_SEED)


def test_the_page_lists_every_need_under_its_track():
    page = (DOCS / "leaderboard.md").read_text("utf-8").partition("## Tracks")[2]
    rows = {track: page.partition(f"| {track} |")[2].partition("\n")[0] for track in TRACKS}
    assert [need for need in NEEDS if f"`{need}`" not in rows[track_of([need])]] == []


@pytest.mark.parametrize(
    ("needs", "track"),
    [
        ("", "local"),
        ("site_plan station_id incumbents", "local"),
        ("sensing incumbents", "sensing"),
        ("icic_flags", "neighbours"),
        ("topology sensing", "neighbours"),
        ("drops_caused", "global"),
        ("shared_memory station_id", "global"),
        ("telepathy", "global"),
    ],
)
def test_the_need_that_knows_most_sets_the_track(needs, track):
    assert track_of(needs.split()) == track


def assert_repeats(row, agent):
    hours, stored = row.protocol.hours, row.scores[0][0].at_preset
    result = simulate(row.scenario, agent, hours=hours, warmup_hours=hours / 2, seed=SEEDS[0])
    assert result.offered == pytest.approx(stored.offered, rel=0.05 if stored.files else 0)
    # Another processor may round a loss differently, and a learner then takes another path.
    assert result.blocking == pytest.approx(stored.blocking, rel=0.1, abs=1e-4)
    assert result.dropping == pytest.approx(stored.dropping, rel=0.2)


@pytest.mark.parametrize(
    "key",
    [
        *((scenario, "wolf") for scenario in SCORED),
        *(key for key, row in ROWS.items() if key[0] == "grid9-dynamic" and not row.training),
    ],
    ids="/".join,
)
def test_a_shipped_row_is_what_its_agent_does_today(key):
    assert_repeats(ROWS[key], load_agent(ROWS[key].agent))


def test_the_tuning_chooses_the_stated_rates_and_they_serve_more():
    tuned, untuned = (ROWS["grid9", name] for name in ("wolf-tuned", "wolf"))
    assert tuned_wolf("grid9", workers=1) == tuned.agent
    for better, worse in zip(tuned.scores[0], untuned.scores[0], strict=True):
        assert better.usable_load > worse.usable_load


@pytest.mark.parametrize("scenario", sorted(MODELS.iterdir()), ids=lambda folder: folder.name)
def test_deep_rows_have_three_equal_copies_and_other_layouts(scenario):
    for folder in scenario.iterdir():
        row, copies = ROWS[scenario.name, folder.name], sorted(folder.iterdir())
        cards = [read_card(copy) for copy in copies]
        assert [card.settings.seed for card in cards] == [0, 1, 2]
        assert len({card.command.replace(f"--seed {n}", "") for n, card in enumerate(cards)}) == 1
        assert all(card.finished and card.layout_seed is None for card in cards)
        assert (row.agent, len(row.scores), row.in_sample) == (cards[0].command, 3, False)
        assert {load_model(copy).name for copy in copies} == {row.name}
        assert {path.name for path in folder.glob("*/*")} == {"model.json", "weights.npz"}


def test_a_deep_row_is_what_its_model_does_today():
    folder = min(MODELS.glob("grid9/*/"))
    assert_repeats(ROWS["grid9", folder.name], load_model(folder / "seed0"))
