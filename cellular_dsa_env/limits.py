"""The largest scenario that is accepted. All are checked before a network is drawn."""

MAX_STATIONS = 10_000
MAX_USERS = 1_000_000
MAX_LINKS = 250_000_000  # users x stations: 1 GB of float32
MAX_CHANNELS = 4096
MAX_STATION_CHANNELS = 2_000_000
MAX_LOAD_ERLANGS = 1_000_000
MAX_PHASES = 10_000  # up to the end of the last outage
MAX_CSV_BYTES = 100_000_000  # a table that is held whole, or any workbook or map, once unpacked
MAX_FILTERED_BYTES = 500_000_000  # text that is filtered while it is read, once unpacked
MAX_SITE_ROWS = 300_000  # after filtering
MAX_SERIES_VALUES = 5_000_000  # times x stations
MAX_COORDINATE_M = 1e8
MAX_INCUMBENTS = 100
MAX_POWER_LEVELS = 16
MAX_WAITING_FILES = 10_000_000  # were every attempt to fail: 1.5 GB
