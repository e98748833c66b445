"""Path loss that the user supplies: a matrix or a function."""

import inspect
import io
import pickle
import pkgutil
import runpy
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.errors import ScenarioError
from cellular_dsa_env.importers.data import MAX_INLINE_VALUES, Data, digest_of
from cellular_dsa_env.importers.inputs import record_input
from cellular_dsa_env.importers.positions import COORDINATE_HEADINGS
from cellular_dsa_env.importers.reading import Header, read_table
from cellular_dsa_env.importers.source import MatrixSource, is_options
from cellular_dsa_env.importers.tables import Values, plain_heading
from cellular_dsa_env.limits import MAX_LINKS
from cellular_dsa_env.pickler import Pickler

NO_PATH_DB = 1000  # stands for an infinite loss
NOT_A_LOSS = "is not a loss in dB, 0 or more (inf if there is no path)"
# Ray tracers export the users' positions too.
NOT_STATIONS = {"user", "index", "unnamed_0", *COORDINATE_HEADINGS}
FEW_STATIONS = 8  # so small a matrix may be made by hand, with fewer users than stations
IF_RIGHT = 'If it is right, give { file = "...", strict = false }, or `data` in place of `file`'


def _header_fit(headings: list[str]) -> int:
    """Score a header. pandas leaves the heading of its rows' labels empty."""
    if sum(map(bool, headings)) < 2:
        return 0
    return 2 if "user" in headings else headings[0] in ("", "index", "unnamed_0")


HEADER = Header(_header_fit, "'user' and, to its right, each station", '{ user = "..." }')


class LossMatrix(Data):
    """`loss_db[user, station]`. `names` are the headings of the stations' columns, if any."""

    def __init__(self, given: Any) -> None:
        is_data = not isinstance(given, str) and not is_options(given)
        source = MatrixSource.parse({"data": given} if is_data else given, ("user",))
        self.path, self.names, self.is_strict = source.file, tuple[str, ...](), source.strict
        self._options = source.model_dump(exclude={"file", "data", "strict"}, exclude_defaults=True)
        values = self._read(source)
        self._check_names()
        if values.size > MAX_LINKS:
            raise ScenarioError(f"{values.size:,} links are over the limit of {MAX_LINKS:,}")
        if not (least := values.min()) >= 0:
            user, station = np.unravel_index(values.argmin(), values.shape)
            raise ScenarioError(f"{least} for user {user}, station {station} {NOT_A_LOSS}")
        are_gains = least < 1 and 0 < _highest_finite(values) < 1
        self._looks_linear = are_gains or NO_PATH_DB < least < np.inf
        if self._looks_linear and source.strict:
            raise ScenarioError(
                f"values from {least:.3g} to {_highest_finite(values):.3g} look linear, not like "
                f"losses in dB; convert power gains by -10 log10(gain). {IF_RIGHT}"
            )
        self.loss_db: NDArray[np.float32] = np.empty(values.shape, np.float32)
        np.minimum(values, np.float32(NO_PATH_DB), out=self.loss_db)
        self.loss_db.flags.writeable = False
        self.digest = digest_of(self.loss_db, repr((values.shape, self.names)))

    @property
    def looks_transposed(self) -> bool:
        n_users, n_stations = self.loss_db.shape
        return bool(n_stations > max(n_users, FEW_STATIONS))

    def check_direction(self) -> None:
        """Refuse more stations than users, for where no layout says how many stations there are."""
        if self.looks_transposed and self.is_strict:
            raise ScenarioError(
                "propagation.loss_matrix_db has {:,} rows and {:,} columns, but each row is a user "
                "and each column a station: transpose it. {}".format(*self.loss_db.shape, IF_RIGHT)
            )

    def as_setting(self) -> Any:
        is_excused = not self.is_strict and (self._looks_linear or self.looks_transposed)
        options = {"strict": False} if is_excused else {}
        if self.path and self.loss_db.size > MAX_INLINE_VALUES:
            options |= self._options
            return {"file": str(self.path), **options} if options else str(self.path)
        loss_db = self.loss_db.astype(str).astype(float)  # 80.1, not 80.0999984741211
        data = dict(zip(self.names, loss_db.T.tolist(), strict=False)) or loss_db.tolist()
        return {**options, "data": data} if options else data

    def _read(self, source: MatrixSource) -> NDArray[Any]:
        path, data = source.file, source.data
        if hasattr(data, "items"):  # a mapping or a data frame, with a column for each station
            self.names = tuple(str(name) for name, _ in data.items())
            return _as_matrix(lambda: np.transpose([column for _, column in data.items()]))
        if path is None:
            return _as_matrix(lambda: data)
        if path.suffix.lower() != ".npy":
            return self._read_table(path, source)
        record_input(path)
        values = _as_matrix(lambda: np.lib.format.open_memmap(path, mode="r"))
        self.notes = ("{}: read {:,} users by {:,} stations.".format(path.name, *values.shape),)
        return values

    def _read_table(self, path: Path, source: MatrixSource) -> Values:
        table = read_table(path, source, HEADER)
        user = table.use(table.find("user") or 0, "the user's label")
        stations = [
            table.use(column, "stations")
            for column, heading in enumerate(table.plain_headings)
            if heading not in NOT_STATIONS and (column or heading) and table.has_numbers(column)
        ]
        if not stations or not table.filled(user).all():
            raise table.error(f"each row must hold {HEADER.wanted}")
        if stations[0] < user:
            heading = table.headings[stations[0]]
            raise table.error(f"if {heading!r} is a station, move it right of 'user', or delete it")
        self.names = tuple(table.headings[column] for column in stations)
        is_numbered = table.plain_headings[user] == "user" and table.has_numbers(user)
        order = table.order_by_user(user) if is_numbered else slice(None)
        values = table.numbers(stations, small=True)
        table.refuse_totals(values)
        for column, loss_db in zip(stations, values.T, strict=True):
            table.check(loss_db >= 0, column, NOT_A_LOSS)
        self.notes = tuple(table.report(f"the users' losses in dB to {len(stations):,} stations"))
        return values[order]

    def _check_names(self) -> None:
        for name, count in Counter(self.names).items():
            if count > 1 or not name:
                where = f" in {self.path}" if self.path else ""
                raise ScenarioError(f"each station{where} needs a heading of its own, not {name!r}")
            if plain_heading(name) in NOT_STATIONS:
                raise ScenarioError(f"column {name!r} is no station; leave it out")


def _highest_finite(values: NDArray[Any]) -> float:
    return float(values.max(where=np.isfinite(values), initial=0))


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

    def __init__(self, given: Any) -> None:
        function = _import_function(given) if isinstance(given, str) else given
        if not inspect.isfunction(function):
            raise ScenarioError("give a Python function, 'module:function' or 'file.py:function'")
        own_name = f"{function.__module__}:{function.__qualname__}"
        self.reference = given if isinstance(given, str) else own_name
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
        Pickler(file := io.BytesIO()).dump(self.__dict__)
        return file.getvalue()

    def __setstate__(self, state: bytes) -> None:
        self.__dict__.update(pickle.loads(state))


def _import_function(reference: str) -> Any:
    source, _, name = reference.rpartition(":")
    try:
        if not source.endswith(".py"):
            return pkgutil.resolve_name(reference)
        record_input(Path(source))
        return runpy.run_path(source)[name]
    except Exception as error:
        raise ScenarioError(f"cannot import {reference!r}: {error!r}") from None
