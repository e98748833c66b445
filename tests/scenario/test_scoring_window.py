import pytest

import cellular_dsa_env as dsa
from cellular_dsa_env.scenario.model import _as_toml, _is_hashed
from cellular_dsa_env.settings import Outage

FIRST_RELEASE = [
    ("grid4", {}, "4cbc9221c3fe1422"),
    ("grid9", {}, "b5993379c54da7bd"),
    ("grid9-dynamic", {}, "22a7224548864ef0"),
    ("grid49", {}, "395783954c344edc"),
    ("hex-city", {}, "77e32e6944eb968d"),
    ("daily-cycle", {}, "6e500ad62bc146ec"),
    ("stadium", {}, "b6d5af2551aa652a"),
    ("grid9", {"episode_hours": 5}, "d411bb711df347d2"),
    (
        "grid9",
        {
            "outages": [{"start_hours": 1, "stations": [2]}],
            "holding": "gamma",
            "model": "uma",
            "speed_kmh": 3,
        },
        "8e0d4a8e4e9d0a60",
    ),
]
TRACE = [{"time_s": 10, "user": 0, "duration_s": 5}, {"time_s": 1e5, "user": 1, "duration_s": 5}]
NIGHT = [{"hours": 6, "off": [4]}, {"hours": 18}]


@pytest.mark.parametrize(("name", "changes", "fingerprint"), FIRST_RELEASE)
def test_fingerprints_are_those_of_the_first_release(name, changes, fingerprint):
    assert dsa.load_scenario(name, **changes).fingerprint()[:16] == fingerprint


def test_a_new_setting_is_hashed_only_away_from_its_default():
    class Later(Outage):
        severity: float = 1.0

    old, default, changed = (
        _as_toml(kind(start_hours=1, stations=(0,), **more), _is_hashed)
        for kind, more in ((Outage, {}), (Later, {}), (Later, {"severity": 2}))
    )
    assert old == default != changed


@pytest.mark.parametrize(
    ("name", "changes", "given", "window"),
    [
        ("grid49", {}, {}, (100, 50)),
        ("grid9", {}, {}, (200, 100)),
        ("grid9-dynamic", {}, {}, (180, 90)),
        ("hex-city", {}, {}, (48, 24)),
        ("daily-cycle", {}, {}, (96, 48)),
        ("stadium", {}, {}, (48, 24)),
        ("grid9", {"load_erlangs": 1}, {}, (2000, 1000)),
        ("grid9", {"load_erlangs": 0}, {}, (24, 12)),
        ("grid9", {"mean_holding_s": 240}, {}, (1000, 500)),
        ("grid9", {"episode_hours": 24}, {}, (24, 12)),
        ("grid9", {"episode_hours": 24, "scoring_hours": 60}, {}, (60, 30)),
        ("grid9", {}, {"hours": 10}, (10, 5)),
        ("grid9", {}, {"warmup_hours": 0}, (200, 0)),
        ("grid9", {}, {"warmup_hours": 300}, (400, 300)),
        ("grid9", {"trace": TRACE}, {}, (28, 0)),
        ("grid9", {"outages": [{"start_hours": 12, "hours": 1, "stations": [4]}]}, {}, (200, 12)),
        ("grid9", {"outages": [{"start_hours": 300, "stations": [4]}]}, {}, (312, 156)),
        ("grid9", {"outages": [{"start_hours": 0, "stations": [4]}]}, {}, (200, 100)),
        ("grid9", {"phases": NIGHT}, {}, (192, 96)),
        ("grid9", {"phases": NIGHT}, {"hours": 30}, (30, 6)),
        ("grid9", {"phases": NIGHT, "repeat": False}, {}, (200, 0)),
        ("grid9", {"phases": NIGHT[::-1], "repeat": False}, {}, (200, 18)),
    ],
)
def test_the_window(name, changes, given, window, tmp_path):
    scenario = dsa.load_scenario(name, **changes)
    (tmp_path / "shown.toml").write_text(scenario.to_toml())
    assert scenario.scoring_window(**given) == window
    assert dsa.load_scenario(tmp_path / "shown.toml").scoring_window(**given) == window


def test_a_users_own_length_outlasts_other_changes():
    own = dsa.load_scenario("grid9", episode_hours=6).with_changes(load_erlangs=2)
    assert own.scoring_window() == (6, 3)
    with pytest.raises(ValueError, match="must be shorter"):
        own.scoring_window(warmup_hours=6)
    with pytest.raises(dsa.ScenarioError, match=r"^scoring_hours: should be"):
        own.with_changes(scoring_hours="long")
