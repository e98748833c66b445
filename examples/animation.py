"""Record a few minutes of `grid49`, in which four stations fail, as a GIF.

python examples/animation.py [FILE]
"""

import sys

import numpy as np
from PIL import Image

import cellular_dsa_env as dsa

path = sys.argv[1] if sys.argv[1:] else "episode.gif"
START_HOURS, MINUTE, STEPS_PER_FRAME = 8, 1 / 60, 4

outage = {"start_hours": START_HOURS + MINUTE, "stations": [23, 24, 30, 31], "calls": "hand-over"}
env = dsa.SingleAgentEnv(
    "grid49",
    outages=[outage],
    hours=START_HOURS + 3.5 * MINUTE,
    warmup_hours=START_HOURS / 2,
    render_mode="rgb_array",
)
rng = np.random.default_rng(0)
observation, _ = env.reset(seed=0)
frames, step, truncated = [], 0, False
while not truncated:
    # Take the free channel that has served this station best of late.
    scores, busy = (observation[env.layout[part]] for part in ("recent_outcomes", "busy"))
    observation, _, _, truncated, _ = env.step(dsa.best_free_channel(scores, busy, rng))
    step += 1
    if step % STEPS_PER_FRAME == 0 and env.result().hours >= START_HOURS:
        frames.append(Image.fromarray(env.render()))

# The first frames show every block and drop so far. One palette for the rest keeps the file small.
frames = frames[12:]
palette = frames[-1].quantize(255, Image.Quantize.FASTOCTREE)
first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
first.save(path, save_all=True, append_images=rest, duration=100, loop=0)
print(f"{path}: {len(frames)} frames")
