"""The networks' forward passes, compiled. `networks` has the same ones in torch.

`net` is a `TrainedNetwork`, which has checked every shape. These loops check no bounds, and so
vectorise.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_baselines.training.features import BUSY, DROPS, OUTCOMES, SENSING, fill_features
from cellular_dsa_baselines.training.kernels import (
    ONE,
    ZERO,
    Floats32,
    batch_kernel,
    copy_scaled,
    kernel,
)
from cellular_dsa_env import DB_PER_UNIT, Call

HANDOVER, SNR, BLOCKING = range(3)


@kernel
def observe(net: Any, call: Call) -> None:
    """Take in a call."""
    fill_features(net.features, call, call.snr_db, net.levels_db, net.admission_sinr_db)
    net.scalars[HANDOVER] = call.handover
    net.scalars[SNR] = call.snr_db / DB_PER_UNIT
    net.scalars[BLOCKING] = call.recent_blocking


@kernel
def _shared_scores(net: Any, station: int) -> None:
    """Add one small network's view of each channel to the station's table at the caller's SNR."""
    scores, context, table = net.scores, net.hidden[0], net.table[station]
    scores[:], context[:] = ZERO, ZERO
    rank = _rank(net.scalars[SNR], net.knots)
    for knot in range(len(net.knots)):
        nearness = max(ONE - abs(rank - np.float32(knot)), ZERO)
        _add(scores, table[knot], nearness)
        _add(context, net.knot_weight[knot], nearness)
    _add_product(context, net.scalars, net.scalar_weight)

    inputs, levels = net.features, net.levels
    for unit, bias in enumerate(context):
        weight, output_weight = net.feature_weight[:, unit], net.output_weight[unit]
        if output_weight == 0:
            continue
        levels[:] = bias
        for feature in range(SENSING + 1, len(inputs)):
            _add(levels, inputs[feature], weight[feature])
        # Stored models' counts depend on the rounding of this order.
        busy, outcomes, drops = weight[BUSY], weight[OUTCOMES], weight[DROPS]
        sensing = weight[SENSING]
        for action in range(len(levels)):
            level = (
                levels[action] + busy * inputs[BUSY, action] + outcomes * inputs[OUTCOMES, action]
            )
            level += drops * inputs[DROPS, action] + sensing * inputs[SENSING, action]
            scores[action] += output_weight * max(level, ZERO)
    for scalar, value in enumerate(net.scalars):
        scores[-1] += value * net.refusal_weight[scalar]


class SharedArrays(NamedTuple):
    """The weights of the shared network, and room for one call, as a `TrainedNetwork` has them."""

    knots: Floats32
    table: Floats32
    feature_weight: Floats32
    knot_weight: Floats32
    scalar_weight: Floats32
    output_weight: Floats32
    refusal_weight: Floats32
    features: Floats32
    scalars: Floats32
    hidden: Floats32
    levels: Floats32
    scores: Floats32


@batch_kernel
def shared_scores_of_batch(
    arrays: tuple[Floats32, ...],
    observations: Floats32,
    columns: NDArray[np.int64],
    features: Floats32,
    taken: NDArray[np.int64],
) -> Floats32:
    """Score each row. `columns` are those of its scalars, and then of its station's number."""
    net = SharedArrays(*arrays)  # Python passes a plain tuple far more quickly
    scores = np.empty((len(observations), len(net.scores)), np.float32)
    for row, observation in enumerate(observations):
        for scalar in range(len(net.scalars)):
            net.scalars[scalar] = observation[columns[scalar]]
        station = 0
        for other in range(1, len(net.table)):
            station += other * (observation[columns[-1] + other] != 0)
        for place, feature in enumerate(taken):
            copy_scaled(features[place, row], net.features[feature], ONE)
        _shared_scores(net, station)
        copy_scaled(net.scores, scores[row], ONE)
    return scores


@kernel
def _mlp_scores(net: Any) -> None:
    """Apply two layers of ReLUs, and a linear one."""
    first, second = net.hidden[0], net.hidden[1]
    copy_scaled(net.first_bias[net.station], first, ONE)
    _add_product(first, net.scalars, net.scalar_weight)
    for place, feature in enumerate(net.taken):
        _add_product(first, net.features[feature], net.first_weight[place])
    _layer(first, net.second_weight, net.second_bias, second)
    _layer(second, net.last_weight, net.output_bias, net.scores)


@kernel
def pick(net: Any, rng: np.random.Generator) -> int:
    """Choose the first action with the highest score. A masked policy skips busy channels."""
    if net.is_mlp:
        _mlp_scores(net)
    else:
        _shared_scores(net, net.station)
    scores, busy = net.scores, net.features[BUSY]
    if not net.greedy:  # with Gumbel noise, the highest score is a sample of the softmax
        for action in range(len(scores)):
            scores[action] -= np.log(np.float32(rng.standard_exponential()))
    best = len(busy)
    highest = scores[best]
    for channel in range(len(busy) - 1, -1, -1):
        score = np.float32(-np.inf) if net.masked & (busy[channel] != 0) else scores[channel]
        best, highest = (channel, score) if score >= highest else (best, highest)
    return best


@kernel
def _rank(snr: np.float32, knots: Floats32) -> np.float32:
    """Find where the SNR is among the knots: 0 at the first, 1 at the second, and so on."""
    rank = ZERO
    for knot in range(len(knots) - 1):
        rank += min(max((snr - knots[knot]) / (knots[knot + 1] - knots[knot]), ZERO), ONE)
    return rank


@kernel
def _layer(levels: Floats32, weight: Floats32, bias: Floats32, outputs: Floats32) -> None:
    for unit in range(len(levels)):
        levels[unit] = max(levels[unit], ZERO)
    copy_scaled(bias, outputs, ONE)
    _add_product(outputs, levels, weight)


@kernel
def _add_product(sums: Floats32, inputs: Floats32, weight: Floats32) -> None:
    for index in range(len(inputs)):
        _add(sums, weight[index], inputs[index])


@kernel
def _add(sums: Floats32, values: Floats32, factor: np.float32) -> None:
    if factor != 0:  # most are: idle channels, far knots, and ReLUs that are off
        for index in range(len(sums)):
            sums[index] += factor * values[index]
