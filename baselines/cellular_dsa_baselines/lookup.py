"""Agents by the names that the command line uses."""

import importlib
import importlib.util
import inspect
import re
import sys
import types
from pathlib import Path
from typing import Any

from cellular_dsa_agents import AGENTS
from cellular_dsa_baselines.training import load_model
from cellular_dsa_baselines.training.learners import LEARNERS
from cellular_dsa_env import Agent, AgentError, suggestion
from cellular_dsa_env.digests import is_users_module
from cellular_dsa_env.scenario import once_each, parse_setting

_sources: dict[str, bytes] = {}  # of users' modules, by file


def load_agent(spec: str | Path | Agent, trust: bool = False) -> Agent:
    """Load an agent by a shipped name, `module:name`, `file.py:name` or a model's folder.

    The name is that of a class, an agent or a policy. With `trust`, an SB3 model's `.zip` will do.
    Parameters follow after commas, as in `wolf,success_rate=0.1,failure_rate=0.1`.
    """
    if isinstance(spec, Agent):
        return spec
    if not isinstance(spec, str | Path):
        raise AgentError(
            f"{spec!r:.60} is not an agent: pass an instance, such as QCAC(), "
            "or wrap a function of a batch in Policy"
        )
    name, settings = split_spec(str(spec))
    parameters = once_each(
        map(parse_setting, settings), lambda cause: AgentError(f"{name}: {cause}")
    )
    if name in AGENTS and isinstance(spec, str):
        return AGENTS[name](**parameters)
    if model_folder(spec):
        model = load_model(name)
        return model.with_parameters(**parameters) if parameters else model
    if is_sb3_file(spec):
        return _load_sb3_model(name, parameters, trust)
    if (algo := name.removesuffix("-sensing")) in LEARNERS:
        raise AgentError(
            f"{name} must be trained first: run `cellular-dsa train SCENARIO --algo {algo}"
            f"{' --sensing' * (algo != name)} --out DIR`, then give DIR as the agent"
        )
    if ":" in name:
        found = _import(name)
        if isinstance(found, Agent):
            return found.with_parameters(**parameters) if parameters else found
        try:
            return found(**parameters)
        except TypeError as error:
            raise AgentError(f"{name} cannot be made: {error}") from error
    if name.endswith(".py"):
        raise AgentError(f"name the agent's class or the policy too, as in {name}:MyAgent")
    hint = suggestion(name, AGENTS) or (
        f"; give one of {', '.join(AGENTS)}, or module:Class, or a trained model's folder"
    )
    raise AgentError(f"there is no agent {name!r}{hint}")


def model_folder(spec: str | Path | Agent) -> Path | None:
    """Find the folder that a spec names. As a text, a shipped name is the shipped agent."""
    name = split_spec(str(spec))[0] if isinstance(spec, str | Path) else ""
    is_shipped = name in AGENTS and isinstance(spec, str)
    return Path(name) if name and not is_shipped and Path(name).is_dir() else None


def is_sb3_file(spec: str | Path) -> bool:
    """Whether a spec names a file as SB3 saves them."""
    return split_spec(str(spec))[0].lower().endswith(".zip") and not model_folder(spec)


def names_an_object(spec: str | Path) -> bool:
    """Whether a spec names an agent or a policy that its module has made, and not a class."""
    name = split_spec(str(spec))[0]
    return ":" in name and isinstance(_import(name), Agent)


def split_spec(spec: str) -> tuple[str, list[str]]:
    """Split a spec into what names the agent, and each `KEY=VALUE` that follows it."""
    name, *settings = re.split(r",\s*(?=\w+\s*=)", spec)
    return name, settings


def _load_sb3_model(path: str, parameters: dict[str, Any], trust: bool) -> Agent:
    if not Path(path).expanduser().exists():
        raise AgentError(f"there is no file {path}")
    if not trust:
        raise AgentError(
            f"{path} holds pickles, which can run any code: if you trust it, give --trust or, "
            "in Python, pass sb3_policy(path)"
        )
    from cellular_dsa_baselines.training.sb3_models import sb3_policy

    known = list(inspect.signature(sb3_policy).parameters)[1:]
    for key in parameters.keys() - known:
        raise AgentError(f"{path} has no parameter {key!r}; it takes {', '.join(known)}")
    return sb3_policy(path, **parameters)


def _up_to_date(module: types.ModuleType) -> types.ModuleType:
    """Run a user's module anew if its file has been edited since it last gave an agent."""
    if not (is_users_module(module.__name__) and module.__spec__ and module.__file__):
        return module
    source = Path(module.__file__).read_bytes()
    if _sources.setdefault(module.__file__, source) != source:
        edited = importlib.util.module_from_spec(module.__spec__)
        sys.modules[module.__name__] = edited
        # Python's own cache would miss an edit of the same length within a second.
        exec(compile(source, module.__file__, "exec"), vars(edited))
        _sources[module.__file__] = source
    return sys.modules[module.__name__]


def _import(name: str) -> Agent | type[Agent]:
    place, _, attribute = name.rpartition(":")
    path = Path(place)
    folder, module_name = (path.parent, path.stem) if path.suffix == ".py" else (Path(), place)
    if str(folder.resolve()) not in sys.path:
        sys.path.insert(0, str(folder.resolve()))
    try:
        module = _up_to_date(importlib.import_module(module_name))
    except (ImportError, SyntaxError) as error:
        raise AgentError(f"cannot import {place}: {error}") from error
    if path.suffix == ".py" and Path(module.__file__ or "").resolve() != path.resolve():
        raise AgentError(f"cannot import {place}: the name {module_name!r} is taken, so rename it")
    found = getattr(module, attribute, None)
    if found is None:
        raise AgentError(f"{place} has no {attribute!r}{suggestion(attribute, vars(module))}")
    if isinstance(found, Agent) or (isinstance(found, type) and issubclass(found, Agent)):
        return found
    hint = f"; wrap it, as in policy = Policy({attribute})" if inspect.isfunction(found) else ""
    raise AgentError(f"{name} is not a subclass of cellular_dsa_env.Agent, nor a Policy{hint}")
