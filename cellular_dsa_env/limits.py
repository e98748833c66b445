"""The largest scenario that is accepted. All are checked before a network is drawn."""

MAX_STATIONS = 10_000
MAX_USERS = 1_000_000
MAX_LINKS = 250_000_000  # users x stations: 1 GB of float32
MAX_CHANNELS = 4096
MAX_STATION_CHANNELS = 2_000_000
MAX_LOAD_ERLANGS = 1_000_000
MAX_PHASES = 10_000  # up to the end of the last outage
MAX_CSV_BYTES = 100_000_000
MAX_COORDINATE_M = 1e8
