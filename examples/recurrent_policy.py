"""Train a GRU that adapts from its own last call, and one that also hears its neighbours' memory.

Both are ranked on layouts of grid9 that training never met. The argument is the number of updates.
"""

import sys

import numpy as np
import torch

import cellular_dsa_env as dsa
from cellular_dsa_baselines import usable_load

UPDATES = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
N_ENVS, STEPS_PER_UPDATE, UNITS = 64, 48, 8
SCENARIO = dsa.load_scenario("grid9")
MEMORY = SCENARIO.n_channels, UNITS


class Network(torch.nn.Module):
    """One small GRU for each channel, all with the same weights."""

    def __init__(self, talks: bool) -> None:
        super().__init__()
        self.talks, self.observe = talks, ["last_call", *["neighbours"] * talks]
        self.layout = dsa.ObservationLayout(SCENARIO, self.observe)
        self.cell = torch.nn.GRUCell(10 + UNITS * talks, UNITS)
        self.head = torch.nn.Linear(UNITS, 1)

    def forward(self, observations, memory, heard):
        """Return the logits and the new memory. Of the neighbours' block it reads only SNRs."""
        part = {
            name: torch.from_numpy(observations[:, at]) for name, at in self.layout.slices.items()
        }
        own = [part[name] for name in ("busy", "recent_outcomes", "recent_drops", "last_action")]
        common = torch.cat([part["snr"], part["last_outcome"], part["since_last_call"]], dim=1)
        inputs = [torch.stack(own, dim=2), common[:, None].expand(-1, SCENARIO.n_channels, -1)]
        if self.talks:  # the neighbours that the caller hears best count most
            weights = (4 * part["neighbour_snr"]).softmax(dim=1)
            inputs.append(torch.einsum("rn,rncu->rcu", weights, heard))
        memory = self.cell(torch.cat(inputs, dim=2).flatten(0, 1), memory.flatten(0, 1))
        memory = memory.view(-1, *MEMORY)
        return torch.nn.functional.pad(10 * self.head(memory)[:, :, 0], (0, 1)), memory


def train(network: Network, load_erlangs: float) -> None:
    """Follow the policy gradient of each step's reward, back through the stations' memories."""
    optimiser = torch.optim.Adam(network.parameters(), lr=0.005)
    envs = dsa.VectorEnv(
        SCENARIO,
        N_ENVS,
        observe=network.observe,
        drop_penalty=10,
        load_erlangs=load_erlangs,
        hours=4,
        autoreset_mode="SameStep",
    )
    observations, infos = envs.reset(seed=2**32)
    memory = torch.zeros(N_ENVS, SCENARIO.n_stations, *MEMORY)
    for _ in range(UPDATES):
        loss, memory = 0, memory.detach()
        for _ in range(STEPS_PER_UPDATE):
            callers = torch.arange(N_ENVS), torch.from_numpy(envs.caller)
            heard = envs.neighbour_memory(memory, observations) if network.talks else None
            logits, own = network(observations, memory[callers], heard)
            forbidden = torch.from_numpy(infos["action_mask"] == 0)
            choice = torch.distributions.Categorical(logits=logits.masked_fill(forbidden, -1e9))
            actions = choice.sample()
            observations, rewards, _, ended, infos = envs.step(actions.numpy())
            loss -= (choice.log_prob(actions) * torch.from_numpy(rewards - rewards.mean())).mean()
            memory = memory.index_put(callers, own)
            memory[np.flatnonzero(ended)] = 0
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()


def as_policy(network: Network) -> dsa.Policy:
    @torch.no_grad()
    def act(batch):
        heard = torch.from_numpy(batch.neighbour_memory) if network.talks else None
        logits, batch.memory = network(batch.observations, torch.from_numpy(batch.memory), heard)
        return batch.sample(logits)

    return dsa.Policy(act, network.observe, memory=MEMORY)


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.set_num_threads(1)
    agents = {"wolf": "wolf", "coordinated": "coordinated"}
    for name, talks, load_erlangs in ("gru", False, 20), ("messages", True, 30):
        train(network := Network(talks), load_erlangs)
        agents[name] = as_policy(network)
    window = {"seeds": 6, "hours": 24} if UPDATES >= 100 else {"seeds": 2, "hours": 0.5}
    print(usable_load(SCENARIO, agents, workers=1, **window))
