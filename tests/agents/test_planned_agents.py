"""Fixed reuse and guard channels."""

import numpy as np
import pytest

from cellular_dsa_agents import FixedReuse, GuardChannel, RandomChoice
from cellular_dsa_env import load_scenario, simulate


def plan(scenario, groups):
    return simulate(scenario, FixedReuse(groups=groups), max_cycles=1)


@pytest.mark.parametrize("side", [2, 3])
def test_a_square_grid_gets_the_textbook_pattern(side):
    groups = [agent.group for agent in plan("grid49", side**2).agents]
    assert groups == [
        side * (row % side) + column % side for row in range(7) for column in range(7)
    ]


@pytest.mark.parametrize("groups", [3, 4, 7])
def test_hexagons_get_the_textbook_reuse_distance(groups):
    result = plan("stadium", groups)
    group, xy_m = np.array([agent.group for agent in result.agents]), result.station_xy_m
    distance_m = np.linalg.norm(xy_m[:, None] - xy_m, axis=2)
    sharing = (group[:, None] == group) & (distance_m > 0)
    assert distance_m[sharing].min() == pytest.approx(np.sqrt(groups) * 1000)


@pytest.mark.parametrize("n_channels", [1, 3, 10])
@pytest.mark.parametrize("rows", [1, 3])
def test_every_station_has_a_channel_and_every_channel_one_group(rows, n_channels):
    scenario = load_scenario("grid9", rows=rows, columns=rows, n_channels=n_channels)
    owned = np.unique([agent.owned for agent in plan(scenario, 4).agents], axis=0)
    assert owned.sum(axis=1).min() >= 1
    assert owned.sum(axis=0).tolist() == [1] * n_channels


def test_a_full_group_blocks_though_other_channels_are_free(replay):
    calls = [(start, 0, 99) for start in range(3)]
    log = replay(FixedReuse(groups=2), [[30, 0]], calls, n_channels=4).calls
    assert sorted(log["channel"][:2]) in ([0, 2], [1, 3])
    assert log["outcome"][2] == "refused"


class GuardedHalf(GuardChannel):
    """Station 1 has five channels, and station 0 so many others that it never blocks."""

    def start(self, station):
        super().start(station)
        self.owned = 1.0 * ((np.arange(station.n_channels) < 5) == station.index)


@pytest.mark.parametrize("guard_channels", [0, 1, 2])
def test_guard_channels_match_the_birth_death_formula(guard_channels):
    # Calls that start at station 0 and move are handed to station 1, and hysteresis keeps them
    # there. So its handovers are a delayed, thinned Poisson stream with exponential remainders.
    places = [[0, 0], [100, 0]]
    scenario = load_scenario(
        "grid4",
        layout={"sites": places, "users": places},
        loss_matrix_db=[[93, 94], [113, 93]],
        n_channels=40,
        load_erlangs=5,
        speed_kmh=36,
    )
    hours, agent = 4000, GuardedHalf(guard_channels=guard_channels)
    tally = simulate(scenario, agent, hours=hours).by_station
    assert (tally.blocked[0], tally.handovers[0]) == (0, 0)

    handover_erlangs = tally.handovers[1] / (60 * hours)
    occupied = np.arange(5)
    births = handover_erlangs + 2.5 * (occupied < 5 - guard_channels)
    state = np.cumprod([1, *(births / (occupied + 1))])
    state /= state.sum()
    assert handover_erlangs > 0.4
    assert tally.blocking[1] == pytest.approx(state[5 - guard_channels :].sum(), rel=0.02)
    assert tally.failed_handovers[1] / tally.handovers[1] == pytest.approx(state[5], rel=0.1)


def clustered(**settings):
    rng = np.random.default_rng(0)
    towns_m = rng.uniform(0, 12_000, (4, 2)).repeat(12, axis=0) + rng.normal(0, 500, (48, 2))
    sites = np.vstack([towns_m, rng.uniform(0, 12_000, (12, 2))])
    return load_scenario("grid49", sites=sites, user_placement="near-stations", **settings)


def test_a_plan_for_clustered_sites_beats_random_choice():
    scenario = clustered(load_erlangs=110)
    dice, planned = (
        simulate(scenario, a, hours=4).blocking for a in (RandomChoice(), FixedReuse())
    )
    assert 0.05 < dice < 0.1
    assert planned < 0.75 * dice


@pytest.mark.parametrize("link", ["uplink", "downlink"])
def test_a_plan_for_sectors_with_power_control_beats_random_choice(link):
    scenario = load_scenario("macro", link=link)
    dice, planned = (
        simulate(scenario, a, hours=3).blocking for a in (RandomChoice(), FixedReuse())
    )
    assert planned < 0.75 * dice


def test_groups_of_clustered_sites_are_balanced():
    sizes = np.bincount([agent.group for agent in plan(clustered(), 4).agents])
    assert len(sizes) == 4
    assert sizes.max() <= 1.5 * sizes.min()


def test_a_busy_station_gets_more_channels_and_a_lone_one_all():
    town = load_scenario("grid9", loss_matrix_db=[[80, 81]] * 10 + [[81, 80]])
    busy, quiet = (agent.owned.sum() for agent in plan(town, None).agents)
    assert busy > 2 * quiet > 0
    assert busy + quiet == 20
    assert plan(load_scenario("grid9", sites=[[0, 0]]), None).agents[0].owned.all()


def test_a_hotspot_on_a_grid_gets_the_channels_that_it_needs():
    planned, drawn = (simulate("stadium", a, hours=6) for a in (FixedReuse(), RandomChoice()))
    assert np.argmax([agent.owned.sum() for agent in planned.agents]) == 12
    assert planned.blocking < 0.75 * drawn.blocking


def test_the_classic_model_with_a_reuse_distance_of_3_gets_the_plan_of_7_groups():
    q, r = (axis[:, None] - axis for axis in np.divmod(np.arange(49), 7))
    cells_apart = (abs(q) + abs(r) + abs(q + r)) // 2
    loss_db = np.select([cells_apart == 0, cells_apart <= 2], [80, 80.5], np.inf)
    scenario = load_scenario("grid4", loss_matrix_db=loss_db, n_channels=70, load_erlangs=49 * 7.5)
    result = simulate(scenario, FixedReuse(), hours=5, warmup_hours=0.1)
    assert result.blocked_by_cause["low_sinr"] == 0
    assert result.blocking == pytest.approx(0.0995, abs=0.005)  # Erlang B, 7.5 E on 10 channels


def test_a_plan_adds_the_guard_channels():
    agents = simulate(
        clustered(load_erlangs=1), GuardChannel(guard_channels=3), max_cycles=1
    ).agents
    assert min(agent.owned.sum() for agent in agents) > 3


def test_the_plan_beats_random_choice_on_files():
    planned, drawn = (
        simulate("arena", each, hours=0.03) for each in (FixedReuse(), RandomChoice())
    )
    assert planned.blocking < drawn.blocking
    assert planned.retransmission < 0.8 * drawn.retransmission
