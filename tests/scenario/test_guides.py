from pathlib import Path

import pytest

from cellular_dsa_env import Scenario

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("name", ["sites.csv", "town.toml"])
def test_the_guide_shows_the_examples_files(name):
    text = (ROOT / "examples/own_network" / name).read_text("utf-8")
    assert f'title="{name}"\n{text}```' in (ROOT / "docs/own-network.md").read_text("utf-8")


def test_the_reference_page_lists_every_setting():
    page = (ROOT / "docs/scenarios.md").read_text("utf-8")
    first_cells = "".join(line.split("|")[1] for line in page.splitlines() if line.startswith("|"))
    keys = []
    for name, value in Scenario():
        keys += getattr(type(value), "model_fields", [name])
    assert [key for key in keys if f"`{key}`" not in first_cells] == []
