"""A table of stations as GeoJSON, for a GIS."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pandas import DataFrame


def write_geojson(stations: DataFrame, path: str | Path) -> None:
    """Write a point for each row of a result's or a comparison's `stations`, with its columns."""
    if not {"longitude", "latitude"} <= set(stations):
        raise ValueError(
            "GeoJSON needs the columns latitude and longitude, which a table of stations has "
            "if the sites were given in degrees, or in a national grid with its `crs`"
        )
    if stations.index.name not in (None, *stations):
        stations = stations.reset_index()
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": [row["longitude"], row["latitude"]]},
            "properties": row,
        }
        for row in json.loads(stations.to_json(orient="records", double_precision=12))
    ]
    collection = {"type": "FeatureCollection", "features": features}
    Path(path).write_text(json.dumps(collection, ensure_ascii=False), encoding="utf-8")
