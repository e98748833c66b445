"""Different agents at different stations: what does sensing gain a third of them?"""

import cellular_dsa_env as dsa
from cellular_dsa_agents import Sensing, WoLFQ

agents = [Sensing() if station % 3 == 0 else WoLFQ() for station in range(49)]
result = dsa.simulate("grid49", agents, hours=100, warmup_hours=50, seed=0)
print(result.stations.groupby("agent")[["blocking", "dropping"]].mean())
