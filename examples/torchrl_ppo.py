"""Multi-agent PPO in TorchRL: one policy for all stations, and a critic that sees them all.

pip install torchrl
python examples/torchrl_ppo.py [ITERATIONS]
"""

import sys

import torch
from tensordict.nn import AddStateIndependentNormalScale, TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import PettingZooWrapper
from torchrl.modules import MLP, IndependentNormal, MultiAgentMLP, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss, ValueEstimators

import cellular_dsa_env as dsa

iterations = int(sys.argv[1]) if sys.argv[1:] else 40
torch.manual_seed(0)


def lost_calls(feedback):
    """Less noisy than the default reward, which rises and falls with the number of arrivals."""
    return -0.1 * (feedback["blocked"] + feedback["drops_suffered"])


scenario = dsa.load_scenario("grid4", n_channels=12, load_erlangs=8)
interface = {"step_seconds": 3600, "observe": "station_id"}
network = dsa.parallel_env(scenario, max_cycles=25, reward_fn=lost_calls, **interface)
env = PettingZooWrapper(network)  # bs_0, bs_1, ... form the group "bs"
env.set_seed(0)

scores = MLP(network.layout.size, scenario.n_channels, num_cells=[64])
noise = AddStateIndependentNormalScale(scenario.n_channels, init_value=-1.2)  # its logarithm
policy = ProbabilisticActor(
    TensorDictModule(
        torch.nn.Sequential(scores, noise),
        in_keys=[("bs", "observation")],
        out_keys=[("bs", "loc"), ("bs", "scale")],
    ),
    in_keys=[("bs", "loc"), ("bs", "scale")],
    out_keys=[env.action_key],
    distribution_class=IndependentNormal,
    return_log_prob=True,
)
values = MultiAgentMLP(
    network.layout.size,
    1,
    scenario.n_stations,
    centralized=True,
    share_params=False,
    num_cells=[64],
)
critic = TensorDictModule(values, [("bs", "observation")], [("bs", "state_value")])
loss = ClipPPOLoss(policy, critic, entropy_bonus=False)
loss.set_keys(
    action=env.action_key,
    reward=env.reward_key,
    value=("bs", "state_value"),
    done=("bs", "done"),
    terminated=("bs", "terminated"),
)
loss.make_value_estimator(ValueEstimators.GAE, gamma=0.0, lmbda=0.0)
optimizer = torch.optim.Adam(loss.parameters(), lr=3e-3)

collector = Collector(
    env,
    policy,
    frames_per_batch=400,
    total_frames=400 * iterations,
    auto_register_policy_transforms=False,
)
for batch in collector:
    with torch.no_grad():
        loss.value_estimator(batch, params=loss.critic_network_params)
    for _ in range(10):
        terms = loss(batch)
        optimizer.zero_grad()
        (terms["loss_objective"] + terms["loss_critic"]).backward()
        optimizer.step()
    print(f"reward per step {batch['next', 'bs', 'reward'].mean():.3f}")
collector.shutdown()

agent = dsa.Policy(lambda batch: scores(torch.tensor(batch.observations)).detach(), **interface)
print(dsa.simulate(scenario, agent, seed=1000))
