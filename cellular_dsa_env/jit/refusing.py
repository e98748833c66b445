"""Library functions whose compiled form would give other results than Python's."""

import random
from typing import Any

import numpy as np
from numba.core import errors, ir

# numba draws gamma variates, and the `random` module's normal ones, by methods of its own.
_OTHER_DRAWS = (
    *(np.random.beta, np.random.gamma, np.random.standard_gamma),
    *(np.random.dirichlet, np.random.chisquare, np.random.noncentral_chisquare),
    *(np.random.f, np.random.standard_t, np.random.negative_binomial),
    *(random.gauss, random.normalvariate, random.lognormvariate),
)
_ARGSORTS = (np.argsort, "array.argsort")


def refuse_other_results(statement: Any, typemap: dict[str, Any]) -> None:
    """Refuse a call of one of them, and say what to write instead."""
    call = getattr(statement, "value", None)
    if not (isinstance(call, ir.Expr) and call.op == "call"):
        return
    function = getattr(typemap.get(call.func.name), "typing_key", None)
    kind = typemap[kws["kind"].name] if "kind" in (kws := dict(call.kws)) else None
    is_stable = getattr(kind, "literal_value", None) in ("stable", "mergesort")
    if function in _OTHER_DRAWS:
        cause = (
            f"numba's {getattr(function, '__name__', '')} draws other numbers: take them from rng"
        )
    elif function is np.argpartition or (function in _ARGSORTS and not is_stable):
        cause = 'numba orders equal values otherwise: use argsort with kind="stable"'
    else:
        return
    raise errors.TypingError(cause, loc=statement.loc)
