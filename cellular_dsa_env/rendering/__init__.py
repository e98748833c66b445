"""Pictures and text of an episode as it stands."""

from typing import TYPE_CHECKING, Any

import numpy as np

from cellular_dsa_env.rendering.scene import Scene, scene_of
from cellular_dsa_env.rendering.text import as_text, status_line
from cellular_dsa_env.running.episode import Episode

if TYPE_CHECKING:  # most envs never draw, and so never import Pillow or matplotlib
    from PIL.Image import Image

    from cellular_dsa_env.rendering.picture import Painter
    from cellular_dsa_env.rendering.window import Window


class Renderer:
    """Renders one env's episodes. It only reads them."""

    _scene: Scene | None = None
    _painter: Painter | None = None
    _window: Window | None = None

    def render(self, episode: Episode, mode: str | None) -> Any:
        """Return a frame for `rgb_array`, text for `ansi`, and None for `human`."""
        scene = self._scene = scene_of(episode, self._scene)
        if mode == "ansi":
            return as_text(scene)
        if mode == "rgb_array":
            return np.array(self._paint(scene))
        if mode == "human":
            self._show(scene)
        return None

    def close(self) -> None:
        """Close the window, if there is one."""
        if self._window is not None:
            self._window.close()
        self._window = self._painter = None

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the backdrop and the window, which a copy makes for itself."""
        return {"_scene": self._scene}

    def _paint(self, scene: Scene) -> Image:
        from cellular_dsa_env.rendering.picture import Painter

        if self._painter is None or self._painter.network is not scene.episode.network:
            self._painter = Painter(scene.episode.scenario, scene.episode.network)
        return self._painter.paint(scene)

    def _show(self, scene: Scene) -> None:
        from cellular_dsa_env.rendering.window import Window

        window = self._window = self._window or Window()
        if not window.has_display:
            print(status_line(scene))
        elif window.is_open:
            window.show(self._paint(scene))
