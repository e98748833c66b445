"""Your own learner in the PettingZoo parallel env: a row of Q-values for each station."""

import numpy as np

import cellular_dsa_env as dsa

env = dsa.parallel_env("grid9", hours=24, warmup_hours=12)
n_channels = env.scenario.n_channels
q = {agent: np.zeros(n_channels) for agent in env.possible_agents}
rng = np.random.default_rng(0)

observations, infos = env.reset(seed=0)
while env.agents:
    caller = env.caller  # the other stations' actions may be left out
    busy = observations[caller][env.layout["busy"]]
    action = dsa.best_free_channel(q[caller], busy, rng)
    observations, rewards, terminations, truncations, infos = env.step({caller: action})
    if action < n_channels:
        q[caller][action] += 0.1 * (rewards[caller] - q[caller][action])

print(env.result())
