"""`python -m benchmarks [SECTION ...]` prints Markdown tables."""

import sys

from benchmarks import envs, multi_agent, peers, simulation, training, workflows

SECTIONS = {
    "agents": simulation.time_agents,
    "networks": simulation.time_networks,
    "memory": simulation.measure_memory,
    "steps": envs.time_steps,
    "vector": envs.time_vector_envs,
    "options": envs.time_options,
    "policies": multi_agent.time_policies,
    "timed": multi_agent.time_timed_steps,
    "transitions": multi_agent.time_multi_agent_extras,
    "threads": multi_agent.time_threads,
    "frames": envs.time_resets_and_frames,
    "peers": peers.time_peers,
    "envpool": peers.time_vector_peer,
    "start-up": workflows.time_start_up,
    "studies": workflows.time_studies,
    "policy-studies": workflows.time_policy_studies,
    "training": training.time_training,
    "reproduction": workflows.time_reproduction,
}


def main(names: list[str]) -> None:
    for name in set(names) - set(SECTIONS):
        sys.exit(f"there is no section {name!r}; there are {', '.join(SECTIONS)}")
    for name in names or SECTIONS:
        SECTIONS[name]()


main(sys.argv[1:])
