"""Compare three agents on the town in this folder, and save the plot as dropping.png."""

from pathlib import Path

from cellular_dsa_baselines import compare
from cellular_dsa_baselines.plots import plot_load_curves

if __name__ == "__main__":  # the runs are shared among processes
    town = Path(__file__).with_name("town.toml")
    agents = ["fixed-reuse", "wolf", "coordinated"]
    study = compare(town, agents, loads=[20, 40, 60, 80], seeds=3, warmup_hours=6)
    print(study.to_markdown("dropping"))
    plot_load_curves(study, "dropping").figure.savefig("dropping.png")
