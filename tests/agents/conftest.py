import numpy as np
import pytest

from cellular_dsa_env import load_scenario, simulate

LINK_BUDGET_DB = 123  # 23 dBm over -100 dBm of noise


@pytest.fixture
def replay():
    """Run an agent on links given as SNRs in dB, by user and station, and on listed calls.

    A call is (start in seconds, user, duration in seconds), or only a user: those come in turn.
    """

    def run(agent, snr_db, calls, n_channels=1, hours=4, seed=0, **settings):
        trace = [(k, call, 0.5) if isinstance(call, int) else call for k, call in enumerate(calls)]
        loss_db = LINK_BUDGET_DB - np.array(snr_db, float)
        scenario = load_scenario(
            "grid4", loss_matrix_db=loss_db, trace=trace, n_channels=n_channels, **settings
        )
        return simulate(scenario, agent, hours=hours, seed=seed, log_calls=True)

    return run
