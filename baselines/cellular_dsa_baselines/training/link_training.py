"""Training the link-aware agents into a model's folder."""

from cellular_dsa_agents import LinkAware
from cellular_dsa_baselines.training.folder import ModelFolder
from cellular_dsa_baselines.training.link_aware import Round, train_link_aware
from cellular_dsa_baselines.training.loading import load_model
from cellular_dsa_baselines.training.settings import Settings
from cellular_dsa_env import Scenario


class LinkAwareTraining:
    """One run. It resumes exactly."""

    def __init__(self, scenario: Scenario, settings: Settings) -> None:
        self.scenario, self.settings = scenario, settings

    def run(self, folder: ModelFolder) -> None:
        """Train for the steps that are left."""

        def on_round(done: Round) -> None:
            folder.add_round(done.steps, [done.result], done.agent.weights)

        checkpoint = load_model(folder.path) if folder.card.curve else None
        assert isinstance(checkpoint, LinkAware | None)
        train_link_aware(
            self.scenario,
            sensing=self.settings.sensing,
            seed=self.settings.seed,
            steps=self.settings.steps,
            resume=checkpoint,
            on_round=on_round,
        )
