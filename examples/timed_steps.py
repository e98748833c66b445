"""Train in timed steps, where every station ranks its channels once a minute. Needs torch.

Usage: python examples/timed_steps.py [updates]
"""

import sys

import torch

import cellular_dsa_env as dsa
from cellular_dsa_baselines import usable_load

N_UPDATES = int(sys.argv[1]) if len(sys.argv) > 1 else 3000
IS_QUICK = N_UPDATES < 100
N_USED = 5  # a station's calls seldom reach further down its ranking in one step
TIMED = {"step_seconds": 60, "observe": "station_id"}

torch.manual_seed(0)
torch.set_num_threads(1)
scenario = dsa.load_scenario("grid9", load_erlangs=20)
envs = dsa.VectorEnv(
    scenario,
    num_envs=64,
    drop_penalty=10,
    drop_blame="culprit",
    # How many calls arrive is luck, so acceptances earn nothing.
    reward_fn=lambda feedback: feedback["reward"] - feedback["accepted"],
    autoreset_mode="SameStep",
    **TIMED,
)
actor = torch.nn.Linear(scenario.n_stations, scenario.n_channels, bias=False)
optimizer = torch.optim.Adam(actor.parameters(), lr=0.03)


def logits_of(observations):
    """This actor is only a table of each station's preferences. Any network could stand here."""
    return actor(torch.as_tensor(observations)[..., envs.layout["station_id"]])


def log_probability(logits, ranking):
    """Of drawing the ranking's first channels in that order, each from those that are left."""
    ranked = logits.gather(-1, ranking)
    left = ranked.flip(-1).logcumsumexp(-1).flip(-1)
    return (ranked - left)[..., :N_USED].sum(-1)


observations, _ = envs.reset(seed=2**32)  # far from the seeds that are scored
for _ in range(N_UPDATES):
    logits = logits_of(observations)
    # Gumbel noise draws a ranking. Scores must be positive, or calls are refused.
    scores = logits.detach().exp() / torch.empty_like(logits).exponential_()
    observations, _, _, _, infos = envs.step(scores.numpy())
    rewards = torch.as_tensor(infos.get("final_info", infos)["station_rewards"])
    advantages = rewards - rewards.mean(dim=0)
    loss = -(advantages * log_probability(logits, scores.argsort(descending=True))).mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()

policy = dsa.Policy(lambda batch: logits_of(batch.observations).detach().exp(), **TIMED)
length = {"seeds": 2, "hours": 2} if IS_QUICK else {"seeds": 6}
print(usable_load(scenario, {"timed": policy, "wolf": "wolf"}, workers=1, **length))
