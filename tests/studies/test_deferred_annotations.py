"""Users' code whose annotations name types that only a type checker imports."""

import pickle
from typing import TYPE_CHECKING

import pytest

import cellular_dsa_env as dsa
from cellular_dsa_baselines import compare

if TYPE_CHECKING:
    from numpy.random import Generator
    from numpy.typing import NDArray


class Refusing(dsa.Agent):
    table: list[NDArray] | None = None
    rate: float = 0.5

    def __init__(self, weights: NDArray | None = None, **parameters) -> None:
        super().__init__(**parameters)

    def choose(self, call: dsa.Call, rng: Generator) -> int:
        return call.refuse


def refuse(batch: dsa.Batch) -> NDArray:
    return [batch.masks.shape[1] - 1] * len(batch.masks)


def test_agents_and_policies_are_copied_for_a_study():
    agents = {"agent": Refusing(table=[]), "policy": dsa.Policy(refuse)}
    runs = compare("grid4", agents, seeds=1, hours=0.2, warmup_hours=0, workers=1).runs
    assert list(runs["blocking"]) == [1, 1]


def test_the_other_parameters_are_still_checked():
    with pytest.raises(dsa.AgentError, match="rate should be a valid number"):
        Refusing(rate="fast")


def test_a_loss_function_is_pickled():
    def loss(distance_m: NDArray, frequency_ghz: float) -> NDArray:
        return 60 + distance_m / 100

    scenario = dsa.load_scenario("grid4", function=loss)
    assert pickle.loads(pickle.dumps(scenario)) == scenario
