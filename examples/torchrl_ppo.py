"""Multi-agent PPO in TorchRL: a masked policy for all stations, and a critic that sees them all.

pip install torchrl
python examples/torchrl_ppo.py [ITERATIONS]
"""

import sys

import torch
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import PettingZooWrapper
from torchrl.modules import MaskedCategorical, MultiAgentMLP, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss, ValueEstimators

import cellular_dsa_env as dsa

iterations = int(sys.argv[1]) if sys.argv[1:] else 20
torch.manual_seed(0)

network = dsa.parallel_env("grid9", hours=1, layout_seed=0, observe="station_id")
env = PettingZooWrapper(network, categorical_actions=True)  # bs_0, bs_1, ... form the group "bs"
env.set_seed(0)


def head(name, size, centralized):
    mlp = MultiAgentMLP(
        network.layout.size,
        size,
        n_agents=network.max_num_agents,
        centralized=centralized,
        share_params=True,
        num_cells=[64, 64],
    )
    return TensorDictModule(mlp, in_keys=[("bs", "observation")], out_keys=[("bs", name)])


policy = ProbabilisticActor(
    head("logits", network.scenario.n_channels + 1, centralized=False),
    in_keys={"logits": ("bs", "logits"), "mask": ("bs", "action_mask")},
    out_keys=[env.action_key],
    distribution_class=MaskedCategorical,
    return_log_prob=True,
)
critic = head("state_value", 1, centralized=True)
loss = ClipPPOLoss(policy, critic)
loss.set_keys(
    action=env.action_key,
    reward=env.reward_key,
    value=("bs", "state_value"),
    done=("bs", "done"),
    terminated=("bs", "terminated"),
)
loss.make_value_estimator(ValueEstimators.GAE, gamma=0.5, lmbda=0.9)
optimizer = torch.optim.Adam(loss.parameters(), lr=3e-3)

collector = Collector(
    env,
    policy,
    frames_per_batch=1000,
    total_frames=1000 * iterations,
    auto_register_policy_transforms=False,
)
for batch in collector:
    with torch.no_grad():
        loss.value_estimator(batch, params=loss.critic_network_params)
    for _ in range(10):
        terms = loss(batch)
        optimizer.zero_grad()
        (terms["loss_objective"] + terms["loss_critic"] + terms["loss_entropy"]).backward()
        optimizer.step()
    reward = batch["next", "bs", "reward"].sum() / len(batch)
    print(f"reward per call {reward:.3f}, critic's loss {terms['loss_critic']:.3f}")
collector.shutdown()
