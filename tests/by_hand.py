"""Scenarios whose every link is given, for cases that are worked by hand."""

import numpy as np

import cellular_dsa_env as dsa

BUDGET_DB = 123  # 23 dBm over a noise of -100 dBm


def from_snr(snr_db, calls, **settings):
    loss_db = BUDGET_DB - np.array(snr_db, float)
    return dsa.load_scenario("grid4", loss_matrix_db=loss_db, trace=calls, **settings)
