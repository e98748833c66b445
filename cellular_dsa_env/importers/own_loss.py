"""Path loss that the user supplies: a matrix or a function."""

import inspect
import pkgutil
import re
import runpy
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.errors import ScenarioError
from cellular_dsa_env.importers.data import MAX_INLINE_VALUES, Data, digest_of
from cellular_dsa_env.importers.positions import COORDINATE_HEADINGS
from cellular_dsa_env.importers.reading import Header, read_table
from cellular_dsa_env.importers.source import Source
from cellular_dsa_env.importers.tables import Table, plain_heading
from cellular_dsa_env.limits import MAX_LINKS

NO_PATH_DB = 1000  # stands for an infinite loss
NOT_A_LOSS = "is not a loss in dB, 0 or more (inf if there is no path)"
WANTED = "'user' and, to its right, one heading for each station"
# Ray tracers export the users' positions too.
NOT_STATIONS = {"user", "index", "unnamed_0", *COORDINATE_HEADINGS}
NUMBER = re.compile(r"[-+\d.,e]+|inf(inity)?", re.IGNORECASE)


class LossMatrix(Data):
    """`loss_db[user, station]`. `names` are the headings of the stations' columns, if any."""

    def __init__(self, source: Any) -> None:
        self.path = Path(source) if isinstance(source, str) else None
        self.names: tuple[str, ...] = ()
        if hasattr(source, "items"):  # a mapping or a data frame, with a column for each station
            self.names = tuple(str(name) for name, _ in source.items())
            values = _as_matrix(lambda: np.transpose([column for _, column in source.items()]))
        elif self.path is None:
            values = _as_matrix(lambda: source)
        elif self.path.suffix.lower() == ".npy":
            values = _as_matrix(lambda: np.lib.format.open_memmap(source, mode="r"))
        else:
            values = self._read_table(self.path)
        self._check_names()
        if values.size > MAX_LINKS:
            raise ScenarioError(f"{values.size:,} links are over the limit of {MAX_LINKS:,}")
        if not values.min() >= 0:
            user, station = np.unravel_index(values.argmin(), values.shape)
            raise ScenarioError(f"{values.min()} for user {user}, station {station} {NOT_A_LOSS}")
        self.loss_db: NDArray[np.float32] = np.empty(values.shape, np.float32)
        np.minimum(values, np.float32(NO_PATH_DB), out=self.loss_db)
        self.loss_db.flags.writeable = False
        self.digest = digest_of(self.loss_db, repr((values.shape, self.names)))

    def as_setting(self) -> Any:
        if self.path and self.loss_db.size > MAX_INLINE_VALUES:
            return str(self.path)
        loss_db = self.loss_db.astype(str).astype(float)  # 80.1, not 80.0999984741211
        if self.names:
            return dict(zip(self.names, loss_db.T.tolist(), strict=True))
        return loss_db.tolist()

    def _check_names(self) -> None:
        for name, count in Counter(self.names).items():
            if count > 1 or not name:
                where = f" in {self.path}" if self.path else ""
                raise ScenarioError(f"each station{where} needs a heading of its own, not {name!r}")
            if plain_heading(name) in NOT_STATIONS:
                raise ScenarioError(f"column {name!r} is no station; leave it out")

    def _read_table(self, path: Path) -> NDArray[np.float64]:
        header = Header(lambda headings: "user" in headings and len(headings) > 1, WANTED)
        table = read_table(Source(file=path), header)
        user = table.require("user")
        stations = [each for each in range(len(table.headings)) if _may_be_station(table, each)]
        if not stations:
            raise table.error(f"the header must hold {WANTED}")
        if stations[0] < user:
            heading = table.headings[stations[0]]
            raise table.error(f"if {heading!r} is a station, move it right of 'user', or delete it")
        self.names = tuple(table.headings[column] for column in stations)
        if unread := sorted(set(table.headings) - {"", table.headings[user], *self.names}):
            self.notes = (f"These columns of the loss matrix were not read: {', '.join(unread)}.",)
        order = table.order_by_user(user)
        values = table.numbers(stations, small=True)
        for column, loss_db in zip(stations, values.T, strict=True):
            table.check(loss_db >= 0, column, NOT_A_LOSS)
        return values[order]


def _may_be_station(table: Table, column: int) -> bool:
    heading = plain_heading(table.headings[column])
    if heading in NOT_STATIONS or (column == 0 and not heading):  # pandas' row numbers
        return False
    return any(NUMBER.fullmatch(cell) for cell in table.columns[column])


def _as_matrix(read: Callable[[], Any]) -> NDArray[Any]:
    try:
        values = np.asarray(read())
    except (OSError, ValueError) as error:
        raise ScenarioError(f"cannot read a matrix: {error}") from None
    if values.ndim != 2 or values.size == 0 or values.dtype.kind not in "fiu":
        raise ScenarioError("give real numbers, a row for each user and a column for each station")
    return values


class LossFunction(Data):
    """`function(distance_m, frequency_ghz)`, which maps an array of distances to losses in dB."""

    def __init__(self, source: Any) -> None:
        function = _import_function(source) if isinstance(source, str) else source
        if not inspect.isfunction(function):
            raise ScenarioError("give a Python function, 'module:function' or 'file.py:function'")
        own_name = f"{function.__module__}:{function.__qualname__}"
        self.reference = source if isinstance(source, str) else own_name
        self._function = function
        try:
            code = inspect.getsource(function)
        except OSError:  # typed at a prompt: the fingerprint still has the function's values
            code = ""
        self.digest = digest_of(code)

    @classmethod
    def locate(cls, text: str, folder: Path) -> str:
        module, _, name = text.rpartition(":")
        return f"{super().locate(module, folder)}:{name}" if module.endswith(".py") else text

    def as_setting(self) -> str:
        return self.reference

    def __call__(
        self, distance_m: NDArray[np.float32], frequency_ghz: float
    ) -> NDArray[np.float32]:
        try:
            loss_db = np.array(self._function(distance_m, frequency_ghz), np.float32)
        except Exception as error:
            raise ScenarioError(
                f"propagation.function: {self.reference}(distance_m, frequency_ghz) "
                f"failed on an array of distances: {error!r}"
            ) from error
        if loss_db.shape != distance_m.shape or not loss_db.min() >= 0:
            raise ScenarioError(
                f"propagation.function: {self.reference} must return a loss in dB, 0 or more, "
                "for each distance in the array that it is given"
            )
        return np.minimum(loss_db, NO_PATH_DB)

    # Plain pickle stores only a function's name, and so fails on lambdas and on loose files.
    def __getstate__(self) -> bytes:
        return bytes(cloudpickle.dumps(self.__dict__))

    def __setstate__(self, state: bytes) -> None:
        self.__dict__.update(cloudpickle.loads(state))


def _import_function(reference: str) -> Any:
    source, _, name = reference.rpartition(":")
    try:
        if not source.endswith(".py"):
            return pkgutil.resolve_name(reference)
        return runpy.run_path(source)[name]
    except Exception as error:
        raise ScenarioError(f"cannot import {reference!r}: {error!r}") from None
