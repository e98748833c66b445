"""Every setting, with its type, range and default. `docs/scenarios.md` explains them."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictInt

from cellular_dsa_env import limits
from cellular_dsa_env.errors import ScenarioError, suggestion
from cellular_dsa_env.importers.antennas import Cells as ListedCells
from cellular_dsa_env.importers.load_series import LoadSeries
from cellular_dsa_env.importers.own_loss import LossFunction, LossMatrix
from cellular_dsa_env.importers.places import Sites, Users
from cellular_dsa_env.importers.trace import Trace


def _refuse_bool(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"should be a number, not {value}")
    return value


Whole = Annotated[int, BeforeValidator(_refuse_bool)]
Real = Annotated[float, BeforeValidator(_refuse_bool)]
Share = Annotated[Real, Field(ge=0, le=1)]
Hours = Annotated[Real, Field(ge=1e-9, le=1e9)]
Length = Annotated[Real, Field(ge=1, le=1e6)]
Coordinate = Annotated[Real, Field(ge=-limits.MAX_COORDINATE_M, le=limits.MAX_COORDINATE_M)]
StationCount = Annotated[Whole, Field(ge=1, le=limits.MAX_STATIONS)]
UserCount = Annotated[Whole, Field(ge=0, le=limits.MAX_USERS)]
StationRef = StrictInt | str  # a number from 0, or a name
CallsInProgress = Literal["finish", "hand-over", "drop"]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Ring(Section):
    """Stations spaced evenly round a circle about the origin, the first of them due east."""

    stations: StationCount
    radius_m: Length


class Layout(Section):
    """Where stations and users are."""

    kind: Literal["grid", "hex", "random", "sites", "rings", "tiers", "schematic"] = "grid"
    rows: StationCount = 1
    columns: StationCount = 1
    n_stations: StationCount | None = None
    tiers: Annotated[Whole, Field(ge=1, le=57)] | None = None
    spacing_m: Length = 2000.0
    wrap_around: bool = False
    wrap_shape: Literal["rectangle", "hexagon"] = "rectangle"
    sectors: Annotated[Whole, Field(ge=1, le=12)] | Literal["listed"] = 1
    rings: Annotated[tuple[Ring, ...], Field(min_length=1)] | None = None
    user_ring_m: tuple[Annotated[Real, Field(ge=0, le=1e6)], Length] | None = None
    sites: Sites | None = None
    margin_m: Length | None = None
    users: Users | None = None
    min_distance_m: Real = Field(default=0.0, ge=0, le=1e6)
    user_placement: Literal["uniform", "in-cells", "near-stations"] = "uniform"
    users_per_station: UserCount | tuple[UserCount, ...] | Literal["auto"] | None = None


class Radio(Section):
    """The link's direction, powers and thresholds."""

    link: Literal["uplink", "downlink"] = "uplink"
    p0_dbm: Annotated[Real, Field(ge=-200, le=70)] | None = None
    alpha: Share = 1.0
    power_levels_db: tuple[Annotated[Real, Field(ge=-100, le=0)], ...] = (0.0,)
    tx_power_dbm: Real = Field(default=23.0, ge=-100, le=70)
    noise_dbm: Real = Field(default=-100.0, ge=-300, le=70)
    frequency_ghz: Real = Field(default=2.6, ge=0.01, le=300)
    admission_sinr_db: Real = Field(default=5.0, ge=-300, le=300)
    drop_sinr_db: Real = Field(default=1.8, ge=-300, le=300)
    reassign: bool = False


class Antenna(Section):
    """The stations' antennas, where a site list does not describe them."""

    gain_dbi: Annotated[Real, Field(ge=-30, le=60)] | None = None
    azimuth_deg: Real = Field(default=30.0, ge=-360, le=360)
    beamwidth_deg: Real = Field(default=70.0, ge=1, le=360)
    tilt_deg: Real = Field(default=15.0, ge=-90, le=90)
    vertical_beamwidth_deg: Real = Field(default=10.0, ge=1, le=360)
    n_elements: Annotated[Whole, Field(ge=1, le=256)] | None = None


class Propagation(Section):
    """The loss between a user and a station. None stands for the model's own value."""

    model: Literal["papers", "winner-d1", "winner-b3", "uma", "umi", "function", "matrix"] = (
        "papers"
    )
    shadowing_db: Annotated[Real, Field(ge=0, le=30)] | None = None
    shadowing_correlation_m: Real = Field(default=0.0, ge=0, le=1e6)
    line_of_sight: Literal["random", "always", "never"] = "random"
    station_height_m: Annotated[Real, Field(ge=2, le=150)] | None = None
    user_height_m: Real = Field(default=1.5, ge=1.5, le=10)
    indoor_share: Share = 0.0
    high_loss_share: Share = 0.5
    function: LossFunction | None = None
    loss_matrix_db: LossMatrix | None = None


class Hotspot(Section):
    """A disc, around a station or a point, that makes a share of all calls."""

    share: Real = Field(gt=0, le=1)
    radius_m: Length
    station: StationRef | None = None
    centre_m: tuple[Coordinate, Coordinate] | None = None


class Traffic(Section):
    """When and where calls start, and how long they last."""

    mean_holding_s: Real = Field(default=60.0, gt=0, le=1e9)
    holding: Literal["exponential", "fixed", "lognormal", "gamma"] = "exponential"
    holding_cv: Real = Field(default=1.0, ge=0.01, le=10)
    daily_profile: tuple[Annotated[Real, Field(ge=0, le=1e12)], ...] = ()
    load_series: LoadSeries | None = None
    hotspots: tuple[Hotspot, ...] = ()
    trace: Trace | None = None


class FileTraffic(Section):
    """The files that `offered_mbps` brings in place of calls, and the rates at which they go."""

    file_mbit: Real = Field(default=4.2, ge=1e-6, le=1e6)
    channel_khz: Real = Field(default=720.0, ge=0.1, le=1e7)
    efficiency: Real = Field(default=0.6, ge=0.01, le=1)
    max_sinr_db: Real = Field(default=22.0, ge=-20, le=100)
    max_backoff_s: Real = Field(default=0.96, ge=1e-6, le=3600)
    max_attempts: Whole = Field(default=100, ge=1, le=10_000)


class Reports(Section):
    """How well stations know the interference and their neighbours."""

    n_neighbours: Whole = Field(default=8, ge=1, le=64)
    report_error_db: Real = Field(default=2.0, ge=0, le=30)
    report_loss: Share = 0.0
    message_period_s: Real = Field(default=0.0, ge=0, le=1e9)
    sensing_error_db: Real = Field(default=0.0, ge=0, le=30)


class Incumbent(Section):
    """Another user of some channels, such as a radar. Without the two times, it is always on."""

    position_m: tuple[Coordinate, Coordinate]
    channels: tuple[Annotated[Whole, Field(ge=0)], ...] = Field(min_length=1)
    power_dbm: Real = Field(default=30.0, ge=-100, le=120)
    height_m: Real = Field(default=10.0, ge=2, le=10)
    protection_db: Real = Field(default=-6.0, ge=-60, le=100)
    mean_on_s: Annotated[Real, Field(ge=1, le=1e9)] | None = None
    mean_off_s: Annotated[Real, Field(ge=1, le=1e9)] | None = None


class Sharing(Section):
    """Who else uses the band, and whether calls make way for them."""

    incumbents: tuple[Incumbent, ...] = Field(default=(), max_length=limits.MAX_INCUMBENTS)
    vacate: bool = False


class Mobility(Section):
    """How calls move. At speed 0 they do not."""

    speed_kmh: Real = Field(default=0.0, ge=0, le=1e5)
    moving_share: Share = 1.0
    hysteresis_db: Real = Field(default=3.0, ge=0, le=300)


class ScheduledPhase(Section):
    """A stretch of time in which only the stations `on` work, or all but those `off`."""

    hours: Hours
    on: tuple[StationRef, ...] | None = None
    off: tuple[StationRef, ...] | None = None
    calls: CallsInProgress = "finish"


class Outage(Section):
    """A one-off failure of some stations. Without `hours`, they never come back."""

    start_hours: Real = Field(ge=0, le=1e9)
    hours: Hours | None = None
    stations: tuple[StationRef, ...] = Field(min_length=1)
    calls: CallsInProgress = "drop"


class Schedule(Section):
    """When stations are switched off."""

    phases: tuple[ScheduledPhase, ...] = ()
    repeat: bool = True
    outages: tuple[Outage, ...] = ()


class Service(Section):
    """The limits within which a station or the network is serviceable."""

    max_blocking: Share = 0.05
    max_dropping: Share = 0.005
    max_reassignment: Share | None = None
    max_retransmission: Share = 0.05
    max_harm: Share = 0.05


class TrafficKind(NamedTuple):
    """What differs between calls and files, outside the engine and the table of measures.

    Attributes:
        arrival: The word for what arrives.
        request: The word for what is counted.
        size_key: The setting that says how much one arrival carries.
        amounts: What a step delivers, by its name in an env's info.
        short_warmups_hours: Round lengths of a warm-up under 12 hours, for arrivals that come fast.
    """

    load_unit: str
    load_unit_name: str
    arrival: str
    request: str
    size_key: str
    amounts: tuple[str, ...] = ()
    short_warmups_hours: tuple[float, ...] = ()


TRAFFIC_KINDS = {  # by the setting that gives the load
    "load_erlangs": TrafficKind("E", "Erlangs", "call", "call", size_key="traffic.mean_holding_s"),
    "offered_mbps": TrafficKind(
        "Mbit/s",
        "Mbit/s",
        "file",
        "attempt",
        size_key="files.file_mbit",
        amounts=("delivered_mbit",),
        short_warmups_hours=(0.25, 0.5, 1, 2, 5),
    ),
}


class ScenarioSettings(Section):
    """Settings that are each valid alone. A `Scenario` is valid as a whole."""

    name: str = Field(default="scenario", min_length=1)
    description: str = ""
    n_channels: Whole = Field(default=20, ge=1, le=limits.MAX_CHANNELS)
    n_users: Whole = Field(default=200, ge=1, le=limits.MAX_USERS)
    load_erlangs: Real = Field(default=10.0, ge=0, le=limits.MAX_LOAD_ERLANGS)
    offered_mbps: Annotated[Real, Field(ge=0, le=1e7)] | None = None
    episode_hours: Hours = 24.0
    scoring_hours: Hours | Literal["auto"] = "auto"
    warmup_calls: Whole = Field(default=6000, ge=0, le=10**9)
    layout_seed: Annotated[Whole, Field(ge=0)] | None = None
    layout: Layout = Field(default_factory=Layout)
    radio: Radio = Field(default_factory=Radio)
    antenna: Antenna = Field(default_factory=Antenna)
    propagation: Propagation = Field(default_factory=Propagation)
    traffic: Traffic = Field(default_factory=Traffic)
    files: FileTraffic = Field(default_factory=FileTraffic)
    reports: Reports = Field(default_factory=Reports)
    sharing: Sharing = Field(default_factory=Sharing)
    mobility: Mobility = Field(default_factory=Mobility)
    schedule: Schedule = Field(default_factory=Schedule)
    service: Service = Field(default_factory=Service)

    @property
    def has_files(self) -> bool:
        """Whether the traffic is files, not calls."""
        return self.offered_mbps is not None

    @property
    def load_key(self) -> str:
        """The setting that gives the offered load: `load_erlangs`, or `offered_mbps` for files."""
        return "offered_mbps" if self.has_files else "load_erlangs"

    @property
    def load(self) -> float:
        """The offered load, in `load_unit`."""
        return float(getattr(self, self.load_key))

    @property
    def load_unit(self) -> str:
        """`E` or `Mbit/s`."""
        return self.traffic_kind.load_unit

    @property
    def traffic_kind(self) -> TrafficKind:
        """The unit and the words for calls, or for files."""
        return TRAFFIC_KINDS[self.load_key]

    @property
    def n_stations(self) -> int:
        """How many stations there are, on or off. Each cell of a site is one."""
        if (cells := self.listed_cells) is not None:
            return len(cells.site)
        return self.n_sites * (1 if self.layout.sectors == "listed" else self.layout.sectors)

    @property
    def listed_cells(self) -> ListedCells | None:
        """The site list's own cells, if sectors are asked for and it describes them."""
        layout = self.layout
        cells = layout.sites.cells if layout.sites and layout.sectors != 1 else None
        is_aimed = cells is not None and not np.isnan(cells.azimuth_deg).all()
        return cells if is_aimed or layout.sectors == "listed" else None

    @property
    def n_sites(self) -> int:
        """How many masts there are."""
        layout, matrix = self.layout, self.propagation.loss_matrix_db
        if layout.tiers is not None:
            return 1 + 3 * layout.tiers * (layout.tiers + 1)
        if layout.rings is not None:
            return sum(ring.stations for ring in layout.rings)
        if layout.kind == "schematic" and matrix is not None:
            return int(matrix.loss_db.shape[1])
        return (
            len(layout.sites) if layout.sites else layout.n_stations or layout.rows * layout.columns
        )

    @property
    def station_names(self) -> tuple[str, ...]:
        """The names in the site list or over the loss matrix, or else `bs_0`, `bs_1`, ..."""
        sites, sectors = self.layout.sites, self.n_stations // self.n_sites
        if (cells := self.listed_cells) is not None and cells.names:
            return cells.names
        if sites is not None and sites.names and sectors > 1:
            return tuple(
                f"{name}/{sector + 1}" for name in sites.names for sector in range(sectors)
            )
        for data in (sites, self.propagation.loss_matrix_db):
            if data is not None and data.names:
                return data.names
        return tuple(f"bs_{station}" for station in range(self.n_stations))

    @property
    def listed_quantities(self) -> tuple[str, ...]:
        """Which of a site list's columns about antennas have an effect."""
        if self.listed_cells is None and self.layout.sectors != "listed":
            return () if self.layout.sectors == 1 else ("azimuth_deg",)
        power = ("power_dbm", "cell_power_dbm") if self.radio.link == "downlink" else ()
        return "azimuth_deg", "height_m", "gain_dbi", "tilt_deg", *power

    @property
    def series_columns(self) -> NDArray[np.intp]:
        """For each station, the load series' column for it or its mast, or -1 if there is none."""
        series, sites, names = self.traffic.load_series, self.layout.sites, self.station_names
        assert series is not None
        if sites is None or not (sites.names or self.listed_cells):
            return series.columns_of(names)
        evenly = np.arange(len(names)) // (len(names) // len(sites))
        masts = evenly if self.listed_cells is None else self.listed_cells.site
        return series.columns_of(names, [sites.labels[mast] for mast in masts])

    def station_numbers(self, stations: Iterable[int | str]) -> list[int]:
        """The numbers of stations that are given by number or by name."""
        return [self._station_number(station) for station in stations]

    def _station_number(self, station: int | str) -> int:
        if isinstance(station, str):
            names = self.station_names
            if station not in names:
                raise ScenarioError(f"no station is named {station!r}{suggestion(station, names)}")
            return names.index(station)
        last = self.n_stations - 1
        if not 0 <= station <= last:
            raise ScenarioError(f"there is no station {station}: they are 0 to {last}")
        return station
