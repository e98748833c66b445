"""Nothing drifts or grows, however long a run is."""

import tracemalloc

import numpy as np

import cellular_dsa_env as dsa
from cellular_dsa_agents import RandomChoice
from cellular_dsa_env.running.episode import Episode
from cellular_dsa_env.running.plan import Plan


def test_interference_sums_stay_exact_over_30_million_arrivals():
    # Channels are seldom empty and a few calls last very long, so sums rarely begin afresh.
    scenario = dsa.load_scenario(
        "grid49", n_channels=3, load_erlangs=60, holding="lognormal", holding_cv=10
    )
    episode = Episode(scenario, Plan(max_cycles=30_000_000), 0, [RandomChoice()] * 49, ["sensing"])
    world = episode.world
    world.every_request_is_a_step = True
    episode.run_to_decision()
    assert episode.result().offered == 30_000_000

    in_use = np.arange(world.transmissions.shape[1]) < world.n_transmissions[:, None]
    transmissions = world.transmissions[in_use]
    calls = world.connections[transmissions["connection"]]
    assert len(calls) > 5
    received = episode.network.snr[calls["position"]].astype(float)
    on_channel = calls["channel"] == np.arange(3)[:, None]
    assert error_db(world.sensed, on_channel @ received) < 0.001
    others = (calls["channel"][:, None] == calls["channel"]) & ~np.eye(len(calls), dtype=bool)
    fresh = (others * received[:, calls["station"]].T).sum(axis=1)
    assert error_db(transmissions["interference"], fresh) < 0.001


def error_db(running, fresh):
    return np.abs(10 * np.log10((1 + running) / (1 + fresh))).max()


def test_memory_does_not_grow_with_simulated_time():
    def peak_bytes(hours):
        tracemalloc.start()
        dsa.simulate("grid9-dynamic", RandomChoice(), hours=hours)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    peak_bytes(1)
    assert peak_bytes(8000) < 1.2 * peak_bytes(1000)
