"""How settings bear on one another: which imply others, and which leave others without effect."""

import math

import numpy as np

from cellular_dsa_env.errors import ScenarioError
from cellular_dsa_env.generation.area import TieredArea
from cellular_dsa_env.generation.layout import place_stations
from cellular_dsa_env.limits import MAX_USERS
from cellular_dsa_env.scenario.keys import DEFAULTS, Flat, validated
from cellular_dsa_env.settings import Incumbent, ScenarioSettings

INCUMBENTS = "sharing.incumbents"
MATRIX = "propagation.loss_matrix_db"
PHASES = "schedule.phases"
TRACE = "traffic.trace"
USERS = "layout.users"
PLACEMENT = "layout.user_placement"
PER_STATION = "layout.users_per_station"
SERIES = "traffic.load_series"
LINK, WRAPS, WRAP_SHAPE = "radio.link", "layout.wrap_around", "layout.wrap_shape"
AUTO_USERS_PER_STATION = 50
AUTO_LINKS = 50_000_000  # a larger network gets fewer users for each station, to spare memory
# Calls have no use for it, but it goes with the noise, so files inherit it from them.
BANDWIDTH = "files.channel_khz"
OF_ONE_LINK = ("radio.tx_power_dbm", "radio.p0_dbm", "radio.alpha")
# TR 36.942's rates: up to 2 bit/s/Hz on the uplink, and 4.4 on the downlink
RATES: dict[str, Flat] = {
    "uplink": {"files.efficiency": 0.4, "files.max_sinr_db": 15.0},
    "downlink": {"files.efficiency": 0.6, "files.max_sinr_db": 22.0},
}

WITH_HEIGHTS = ("winner-d1", "uma", "umi")
FORMULAS = ("papers", "winner-b3", "function", *WITH_HEIGHTS)

# A choice, and for each setting that depends on it, the values under which that has an effect.
APPLIES_TO: dict[str, dict[str, tuple[str, ...]]] = {
    "layout.kind": {
        "layout.rows": ("grid", "hex"),
        "layout.columns": ("grid", "hex"),
        "layout.n_stations": ("random",),
        "layout.spacing_m": ("grid", "hex", "random", "tiers", "schematic"),
        "layout.tiers": ("tiers",),
        "layout.sites": ("sites",),
        "layout.margin_m": ("sites",),
        "layout.rings": ("rings",),
        "layout.user_ring_m": ("rings",),
    },
    "propagation.model": {
        "layout.wrap_around": FORMULAS,
        "radio.frequency_ghz": FORMULAS,
        "propagation.line_of_sight": WITH_HEIGHTS,
        "propagation.indoor_share": ("uma", "umi"),
        "layout.sectors": FORMULAS,
        "antenna.gain_dbi": FORMULAS,
        "sharing.incumbents": FORMULAS,
        "propagation.function": ("function",),
        MATRIX: ("matrix",),
    },
    "traffic.holding": {"traffic.holding_cv": ("lognormal", "gamma")},
}
# Giving one of these makes the choice as well.
IMPLIES = {
    "layout.n_stations": ("layout.kind", "random"),
    "layout.sites": ("layout.kind", "sites"),
    "layout.rings": ("layout.kind", "rings"),
    "layout.tiers": ("layout.kind", "tiers"),
    "propagation.function": ("propagation.model", "function"),
    MATRIX: ("propagation.model", "matrix"),
}


def merge(inherited: Flat, changes: Flat, defaults: Flat | None = None) -> Flat:
    """Apply changes. An inherited setting that loses its effect goes; a new one is an error.

    `defaults` take the place of what the changes would imply.
    """
    implied = _implied(inherited, changes)
    implied |= _implied_users(inherited, implied | changes)
    implied |= _implied_by_link(DEFAULTS | inherited, changes)
    implied |= _implied_wrap({**DEFAULTS, **inherited, **implied, **changes}, changes)
    implied |= defaults or {}
    merged = {**DEFAULTS, **inherited, **implied, **changes}
    if PHASES not in changes:
        _refuse_phases_of_another_grid(DEFAULTS | inherited, merged)
    unused, fixed = without_effect(merged), derived(merged)
    for key, reason in unused.items():
        if changes.get(key) not in (None, (), fixed.get(key)):
            raise ScenarioError(f"{key} has no effect {reason}")
    merged |= {key: DEFAULTS[key] for key in unused} | fixed
    if merged[INCUMBENTS] and merged["layout.wrap_around"] and INCUMBENTS not in changes:
        merged[INCUMBENTS] = _wrapped_incumbents(merged)
    return merged


def _wrapped_incumbents(values: Flat) -> tuple[Incumbent, ...]:
    """Inherited ones come round into an area that has shrunk. Any others outside are refused."""
    layout = {k: v for k, v in values.items() if k.startswith("layout.")}
    _, area = place_stations(validated(ScenarioSettings, layout), np.random.default_rng(0))
    return tuple(
        each.model_copy(update={"position_m": tuple(area.fold(np.array(each.position_m)).tolist())})
        if area.distance_outside_m(each.position_m)
        else each
        for each in values[INCUMBENTS]
    )


def derived(values: Flat) -> Flat:
    """The values that follow from the user's data."""
    fixed: Flat = {}
    if values[USERS] is not None:
        fixed["n_users"] = len(values[USERS])
    elif values[MATRIX] is not None and values["propagation.model"] == "matrix":
        fixed["n_users"] = len(values[MATRIX].loss_db)
    elif values[PER_STATION] is not None:
        fixed["n_users"] = _count_users(values)
    if (trace := values[TRACE]) is not None:
        fixed["load_erlangs"] = trace.load_erlangs
        fixed["traffic.mean_holding_s"] = float(trace.duration_s.mean())
    elif (offered_mbps := values["offered_mbps"]) is not None:  # as if all went at the top rate
        top_bits_per_hz = math.log2(1 + 10 ** (values["files.max_sinr_db"] / 10))
        top_mbps = values["files.efficiency"] * values["files.channel_khz"] / 1000 * top_bits_per_hz
        fixed["load_erlangs"] = offered_mbps / top_mbps
        fixed["traffic.mean_holding_s"] = values["files.file_mbit"] / top_mbps
    return fixed


def without_effect(values: Flat) -> dict[str, str]:
    """The keys that make no difference in this combination, each with the reason."""
    unused = {
        key: f"when {choice} is {values[choice]!r}"
        for choice, dependants in APPLIES_TO.items()
        for key, relevant in dependants.items()
        if values[choice] not in relevant
    }
    lists_users = values[USERS] is not None
    if lists_users or values["propagation.model"] == "matrix":
        reason = "when a list of positions or a loss matrix gives the users"
        drawing = ["n_users", PLACEMENT, PER_STATION, "layout.min_distance_m"]
        unused |= dict.fromkeys(drawing, reason)
    elif values[PER_STATION] is not None:
        unused["n_users"] = f"beside {PER_STATION}"
    if lists_users or values[PLACEMENT] != "uniform":
        unused["layout.user_ring_m"] = "unless the users are drawn uniformly"
    if values[SERIES] is not None:
        unused["traffic.daily_profile"] = f"beside {SERIES}"
    if lists_users and not values["layout.wrap_around"]:
        unused["layout.margin_m"] = "when the users' positions are given"
    if values[WRAP_SHAPE] == "hexagon" and values[WRAPS]:
        unused["layout.margin_m"] = f"when {WRAP_SHAPE} is 'hexagon'"
    if not _has_shadowing(values):
        unused["propagation.shadowing_correlation_m"] = "without propagation.shadowing_db"
    if values[TRACE] is not None:
        drawn = [key for key in values if key.startswith("traffic.") and key != TRACE]
        unused |= dict.fromkeys(["load_erlangs", *drawn], "when traffic.trace gives the calls")
    if values["mobility.speed_kmh"] == 0:
        moving = ["mobility.moving_share", "mobility.hysteresis_db"]
        unused |= dict.fromkeys(moving, "while mobility.speed_kmh is 0")
    if not values[PHASES]:
        unused["schedule.repeat"] = "without schedule.phases"
    return _radio_without_effect(values) | _traffic_without_effect(values) | unused


def _radio_without_effect(values: Flat) -> dict[str, str]:
    unused = {}
    if values["radio.p0_dbm"] is None:
        unused["radio.alpha"] = "without radio.p0_dbm"
    if values["layout.sectors"] == 1 or values["propagation.model"] == "matrix":
        pattern = [key for key in values if key.startswith("antenna.") and "gain" not in key]
        unused |= dict.fromkeys(pattern, "without layout.sectors")
        if (model := values["propagation.model"]) not in WITH_HEIGHTS:
            heights = ["propagation.station_height_m", "propagation.user_height_m"]
            unused |= dict.fromkeys(heights, f"when propagation.model is {model!r}")
    if not values["sharing.incumbents"] or values["propagation.model"] == "matrix":
        unused |= dict.fromkeys(["sharing.vacate", "service.max_harm"], "without incumbents")
    if values["layout.kind"] == "rings":
        unused[WRAPS] = "when layout.kind is 'rings'"
    if values["layout.kind"] != "sites" or not values[WRAPS]:
        unused[WRAP_SHAPE] = "unless a site list wraps around"
    if values["antenna.n_elements"]:
        unused.setdefault("antenna.vertical_beamwidth_deg", "beside antenna.n_elements")
    if not values["propagation.indoor_share"] or values["propagation.model"] not in ("uma", "umi"):
        unused["propagation.high_loss_share"] = "without propagation.indoor_share"
    if not values["radio.reassign"] or values["offered_mbps"] is not None:
        unused["service.max_reassignment"] = "unless there are calls, with radio.reassign"
    return unused


def _count_users(values: Flat) -> int:
    dropped = without_effect(values)
    layout = {k: v for k, v in values.items() if k.startswith("layout.") and k not in dropped}
    n_stations, given = validated(ScenarioSettings, layout).n_stations, values[PER_STATION]
    if given == "auto":
        each = min(AUTO_USERS_PER_STATION, max(2, AUTO_LINKS // n_stations**2))
        callers = 0 if values[TRACE] is None else values[TRACE].user.max() + 1
        return int(max(each * n_stations, DEFAULTS["n_users"], callers))
    if isinstance(given, tuple) and len(given) != n_stations:
        raise ScenarioError(f"{PER_STATION} has {len(given)} numbers for {n_stations} stations")
    count = sum(given) if isinstance(given, tuple) else given * n_stations
    if not 1 <= count <= MAX_USERS:
        raise ScenarioError(f"{PER_STATION} makes {count:,} users, not 1 to {MAX_USERS:,}")
    return int(count)


def _implied_users(inherited: Flat, changes: Flat) -> Flat:
    """Return the placement of users that follows from a change to or from listed sites."""
    implied: Flat = {}
    was_listed = inherited.get("layout.kind") == "sites"
    is_listed = changes.get("layout.kind", inherited.get("layout.kind")) == "sites"
    if is_listed and not was_listed:
        implied = {PLACEMENT: "in-cells", PER_STATION: "auto"}
    if was_listed and not is_listed:
        implied[PLACEMENT] = "uniform"
    if "n_users" in changes:
        implied[PER_STATION] = None
    is_uniform = (DEFAULTS | inherited | implied)[PLACEMENT] == "uniform"
    if isinstance(changes.get(PER_STATION), tuple) and is_uniform:
        implied[PLACEMENT] = "in-cells" if is_listed else "near-stations"
    return implied


def _implied_by_link(before: Flat, changes: Flat) -> Flat:
    """Return the defaults that replace what was set for the other link's transmitters."""
    link = (before | changes)[LINK]
    if link != before[LINK]:
        return {key: DEFAULTS[key] for key in OF_ONE_LINK} | RATES[link]
    return RATES[link] if before["offered_mbps"] is None else {}


def _implied_wrap(merged: Flat, changes: Flat) -> Flat:
    """Listed sites that stand in whole tiers wrap as their hexagons do, with users all over."""
    sites = merged["layout.sites"]
    if sites is None or not (changes.keys() & {"layout.sites", WRAPS}):
        return {}
    has_margin = merged["layout.margin_m"] is not None
    if merged[WRAPS] and not has_margin and TieredArea.around(sites.xy_m, wraps=True):
        is_uniform = "layout.sites" in changes and not isinstance(merged[PER_STATION], tuple)
        return {WRAP_SHAPE: "hexagon"} | ({PLACEMENT: "uniform"} if is_uniform else {})
    return {WRAP_SHAPE: "rectangle"}


def _traffic_without_effect(values: Flat) -> dict[str, str]:
    if values["offered_mbps"] is not None and values[TRACE] is None:
        of_calls = ["load_erlangs", "traffic.mean_holding_s", "traffic.holding"]
        of_calls += ["traffic.holding_cv", "service.max_blocking", "service.max_dropping"]
        return dict.fromkeys(of_calls, "while offered_mbps makes the traffic files")
    of_files = ["service.max_retransmission", *(key for key in values if key.startswith("files."))]
    of_files.remove(BANDWIDTH)
    unused = dict.fromkeys(of_files, "without offered_mbps")
    return unused | (
        {"offered_mbps": "when traffic.trace gives the calls"} if values[TRACE] else {}
    )


def _refuse_phases_of_another_grid(before: Flat, after: Flat) -> None:
    """On a larger network, they would switch off every station that they do not know of."""
    old_size, new_size = (
        each["layout.kind"] in ("grid", "hex") and (each["layout.rows"], each["layout.columns"])
        for each in (before, after)
    )
    if old_size and old_size != new_size and any(phase.on for phase in before[PHASES]):
        raise ScenarioError(
            f"the inherited {PHASES} list the stations of a {old_size[0]} x {old_size[1]} grid: "
            "give phases for the new layout too, or phases = []"
        )


def _has_shadowing(values: Flat) -> bool:
    model, spread_db = values["propagation.model"], values["propagation.shadowing_db"]
    if model in WITH_HEIGHTS and values["propagation.line_of_sight"] == "random":
        return True  # line of sight is correlated in the same way
    return model not in ("function", "matrix") if spread_db is None else bool(spread_db)


def _implied(inherited: Flat, changes: Flat) -> Flat:
    given = {key for key, value in changes.items() if value is not None}
    implied: Flat = dict(IMPLIES[key] for key in IMPLIES if key in given)
    if "layout.sites" in given:  # real sites do not inherit a made-up layout's torus
        implied["layout.wrap_around"] = False
    if inherited.get("offered_mbps") is not None:  # a file's time says nothing of a call's
        implied["traffic.mean_holding_s"] = DEFAULTS["traffic.mean_holding_s"]
    if TRACE in given:  # so that no call is left out, unless the user asks for a shorter run
        hours = (DEFAULTS | inherited)["episode_hours"]
        implied["episode_hours"] = max(hours, float(changes[TRACE].time_s[-1] // 3600 + 1))
        implied["scoring_hours"] = "auto"
    if SERIES in given:
        hours = (DEFAULTS | inherited)["episode_hours"]
        implied["episode_hours"] = max(hours, changes[SERIES].hours)
        implied["scoring_hours"] = "auto"
    if "episode_hours" in given:  # a length that the user chose holds for every kind of run
        implied["scoring_hours"] = changes["episode_hours"]
    # A matrix replaces a made-up layout, unless that is described along with it.
    made_up = inherited.get("layout.kind") != "sites"
    if MATRIX in given and made_up and not given & {"layout.rows", "layout.columns"}:
        implied.setdefault("layout.kind", "schematic")
    return implied
