"""Finding and checking the parameters that a class of agent declares."""

import functools
import inspect
import types
import typing
from annotationlib import Format
from collections.abc import Callable, Iterable
from typing import Any, ClassVar

from pydantic import ConfigDict, TypeAdapter, ValidationError

from cellular_dsa_env.errors import AgentError, suggestion


def _hints(cls: type) -> dict[str, Any]:
    return typing.get_type_hints(cls, include_extras=True, format=Format.FORWARDREF)


def constructor_of(cls: Any) -> inspect.Signature:
    """Return the signature of `__init__`, whose types may be known only to a type checker."""
    return inspect.signature(cls.__init__, annotation_format=Format.FORWARDREF)


def is_class_variable(cls: type, name: str) -> bool:
    """Whether an attribute is marked `ClassVar`."""
    hint = _cached_hints(cls).get(name)
    return ClassVar in (hint, typing.get_origin(hint))


def _parameter_types(cls: type) -> dict[str, Any]:
    hints = _cached_hints(cls)
    defaults = {name: value for base in reversed(cls.__mro__) for name, value in vars(base).items()}
    return {
        name: hints.get(name, type(value))
        for name, value in defaults.items()
        if not name.startswith("_") and (name in hints or isinstance(value, int | float | str))
        if name not in ("name", "needs", "shared") and not is_class_variable(cls, name)
    }


def scalar_parameters(agent: Any) -> dict[str, Any]:
    """Return the values of the parameters whose default is a number, a bool or a string."""
    cls = type(agent)
    names = [
        name for name in parameter_types(cls) if isinstance(getattr(cls, name), int | float | str)
    ]
    return {name: getattr(agent, name) for name in names}


def bound_arguments(agent: Any, with_defaults: bool) -> dict[str, Any]:
    """Return the arguments of the agent's constructor, by name."""
    args, kwargs = agent._arguments
    signature = constructor_of(type(agent))
    bound = signature.bind_partial(agent, *args)
    if with_defaults:
        bound.apply_defaults()
    named = list(bound.arguments.items())[1:]
    variadic = (inspect.Parameter.VAR_KEYWORD, inspect.Parameter.VAR_POSITIONAL)
    return {k: v for k, v in named if signature.parameters[k].kind not in variadic} | dict(kwargs)


def validated(cls: Any, name: str, value: Any) -> Any:
    """Return the value in the parameter's type, if it is within the parameter's range."""
    if name not in parameter_types(cls):
        raise unknown_parameter(cls, name, parameter_types(cls))
    try:
        return _cached_adapter(cls, name).validate_python((value,))[0]
    except ValidationError as error:
        rule = error.errors()[0]["msg"].removeprefix("Input ")
        raise AgentError(f"{cls.name}: {name} {rule}, not {value!r:.60}") from None


def unknown_parameter(cls: Any, name: str, known: Iterable[str]) -> AgentError:
    """Return the error for a name that is not among the `known` parameters."""
    hint = suggestion(name, known) or f"; it has {', '.join(known) or 'none'}"
    return AgentError(f"{cls.name} has no parameter {name!r}{hint}")


def _adapter(cls: type, name: str) -> TypeAdapter[Any]:
    # Inside a tuple, since pydantic takes no config for a model or a dataclass on its own.
    config = ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False)
    one_value: Any = types.GenericAlias(tuple, parameter_types(cls)[name])
    adapter: TypeAdapter[Any] = TypeAdapter(one_value, config=config)
    return adapter if adapter.pydantic_complete else TypeAdapter(Any)  # an undefined type


parameter_types: Callable[[type], dict[str, Any]] = functools.lru_cache(1024)(_parameter_types)
"""The type of each parameter that a class of agent declares."""
_cached_hints: Callable[[type], dict[str, Any]] = functools.lru_cache(1024)(_hints)
_cached_adapter: Callable[[type, str], TypeAdapter[Any]] = functools.lru_cache(1024)(_adapter)
