"""The networks on which everything is timed."""

import cellular_dsa_env as dsa

USERS_PER_STATION = 40
LIGHT, OVERLOAD = 0.03, 0.5  # Erlangs for each channel of each station


def grid(rows: int, columns: int, n_channels: int, load: float) -> dsa.Scenario:
    """`grid49` at another size."""
    n_stations = rows * columns
    weight = "light load" if load == LIGHT else "overload"
    return dsa.load_scenario(
        "grid49",
        name=f"{n_stations:,} stations, {n_channels} channels, {weight}",
        rows=rows,
        columns=columns,
        n_channels=n_channels,
        n_users=USERS_PER_STATION * n_stations,
        load_erlangs=load * n_channels * n_stations,
        layout_seed=0,
    )


def networks() -> list[dsa.Scenario]:
    """The main preset, those that have most going on, the downlink, and grids from tiny to huge."""
    return [
        *map(dsa.load_scenario, ("grid49", "grid9-dynamic", "hex-city")),
        *map(dsa.load_scenario, ("macro", "shared-band", "arena", "urban", "urban-downlink")),
        dsa.load_scenario("grid49", name="grid49, downlink", link="downlink"),
        grid(2, 2, 8, LIGHT),
        grid(2, 2, 256, OVERLOAD),
        grid(7, 7, 8, OVERLOAD),
        grid(7, 7, 256, LIGHT),
        grid(11, 13, 75, LIGHT),
        grid(22, 22, 36, LIGHT),
        grid(22, 22, 36, OVERLOAD),
        grid(40, 50, 36, LIGHT),
        grid(40, 50, 36, OVERLOAD),
    ]


def calls_to_fill(scenario: dsa.Scenario) -> int:
    """Three holding times of calls, after which the network is 95% as busy as it will be."""
    return 1000 + (0 if scenario.has_files else 3 * int(scenario.load_erlangs))
