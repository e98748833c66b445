"""Power, neighbours, incumbents and files, through every interface."""

import numpy as np
import pytest

import cellular_dsa_env as dsa
from cellular_dsa_agents import DIAQ, FirstFree
from cellular_dsa_env.envs.sb3 import SB3VecEnv

BLOCKS = "sensing", "would_drop", "neighbours", "incumbents", "icic_flags", "clearance"
RADAR = {"position_m": [2000, 2000], "channels": [0, 1], "mean_on_s": 20, "mean_off_s": 30}
EVERYTHING = dsa.load_scenario(
    "grid4",
    n_channels=3,
    sectors=3,
    tilt_deg=3,
    link="downlink",
    p0_dbm=-80,
    power_levels_db=[0, -6],
    incumbents=[RADAR | {"power_dbm": 15}],
    vacate=True,
    offered_mbps=15,
    max_attempts=5,
    episode_hours=0.1,
    reassign=True,
    sensing_error_db=2,
    report_loss=0.2,
    message_period_s=1,
)


class Curious(dsa.Agent):
    """Its choice depends on every new block, and on what it hears of completions."""

    needs = BLOCKS
    sets_power = True

    def start(self, station):
        self.scores, self.busy = np.zeros(6), np.zeros(6)
        self.seconds = np.zeros(3)

    def choose(self, call, rng):
        for action in range(call.refuse):
            channel = action % call.n_channels
            risk = float(call.would_harm[action] + call.would_drop[action] + call.flagged[channel])
            risk += float(call.neighbour_busy[0, channel]) * float(call.neighbour_snr_db[0]) / 16
            risk -= float(call.neighbour_headroom_db[1, channel]) / 64 + call.neighbours[0] % 2
            risk += (float(call.interference_db[channel]) - float(call.clearance_db[channel])) / 512
            self.scores[action] = rng.random() - risk - self.seconds[channel] / 32
            self.busy[action] = call.busy[channel]
        return dsa.best_free_channel(self.scores, self.busy, rng, -3.0)

    def on_complete(self, channel, bits, seconds):
        self.seconds[channel] = seconds * bits / 4.2e6


class CompiledCurious(Curious, dsa.CompiledAgent):
    pass


def totals(result):
    return result.to_dict() | {"agents": None, "needs": None}


@pytest.mark.parametrize("agents", [(Curious(), CompiledCurious()), (DIAQ(),)], ids=["own", "diaq"])
def test_an_agent_does_the_same_compiled_or_not_in_simulate_and_in_play(agents):
    env = dsa.parallel_env(EVERYTHING, observe=BLOCKS)
    first, *others = [
        result
        for each in agents
        for result in (dsa.simulate(EVERYTHING, each), dsa.play(env, each))
    ]
    assert min(first.handovers, first.dropped, first.finished, first.reassigned) > 0
    assert [totals(other) for other in others] == [totals(first)] * len(others)


def earned_by_first_free(make, **arguments):
    """The reward and the Mbit that the env reports in an episode, and its last info."""
    env = make(EVERYTHING, **arguments)
    reward = mbit = 0.0
    if make is dsa.env:
        env.reset(seed=0)
        for _ in env.agent_iter():
            _, earned, _, truncated, info = env.last()
            reward, mbit = reward + earned, mbit + info.get("delivered_mbit", 0)
            env.step(None if truncated else info["action_mask"].argmax())
        return reward, mbit, info
    if make is SB3VecEnv:
        env.seed(0)
    infos = env.reset() if make is SB3VecEnv else env.reset(seed=0)[1]
    while True:
        if make is dsa.parallel_env:
            _, rewards, _, _, infos = env.step(
                {env.caller: infos[env.caller]["action_mask"].argmax()}
            )
            earned, told = sum(rewards.values()), list(infos.values())
        elif make is SB3VecEnv:
            _, earned, _, told = env.step(env.action_masks().argmax(axis=-1))
        else:
            _, earned, _, _, *told = env.step(env.action_masks().argmax(axis=-1))
        reward += np.sum(earned, dtype=float)
        mbit += sum(np.sum(info.get("delivered_mbit", 0)) for info in told)
        if "harm" in told[0]:
            return reward, mbit, told[0]


@pytest.mark.parametrize(
    "make", [dsa.parallel_env, dsa.env, dsa.SingleAgentEnv, dsa.VectorEnv, SB3VecEnv]
)
def test_the_reward_for_bits_adds_up_to_what_was_delivered(make):
    result = dsa.simulate(EVERYTHING, FirstFree())
    seeding = {"exact_seeds": True} if make is SB3VecEnv else {}
    reward, mbit, last = earned_by_first_free(make, mbit_reward=2, **seeding)
    assert mbit == pytest.approx(result.carried_mbps * 360)
    assert reward == pytest.approx(2 * mbit)
    assert (last["harm"], last["retransmission"]) == (result.harm, result.retransmission)


def test_timed_steps_pay_for_bits_too():
    env = dsa.SingleAgentEnv(EVERYTHING, step_seconds=30, mbit_reward=1, observe="neighbours")
    env.reset(seed=0)
    first_free = np.tile(np.linspace(1, 0.5, 6), (12, 1))
    rewards = [env.step(first_free)[1] for _ in range(12)]
    assert sum(rewards) == pytest.approx(360 * dsa.simulate(EVERYTHING, FirstFree()).carried_mbps)


def test_the_penalty_for_harm_is_charged_exactly_where_the_database_warned():
    env = dsa.SingleAgentEnv(EVERYTHING, observe="incumbents", harm_penalty=7)
    row, info = env.reset(seed=0)
    rewards = set()
    for _ in range(600):
        action = info["action_mask"].argmax()
        warned = action < 6 and row[env.layout["incumbents"]][action]
        row, reward, _, _, info = env.step(action)
        assert reward == (1 - 7 * warned if info["outcome"] == dsa.Outcome.ACCEPTED else -1)
        rewards.add(reward)
    assert rewards == {1, -1, -6}


@pytest.mark.parametrize("argument", ["mbit_reward", "harm_penalty"])
def test_a_reward_that_could_never_be_paid_is_refused(argument):
    with pytest.raises(ValueError, match=f"{argument} has no effect"):
        dsa.SingleAgentEnv("grid4", **{argument: 1})


def test_a_policy_and_the_envs_get_the_same_station_graph():
    seen = []

    def act(batch):
        seen.append(batch.graphs[batch.runs[0]])
        return batch.masks.argmax(axis=1)

    dsa.simulate("grid9", dsa.Policy(act, observe=("neighbours",)), max_cycles=1, seed=4)
    env, envs = dsa.parallel_env("grid9", observe="neighbours"), dsa.VectorEnv("grid9", 2)
    rows, _ = env.reset(seed=4)
    envs.reset(seed=3)
    for graph in env.station_graph(), envs.station_graphs()[1]:
        assert (graph.neighbours == seen[0].neighbours).all()
    assert set(seen[0].neighbours[0, :2]) == {1, 3}
    idle = 0 if env.caller != "bs_0" else 1
    assert (rows[f"bs_{idle}"][env.layout["neighbours"]] == seen[0].neighbours[idle]).all()
