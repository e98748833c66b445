"""Notes on what may mislead in a site list, each with the setting that mends it."""

import json
from collections.abc import Iterator

import numpy as np

from cellular_dsa_env.errors import listing
from cellular_dsa_env.importers.cropping import near_setting
from cellular_dsa_env.importers.positions import DEGREE_WORDS, Points
from cellular_dsa_env.importers.tables import Table, has_word

TWIN_DISTANCE_M = 10
STRAY_FACTOR = 4  # a stray is this many times as far from the centre as all the others
STRAY_SHARE = 0.2
LEAST_STRAY_DISTANCE_M = 5000
KIND_WORDS = {
    "operators": (
        *("operator", "operateur", "opérateur", "operador", "operadora", "operatore"),
        *("betreiber", "licensee", "provider", "mno", "mnc", "net"),
    ),
    "radios": ("radio", "technology", "technologie", "tech", "rat", "generation"),
}
NAME_WORDS = ("name", "nom", "site", "station", "location", "id")


def on_mixed_rows(table: Table, filtered: set[int]) -> Iterator[str]:
    """Several operators or radios do not share one band, as the stations of a scenario do."""
    for kind, words in KIND_WORDS.items():
        for column, heading in enumerate(table.plain_headings):
            if column in filtered or not has_word(heading, words):
                continue
            if len(values := list(dict.fromkeys(filter(None, table.columns[column])))) > 1:
                key, value = _quoted(table.headings[column]), _quoted(values[0])
                yield (
                    f"The site list mixes {len(values)} {kind} ({listing(values)}). "
                    f"To keep one, give where = {{ {key} = {value} }}."
                )
                break


def on_missing_names(table: Table) -> Iterator[str]:
    columns = [
        column
        for column, heading in enumerate(table.plain_headings)
        if has_word(heading, NAME_WORDS) and not any(has_word(heading, w) for w in DEGREE_WORDS)
    ]
    if columns:
        column = max(columns, key=lambda each: len(set(table.columns[each])))
        mend = f"headings = {{ name = {_quoted(table.headings[column])} }}"
        yield f"The stations are numbered. To name them, give {mend}."


def on_twins(xy_m: Points, names: tuple[str, ...]) -> Iterator[str]:
    from scipy.spatial import KDTree

    distance_m, neighbour = map(np.asarray, KDTree(xy_m).query(xy_m, k=[2]))
    if count := int((distance_m < TWIN_DISTANCE_M).sum()):
        site = int(distance_m.argmin())
        pair = f"{names[site]!r} and {names[neighbour[site, 0]]!r}"
        yield (
            f"{count} sites are within {TWIN_DISTANCE_M} m of another, such as {pair} "
            f"({distance_m.min():.2g} m apart). To make such twins one mast, "
            f"give merge_m = {TWIN_DISTANCE_M}."
        )


def on_strays(
    xy_m: Points, names: tuple[str, ...], coordinates: Points, in_degrees: bool
) -> Iterator[str]:
    reach_m = np.hypot(*(xy_m - np.median(xy_m, axis=0)).T)
    order = reach_m.argsort()
    for first in range(max(3, len(order) - max(1, int(STRAY_SHARE * len(order)))), len(order)):
        inner_m, outer_m = reach_m[order[first - 1 : first + 1]]
        if outer_m > max(STRAY_FACTOR * inner_m, LEAST_STRAY_DISTANCE_M):
            strays = listing(names[site] for site in order[first:])
            mend = near_setting(
                coordinates[order[:first]], in_degrees, round(2 * inner_m + 100, -2)
            )
            yield (
                f"A stray site stretches the area: {strays}, at {outer_m / 1000:.0f} km or more "
                f"from the centre. To leave strays out, give {mend}."
            )
            return


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
