"""The arena's memory is reused, but never while an array still uses it."""

import numpy as np

import cellular_dsa_env as dsa
from cellular_dsa_env.engine.arena import Arena


def test_a_slab_is_reused_only_once_every_view_of_it_is_gone():
    arena = Arena()
    first, second = arena.copies([np.arange(100), np.ones((3, 5), np.float32)])
    address, view = first.ctypes.data, second[1:]
    del first, second
    other = arena.copies([np.zeros(100, int), np.zeros((3, 5), np.float32)])
    assert other[0].ctypes.data != address
    assert view.tolist() == [[1.0] * 5] * 2
    del view
    assert arena.copies(other)[0].ctypes.data == address


def test_results_outlive_the_episodes_that_follow():
    envs = dsa.VectorEnv("grid4", 2, max_cycles=50, autoreset_mode="SameStep")
    envs.reset(seed=0)
    kept = []
    for step in range(500):
        if envs.step([step % 3] * 2)[3].any():
            result = envs.last_results[0]
            kept.append((result, result.users.to_csv(), result.timeline.to_csv()))
    assert len(kept) == 10
    for result, users, timeline in kept:
        assert (result.by_user.offered.sum(), result.users.to_csv()) == (50, users)
        assert result.timeline.to_csv() == timeline
