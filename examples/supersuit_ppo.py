"""PPO through SuperSuit, with one policy for all stations. Needs the `sb3` extra and supersuit.

    python examples/supersuit_ppo.py [STEPS]

Eight samples in nine are idle stations, and PPO ignores masks: maskable_ppo.py is the faster way.
"""

import sys

import supersuit
from stable_baselines3 import PPO

import cellular_dsa_env as dsa

steps = int(sys.argv[1]) if sys.argv[1:] else 500_000

network = {"scenario": "grid9", "layout_seed": 0, "observe": "station_id"}
stations = supersuit.pettingzoo_env_to_vec_env_v1(dsa.parallel_env(**network))
envs = supersuit.concat_vec_envs_v1(stations, 4, base_class="stable_baselines3")
# SuperSuit fails if PPO is given a seed.
model = PPO("MlpPolicy", envs, learning_rate=1e-3, n_steps=512, batch_size=4608, gamma=0)
model.learn(steps)

env = dsa.parallel_env(hours=2, **network)
observations, _ = env.reset(seed=1000)
while env.agents:
    action, _ = model.predict(observations[env.caller])
    observations, *_ = env.step({env.caller: action})
print(env.result())
