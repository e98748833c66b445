"""Station tables say where the stations are, and a GIS reads them."""

import numpy as np
import pyogrio.raw
import pytest

import cellular_dsa_env as dsa
from cellular_dsa_agents import Sensing

SITES = [
    {"name": "東京 =1", "latitude": 35.681236, "longitude": 139.767125},
    {"name": "Žižkov", "latitude": 35.69, "longitude": 139.78},
]


def stations(**settings):
    return dsa.simulate(dsa.load_scenario("grid4", **settings), Sensing(), hours=1).stations


def test_each_sector_has_the_degrees_of_its_site_and_its_own_azimuth():
    table = stations(sites=SITES, sectors=3)
    assert table["latitude"].tolist() == [35.681236] * 3 + [35.69] * 3
    assert table["longitude"].tolist() == [139.767125] * 3 + [139.78] * 3
    assert table["azimuth_deg"].tolist() == [30, 150, 270] * 2


def test_a_national_grid_gives_degrees(tmp_path):
    (tmp_path / "sites.csv").write_text("easting,northing\n530268,179640\n531000,180000\n")
    table = stations(sites={"file": tmp_path / "sites.csv", "crs": "EPSG:27700"})
    big_ben = table.loc[0, ["latitude", "longitude"]].tolist()
    assert big_ben == pytest.approx([51.5007, -0.1246], abs=2e-4)


def test_a_network_in_metres_has_no_place_on_the_globe(tmp_path):
    table = stations()
    assert not {"latitude", "longitude", "azimuth_deg"} & set(table)
    with pytest.raises(ValueError, match="given in degrees"):
        dsa.write_geojson(table, tmp_path / "stations.geojson")


def test_a_gis_library_reads_the_geojson(tmp_path):
    table = stations(sites=SITES, users=SITES[:1])  # the second station has no calls
    dsa.write_geojson(table, tmp_path / "stations.geojson")
    about, _, points, columns = pyogrio.raw.read(tmp_path / "stations.geojson")
    read = dict(zip(about["fields"], columns, strict=True))
    assert about["crs"] == "EPSG:4326"
    assert np.frombuffer(points[0][5:]).tolist() == [139.767125, 35.681236]
    assert read["name"].tolist() == ["東京 =1", "Žižkov"]
    assert read["station"].tolist() == [0, 1]
    assert read["blocking"] == pytest.approx([table["blocking"][0], np.nan], nan_ok=True)
