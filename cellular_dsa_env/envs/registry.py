"""A versioned id for each preset, in Gymnasium's and PettingZoo's registries."""

import gymnasium
import pettingzoo

from cellular_dsa_env.scenario import PRESETS

VERSION = 0  # of the dynamics: any change to what a seed gives must raise it
ENV_IDS = {preset: f"cellular_dsa/{preset}-v{VERSION}" for preset in PRESETS}
_HERE = "cellular_dsa_env.envs"


def register_envs() -> None:
    """Importing the package does this."""
    for preset, env_id in ENV_IDS.items():
        arguments = {"scenario": preset}
        gymnasium.register(
            env_id,
            entry_point=f"{_HERE}.single:SingleAgentEnv",
            vector_entry_point=f"{_HERE}.vector:VectorEnv",
            kwargs=arguments,
            # The env does both checks itself, and a wrapper would hide `action_masks`.
            order_enforce=False,
            disable_env_checker=True,
        )
        if hasattr(pettingzoo, "register"):  # not in 1.24, the last that admits Python 3.15
            for kind, name in (("parallel", "ParallelEnv"), ("aec", "AECEnv")):
                pettingzoo.register(kind, env_id, f"{_HERE}.{kind}:{name}", kwargs=arguments)
