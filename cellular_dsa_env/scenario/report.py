"""One short report for each data file: what was read, what was not, and what the sites will get."""

from collections.abc import Iterator

import numpy as np

from cellular_dsa_env.arrays import Floats
from cellular_dsa_env.errors import listing
from cellular_dsa_env.generation.cells import cells_of
from cellular_dsa_env.importers.data import Data
from cellular_dsa_env.importers.places import Sites
from cellular_dsa_env.importers.tables import counted
from cellular_dsa_env.scenario.combining import WITH_HEIGHTS
from cellular_dsa_env.scenario.keys import values_of
from cellular_dsa_env.settings import ScenarioSettings

THERMAL_NOISE_DBM_HZ = -174


def reports_of(scenario: ScenarioSettings) -> Iterator[str]:
    """Yield the report on each of a scenario's data settings that has anything to say."""
    for data in values_of(scenario).values():
        lines = list(data.notes) if isinstance(data, Data) else []
        if isinstance(data, Sites):
            lines += _on_unused_columns(scenario, data)
            lines += [_radio_model(scenario)] if data.is_from_file else []
        if (series := scenario.traffic.load_series) is not None and data is series:
            lines += series.notes_on(scenario.series_columns, scenario.load_key)
        if lines:
            yield "\n  ".join(lines)
    floor_dbm = THERMAL_NOISE_DBM_HZ + 10 * np.log10(1000 * scenario.files.channel_khz)
    if scenario.has_files and scenario.radio.noise_dbm < floor_dbm:
        yield f"noise_dbm is under the thermal floor of channel_khz, which is {floor_dbm:.1f} dBm."


def _on_unused_columns(scenario: ScenarioSettings, sites: Sites) -> Iterator[str]:
    found = sites.antennas.headings
    unused = [text for key in found if key not in scenario.listed_quantities for text in found[key]]
    mend = 'sectors = "listed"' if scenario.listed_cells is None else 'link = "downlink"'
    if unused:
        yield f"Not used without {mend}: {listing(unused)}."


def _radio_model(scenario: ScenarioSettings) -> str:
    radio, cells = scenario.radio, cells_of(scenario)
    is_sector = ~np.isnan(cells.azimuth_deg)
    parts = [f"{_span(cells.power_dbm)} dBm on each channel"]
    parts.append("no power control" if radio.p0_dbm is None else "power control")
    if scenario.propagation.loss_matrix_db is not None:
        return f"Radio: {radio.link} with the matrix's losses, {', '.join(parts)}."
    antennas = []
    if is_sector.any():
        tilt_deg = _span(cells.tilt_deg[is_sector])
        antennas.append(f"{counted(is_sector.sum(), 'sector')} tilted {tilt_deg} degrees")
    if not is_sector.all():
        antennas.append(counted((~is_sector).sum(), "omnidirectional station"))
    parts.append(f"{' and '.join(antennas)}, {_span(cells.gain_dbi)} dBi")
    if is_sector.any() or scenario.propagation.model in WITH_HEIGHTS:
        parts.append(f"{_span(cells.height_m)} m high")
    model = f"path loss {scenario.propagation.model!r} at {radio.frequency_ghz:g} GHz"
    return f"Radio: {radio.link}, {model}, {', '.join(parts)}."


def _span(values: Floats) -> str:
    return " to ".join(dict.fromkeys(f"{value:.3g}" for value in (values.min(), values.max())))
