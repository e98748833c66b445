"""A scene as a picture: the map on the left, the panel on the right."""

from PIL import Image

from cellular_dsa_env.rendering import panel, style
from cellular_dsa_env.rendering.network_map import NetworkMap
from cellular_dsa_env.rendering.scene import Scene
from cellular_dsa_env.scenario import Network, Scenario

MAP_SIDE, MARGIN = 544, 16
PANEL_LEFT = MAP_SIDE + 3 * MARGIN
FRAME_SIZE = PANEL_LEFT + panel.WIDTH + 2 * MARGIN, MAP_SIDE + 2 * MARGIN  # codecs like 16s


class Painter:
    """Paints the frames of one layout. Whatever never changes is drawn once."""

    def __init__(self, scenario: Scenario, network: Network) -> None:
        self.network = network
        self._map = NetworkMap(scenario, network, MAP_SIDE)
        self._panel = panel.Panel(scenario, MAP_SIDE)

    def paint(self, scene: Scene) -> Image.Image:
        """Draw one frame."""
        frame = Image.new("RGB", FRAME_SIZE, style.PAGE)
        network_map = self._map.paint(scene)
        left, top = (MARGIN + (MAP_SIDE - length) // 2 for length in network_map.size)
        frame.paste(network_map, (left, top))
        frame.paste(self._panel.paint(scene), (PANEL_LEFT, MARGIN))
        return frame
