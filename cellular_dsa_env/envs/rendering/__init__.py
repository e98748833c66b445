"""Pictures and text of an episode as it stands."""

from typing import Any

from cellular_dsa_env.running.episode import Episode


class Renderer:
    """Renders one env's episodes in one mode."""

    def __init__(self, mode: str | None) -> None:
        self.mode = mode

    def render(self, episode: Episode) -> Any:
        """A frame, or text."""
        raise NotImplementedError(self.mode)

    def close(self) -> None:
        """Close the window, if there is one."""
