"""The ways to render, for the envs' metadata."""

RENDER_MODES = ["rgb_array", "human", "ansi"]
RENDER_FPS = 20
