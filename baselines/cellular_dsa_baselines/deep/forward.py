"""The networks' forward passes, compiled. `networks` has the same ones in torch.

`net` is a `TrainedNetwork`, which has checked every shape. These loops check no bounds, and so
vectorise.
"""

from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env import DB_PER_UNIT, Call

Function = TypeVar("Function")
Floats32 = NDArray[np.float32]
FEATURES = BUSY, OUTCOMES, DROPS, SENSING = range(4)
SCALARS = HANDOVER, SNR, BLOCKING = range(3)
ZERO, ONE = np.float32(0), np.float32(1)


def _kernel(function: Function) -> Function:
    options = {"fastmath": {"contract", "nsz"}, "error_model": "numpy", "no_cpython_wrapper": True}
    return cast(Function, numba.njit(function, boundscheck=False, forceinline=True, **options))


@_kernel
def observe(net: Any, call: Call) -> None:
    """Take in the default observation, in the units of the envs' rows."""
    _copy(call.busy, net.per_channel[BUSY], ONE)
    _copy(call.recent_outcomes, net.per_channel[OUTCOMES], ONE)
    _copy(call.recent_drops, net.per_channel[DROPS], ONE)
    net.scalars[HANDOVER] = call.handover
    net.scalars[SNR] = call.snr_db / DB_PER_UNIT
    net.scalars[BLOCKING] = call.recent_blocking


@_kernel
def sense(net: Any, call: Call) -> None:
    """Take in the `sensing` block."""
    _copy(call.interference_db, net.per_channel[SENSING], np.float32(1 / DB_PER_UNIT))


@_kernel
def _shared_scores(net: Any) -> None:
    """The station's table at the caller's SNR, plus one small network's view of each channel."""
    scores, context, table = net.scores, net.hidden[0], net.table[net.station]
    scores[:], context[:] = ZERO, ZERO
    rank = _rank(net.scalars[SNR], net.knots)
    for knot in range(len(net.knots)):
        nearness = max(ONE - abs(rank - np.float32(knot)), ZERO)
        _add(scores, table[knot], nearness)
        _add(context, net.knot_weight[knot], nearness)
    _add_product(context, net.scalars, net.scalar_weight)

    inputs, last = net.per_channel, len(net.per_channel) - 1
    for unit, bias in enumerate(context):
        weight, output_weight = net.feature_weight[:, unit], net.output_weight[unit]
        busy, outcomes, drops = weight[BUSY], weight[OUTCOMES], weight[DROPS]
        sensing = weight[SENSING] if last == SENSING else ZERO
        for channel in range(inputs.shape[1]):
            level = bias + busy * inputs[BUSY, channel] + outcomes * inputs[OUTCOMES, channel]
            level += drops * inputs[DROPS, channel] + sensing * inputs[last, channel]
            scores[channel] += output_weight * max(level, ZERO)
    for scalar, value in enumerate(net.scalars):
        scores[-1] += value * net.refusal_weight[scalar]


@_kernel
def _mlp_scores(net: Any) -> None:
    """Two layers of ReLUs, and a linear one."""
    first, second = net.hidden[0], net.hidden[1]
    _copy(net.first_bias[net.station], first, ONE)
    _add_product(first, net.scalars, net.scalar_weight)
    for feature in range(len(net.per_channel)):
        _add_product(first, net.per_channel[feature], net.first_weight[feature])
    _layer(first, net.second_weight, net.second_bias, second)
    _layer(second, net.last_weight, net.output_bias, net.scores)


@_kernel
def pick(net: Any, rng: np.random.Generator) -> int:
    """The first action with the highest score. Only a masked policy is kept from busy channels."""
    if net.is_mlp:
        _mlp_scores(net)
    else:
        _shared_scores(net)
    scores, busy = net.scores, net.per_channel[BUSY]
    if not net.greedy:  # with Gumbel noise, the highest score is a sample of the softmax
        for action in range(len(scores)):
            scores[action] -= np.log(np.float32(rng.standard_exponential()))
    best = len(busy)
    highest = scores[best]
    for channel in range(len(busy) - 1, -1, -1):
        score = np.float32(-np.inf) if net.masked & (busy[channel] != 0) else scores[channel]
        best, highest = (channel, score) if score >= highest else (best, highest)
    return best


@_kernel
def _rank(snr: np.float32, knots: Floats32) -> np.float32:
    """Where the SNR is among the knots: 0 at the first, 1 at the second, and so on."""
    rank = ZERO
    for knot in range(len(knots) - 1):
        rank += min(max((snr - knots[knot]) / (knots[knot + 1] - knots[knot]), ZERO), ONE)
    return rank


@_kernel
def _layer(levels: Floats32, weight: Floats32, bias: Floats32, outputs: Floats32) -> None:
    for unit in range(len(levels)):
        levels[unit] = max(levels[unit], ZERO)
    _copy(bias, outputs, ONE)
    _add_product(outputs, levels, weight)


@_kernel
def _add_product(sums: Floats32, inputs: Floats32, weight: Floats32) -> None:
    for index in range(len(inputs)):
        _add(sums, weight[index], inputs[index])


@_kernel
def _add(sums: Floats32, values: Floats32, factor: np.float32) -> None:
    if factor != 0:  # most are: idle channels, far knots, and ReLUs that are off
        for index in range(len(sums)):
            sums[index] += factor * values[index]


@_kernel
def _copy(source: Floats32, target: Floats32, factor: np.float32) -> None:
    for index in range(len(target)):
        target[index] = factor * source[index]
