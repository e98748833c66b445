"""MaskablePPO on the native SB3 vector env. Needs the `sb3` extra.

python examples/maskable_ppo.py [STEPS]
"""

import sys

import gymnasium
from sb3_contrib import MaskablePPO

from cellular_dsa_env.envs.sb3 import SB3VecEnv

steps = int(sys.argv[1]) if sys.argv[1:] else 200_000

# On one layout, a policy that knows its station can learn which channels to use there.
network = {"layout_seed": 0, "observe": "station_id"}
# With static users only an admission causes drops. Charged to it, they need no horizon.
envs = SB3VecEnv("grid9", num_envs=64, drop_penalty=5, drop_blame="culprit", **network)
model = MaskablePPO(
    "MlpPolicy", envs, learning_rate=3e-3, n_steps=64, batch_size=1024, n_epochs=4, gamma=0, seed=0
)
model.learn(steps)

env = gymnasium.make("cellular_dsa/grid9-v0", hours=2, **network)
observation, _ = env.reset(seed=1000)
truncated = False
while not truncated:
    action, _ = model.predict(observation, action_masks=env.action_masks(), deterministic=True)
    observation, reward, _, truncated, _ = env.step(action)
print(env.result())
