"""Small, crowded scenarios for hypothesis, in which every feature meets every other."""

from hypothesis import strategies as st

from cellular_dsa_env import load_scenario

# Every time is a whole number of ticks, which floats hold exactly, so events often coincide.
TICK_HOURS = 1 / 256
TICK_S = 3600 * TICK_HOURS
EPISODE_TICKS = 48

fates = st.sampled_from(["hand-over", "drop", "finish"])


def hours(shortest, longest):
    return st.integers(shortest, longest).map(lambda ticks: ticks * TICK_HOURS)


def seconds(shortest, longest):
    return st.integers(shortest, longest).map(lambda ticks: ticks * TICK_S)


@st.composite
def scenarios(draw):
    """Up to 9 stations and 5 channels, with an `episode_hours` of a few hundred calls at most."""
    layout = draw(layouts())
    n_stations = load_scenario("grid4", layout=layout).n_stations
    n_users = draw(st.sampled_from([30, 12, 60, 1]))
    mobility = draw(st.one_of(mobilities(), st.just({})))
    drop_sinr_db = draw(st.sampled_from([1.8, -3.0, 8.0]))
    return load_scenario(
        "grid4",
        n_channels=draw(st.sampled_from([3, 2, 5, 1])),
        n_users=n_users,
        episode_hours=EPISODE_TICKS * TICK_HOURS,
        layout=layout,
        propagation=draw(propagations()),
        drop_sinr_db=drop_sinr_db,
        admission_sinr_db=drop_sinr_db + draw(st.sampled_from([0.0, 3.2])),
        mobility=mobility,
        schedule=draw(schedules(n_stations)),
        **draw(st.one_of(drawn_traffic(n_stations, n_users), traces(n_users, bool(mobility)))),
    )


@st.composite
def layouts(draw):
    kind = draw(st.sampled_from(["grid", "hex", "random", "tiers"]))
    spacing_m = draw(st.sampled_from([500, 2000]))
    layout = {"kind": kind, "spacing_m": spacing_m, "wrap_around": draw(st.booleans())}
    if kind == "tiers":
        return layout | {"tiers": 1}
    if kind == "random":
        return layout | {"n_stations": draw(st.integers(1, 9))}
    sides = st.sampled_from([3, 2, 1])
    return layout | {"rows": 2 if kind == "hex" else draw(sides), "columns": draw(sides)}


def propagations():
    return st.fixed_dictionaries(
        {
            "model": st.sampled_from(["papers", "winner-d1", "uma"]),
            "shadowing_correlation_m": st.sampled_from([0, 200]),
        }
    )


def mobilities():
    return st.fixed_dictionaries(
        {
            "speed_kmh": st.sampled_from([100, 20]),
            "moving_share": st.sampled_from([1.0, 0.4]),
            "hysteresis_db": st.sampled_from([3.0, 0.0, 12.0]),
        }
    )


def schedules(n_stations):
    stations = st.lists(st.integers(0, n_stations - 1), min_size=1, max_size=3, unique=True)
    phase = {"hours": hours(2, 12), "calls": fates}
    phases = st.one_of(
        st.fixed_dictionaries(phase, optional={"off": stations}),
        st.fixed_dictionaries(phase | {"on": stations}),
    )
    outage = st.fixed_dictionaries(
        {
            "start_hours": st.one_of(hours(8, EPISODE_TICKS), hours(0, 7)),
            "stations": stations,
            "calls": fates,
        },
        optional={"hours": hours(1, 12)},
    )
    outages = {"outages": st.one_of(st.lists(outage, min_size=3, max_size=6), st.just([]))}
    phased = {"phases": st.lists(phases, min_size=1, max_size=4), "repeat": st.booleans()}
    return st.one_of(st.fixed_dictionaries(outages), st.fixed_dictionaries(outages | phased))


@st.composite
def drawn_traffic(draw, n_stations, n_users):
    hotspot = {"station": draw(st.integers(0, n_stations - 1)), "radius_m": 200, "share": 0.5}
    return {
        "load_erlangs": n_stations * draw(st.sampled_from([3.0, 0.5])),
        "holding": draw(st.sampled_from(["exponential", "fixed", "lognormal", "gamma"])),
        "hotspots": [hotspot] if n_users > 1 and draw(st.booleans()) else [],
    }


@st.composite
def traces(draw, n_users, moving):
    call = st.tuples(seconds(0, EPISODE_TICKS), st.integers(0, n_users - 1), seconds(1, 24))
    # Calls that set off together could move at one instant, in an order that the model leaves open.
    start = (lambda call: call[0]) if moving else None
    return {"trace": draw(st.lists(call, min_size=15, max_size=30, unique_by=start))}


@st.composite
def radio_scenarios(draw):
    """The same networks, with any mix of the radio's options, incumbents and file traffic."""
    scenario = draw(scenarios())
    changes = {"link": draw(st.sampled_from(["uplink", "downlink"]))}
    changes |= {"n_neighbours": draw(st.sampled_from([3, 1, 10]))}
    changes |= {"reassign": draw(st.sampled_from([True, False]))}
    imperfections = {"sensing_error_db": 3, "report_loss": 0.3, "message_period_s": 2 * TICK_S}
    changes |= {key: value for key, value in imperfections.items() if draw(st.booleans())}
    if draw(st.booleans()):
        changes |= draw(st.sampled_from([{"p0_dbm": -60, "alpha": 0.8}, {"p0_dbm": -82}]))
    if draw(st.booleans()):
        changes["power_levels_db"] = [0, -6, -12]
    if scenario.n_stations <= 4 and draw(st.booleans()):
        changes |= {"sectors": 3, "tilt_deg": 3, "n_elements": draw(st.sampled_from([None, 4]))}
    if scenario.propagation.model == "uma" and draw(st.booleans()):
        changes |= {"model": "umi", "station_height_m": 5, "noise_dbm": -125}
        changes |= {"indoor_share": 0.5, "high_loss_share": 0}
    if draw(st.booleans()):
        listed = st.lists(incumbents(scenario), min_size=1, max_size=2)
        changes |= {"incumbents": draw(listed), "vacate": draw(st.sampled_from([True, False]))}
    if scenario.traffic.trace is None and draw(st.booleans()):
        # About as many files as calls, each taking about as long
        changes |= {"offered_mbps": 1.5 * scenario.load_erlangs, "file_mbit": 100}
        changes |= {"max_backoff_s": 20, "max_attempts": draw(st.sampled_from([3, 6]))}
    return scenario.with_changes(**changes)


def incumbents(scenario):
    place_m = st.floats(0, (0.8 if scenario.layout.wrap_around else 2) * scenario.layout.spacing_m)
    always = {
        "position_m": st.tuples(place_m, place_m),
        "channels": st.lists(st.integers(0, scenario.n_channels - 1), min_size=1, max_size=2),
        "power_dbm": st.sampled_from([20, 0]),
        "protection_db": st.sampled_from([-6, 15]),
    }
    switching = always | {"mean_on_s": st.just(40), "mean_off_s": st.just(60)}
    return st.one_of(st.fixed_dictionaries(switching), st.fixed_dictionaries(always))
