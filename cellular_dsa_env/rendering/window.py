"""The window of the `human` mode, in whichever toolkit matplotlib finds."""

import time

import numpy as np
from matplotlib import pyplot as plt
from PIL.Image import Image

from cellular_dsa_env.rendering.modes import RENDER_FPS
from cellular_dsa_env.rendering.picture import FRAME_SIZE

DPI = 100


class Window:
    """Shows frames at no more than `RENDER_FPS`, and never waits for the user.

    Attributes:
        has_display: False where no window can open.
    """

    def __init__(self) -> None:
        width, height = FRAME_SIZE
        with plt.rc_context({"toolbar": "none"}):
            self._figure = plt.figure(figsize=(width / DPI, height / DPI), dpi=DPI)
        self.has_display = self._figure.canvas.required_interactive_framework is not None
        if not self.has_display:
            self.close()
            return
        axes = self._figure.add_axes((0, 0, 1, 1))
        axes.set_axis_off()
        self._image = axes.imshow(np.zeros((height, width, 3), np.uint8), interpolation="bilinear")
        self._next_frame_s = 0.0
        self._figure.show()

    @property
    def is_open(self) -> bool:
        """Once the user has closed the window, the episode runs on unseen."""
        return plt.fignum_exists(self._figure.number)

    def show(self, frame: Image) -> None:
        """Replace the picture."""
        self._image.set_data(np.asarray(frame))
        time.sleep(max(self._next_frame_s - time.monotonic(), 0))
        self._next_frame_s = time.monotonic() + 1 / RENDER_FPS
        self._figure.canvas.draw_idle()
        self._figure.canvas.flush_events()

    def close(self) -> None:
        """Close the window at once."""
        plt.close(self._figure)
