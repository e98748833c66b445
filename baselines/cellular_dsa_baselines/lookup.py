"""Agents by the names that the command line uses."""

import importlib
import re
import sys
from pathlib import Path

from cellular_dsa_agents import AGENTS
from cellular_dsa_env import Agent, AgentError, suggestion
from cellular_dsa_env.scenario import once_each, parse_setting

TRAINED_ONLY = ("link-aware", "link-aware-sensing", "ppo", "maskable-ppo", "dqn")


def load_agent(spec: str | Path | Agent) -> Agent:
    """The agent for a shipped name, `module:Class`, `file.py:Class` or a trained model's folder.

    Parameters follow after commas, as in `wolf,success_rate=0.1,failure_rate=0.1`.
    """
    if isinstance(spec, Agent):
        return spec
    if not isinstance(spec, str | Path):
        raise AgentError(f"{spec!r:.60} is not an agent: pass an instance, such as QCAC()")
    name, settings = split_spec(str(spec))
    parameters = once_each(
        map(parse_setting, settings), lambda cause: AgentError(f"{name}: {cause}")
    )
    if name in AGENTS and isinstance(spec, str):
        return AGENTS[name](**parameters)
    if model_folder(spec):
        from cellular_dsa_baselines.deep import load_model

        model = load_model(name)
        return model.with_parameters(**parameters) if parameters else model
    if name in TRAINED_ONLY:
        raise AgentError(
            f"{name} must be trained first: run `cellular-dsa train SCENARIO --algo {name} "
            "--out DIR`, then give DIR as the agent"
        )
    if ":" in name:
        try:
            return _import_class(name)(**parameters)
        except TypeError as error:
            raise AgentError(f"{name} cannot be made: {error}") from error
    if name.endswith(".py"):
        raise AgentError(f"name the agent's class too, as in {name}:MyAgent")
    hint = suggestion(name, AGENTS) or (
        f"; give one of {', '.join(AGENTS)}, or module:Class, or a trained model's folder"
    )
    raise AgentError(f"there is no agent {name!r}{hint}")


def model_folder(spec: str | Path | Agent) -> Path | None:
    """The folder that a spec names, if any. As a text, a shipped name is the shipped agent."""
    name = split_spec(str(spec))[0] if isinstance(spec, str | Path) else ""
    is_shipped = name in AGENTS and isinstance(spec, str)
    return Path(name) if name and not is_shipped and Path(name).is_dir() else None


def split_spec(spec: str) -> tuple[str, list[str]]:
    """What names the agent, and each `KEY=VALUE` that follows it."""
    name, *settings = re.split(r",\s*(?=\w+\s*=)", spec)
    return name, settings


def _import_class(name: str) -> type[Agent]:
    place, _, class_name = name.rpartition(":")
    path = Path(place)
    folder, module_name = (path.parent, path.stem) if path.suffix == ".py" else (Path(), place)
    if str(folder.resolve()) not in sys.path:
        sys.path.insert(0, str(folder.resolve()))
    try:
        module = importlib.import_module(module_name)
    except (ImportError, SyntaxError) as error:
        raise AgentError(f"cannot import {place}: {error}") from error
    if path.suffix == ".py" and Path(module.__file__ or "").resolve() != path.resolve():
        raise AgentError(f"cannot import {place}: the name {module_name!r} is taken, so rename it")
    agent_class = getattr(module, class_name, None)
    if agent_class is None:
        raise AgentError(f"{place} has no {class_name!r}{suggestion(class_name, vars(module))}")
    if not (isinstance(agent_class, type) and issubclass(agent_class, Agent)):
        raise AgentError(f"{name} is not a subclass of cellular_dsa_env.Agent")
    return agent_class
