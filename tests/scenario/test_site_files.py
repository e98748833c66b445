"""Site lists in the forms that people publish."""

import bz2
import gzip
import json
import lzma
import re
import struct
import sys
import tomllib
import zipfile

import numpy as np
import pandas as pd
import pytest
from pyproj import Transformer

from cellular_dsa_env import ScenarioError, load_scenario
from cellular_dsa_env.importers import cropping, reading
from cellular_dsa_env.importers.antennas import QUANTITIES
from cellular_dsa_env.scenario import draw_network, restore_scenario

TOWN = [("Gare", 47.1, 8.2), ("Lycée", 47.104, 8.215), ("Port", 47.108, 8.23)]
CLEAN = "name,latitude,longitude\n" + "".join(f"{n},{lat},{lon}\n" for n, lat, lon in TOWN)
POSITIONS = [[lon, lat] for _, lat, lon in TOWN]


def load(path, **options):
    return load_scenario("grid4", sites={"file": path, **options})


def assert_is_town(scenario):
    assert scenario.station_names == tuple(name for name, *_ in TOWN)
    np.testing.assert_allclose(scenario.layout.sites.coordinates, POSITIONS, rtol=0, atol=1e-7)


def pasted(text, key):
    """The setting that a message proposes."""
    return tomllib.loads(re.search(rf"{key} = {{.*?}}", str(text))[0])


def note_on(scenario, words):
    (line,) = [line for line in "\n".join(scenario.notes).splitlines() if words in line]
    return line


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return path


@pytest.mark.parametrize(("ending", "library"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_a_compressed_file(tmp_path, ending, library):
    path, packed = tmp_path / f"sites.csv.{ending}", library.compress(CLEAN.encode())
    path.write_bytes(packed)
    assert_is_town(load(path))
    path.write_bytes(packed[:-12])
    with pytest.raises(ScenarioError, match=r"cannot read .*sites\.csv"):
        load(path)


def test_a_zip_gives_its_one_site_list_or_asks_which(tmp_path):
    members = {"data/a.csv": CLEAN, "README.txt": "Sites", "__MACOSX/data/._a.csv": b"\0\5\x16"}
    assert_is_town(load(zipped(tmp_path / "one.zip", members)))
    two = zipped(tmp_path / "two.zip", members | {"b.csv": "lat,lon\n1,1\n"})
    with pytest.raises(ScenarioError, match=r"'b\.csv', 'a\.csv'.*sheet ="):
        load(two)
    assert_is_town(load(two, sheet="a.csv"))


def test_an_archive_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(cropping, "MAX_FILTERED_BYTES", 10**6)
    monkeypatch.setattr(reading, "MAX_CSV_BYTES", 10**6)
    text = CLEAN + "\n" * 10**6
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(text.encode()))
    archives = [zipped(tmp_path / name, {"a.csv": text}) for name in ("a.zip", "a.xlsx")]
    for path in (tmp_path / "a.csv.gz", *archives):
        with pytest.raises(ScenarioError, match=f"{path.name} holds more than the limit of 1 MB"):
            load(path)


def test_a_workbook_with_a_cover_sheet_and_a_title(tmp_path):
    with pd.ExcelWriter(tmp_path / "sites.xlsx") as book:
        pd.DataFrame({"About": ["Our sites"]}).to_excel(book, sheet_name="Cover")
        frame = pd.DataFrame(TOWN, columns=["Name", "Lat", "Long"])
        frame.to_excel(book, sheet_name="Sites", startrow=2, startcol=1)
    assert_is_town(load(tmp_path / "sites.xlsx"))
    assert note_on(load(tmp_path / "sites.xlsx"), "starts at row 3")
    with pytest.raises(ScenarioError, match="no sheet 'LTE', only 'Cover', 'Sites'"):
        load(tmp_path / "sites.xlsx", sheet="LTE")


def test_geojson_skips_what_is_no_point(write):
    shapes = [{"type": "Point", "coordinates": [lon, lat, 30]} for _, lat, lon in TOWN]
    shapes += [None, {"type": "LineString", "coordinates": POSITIONS}]
    features = [
        {"type": "Feature", "properties": {"name": name}, "geometry": shape}
        for name, shape in zip(["Gare", "Lycée", "Port", "Planned", "Link"], shapes, strict=True)
    ]
    scenario = load(
        write("a.geojson", json.dumps({"type": "FeatureCollection", "features": features}))
    )
    assert_is_town(scenario)
    assert note_on(scenario, "were skipped: 2")


def geojson(write, shapes):
    features = [
        {"type": "Feature", "properties": {"name": name}, "geometry": shape}
        for (name, *_), shape in zip(TOWN, shapes, strict=True)
    ]
    return write("a.geojson", json.dumps({"type": "FeatureCollection", "features": features}))


def test_geojson_in_a_national_grid_needs_only_its_code(write):
    path = geojson(write, [{"type": "Point", "coordinates": xy} for xy in in_swiss_grid()])
    with pytest.raises(ScenarioError, match="national grid's `crs`"):
        load(path)
    assert_is_town(load(path, crs="EPSG:2056"))


def test_a_map_of_polygons_is_refused_as_that(write):
    outline = {"type": "Polygon", "coordinates": [[*POSITIONS, POSITIONS[0]]]}
    with pytest.raises(ScenarioError, match="no points; export polygons"):
        load(geojson(write, [outline] * 3))


def test_the_folders_of_a_kml_file_are_one_list(write, tmp_path):
    folders = "".join(
        f"<Folder><name>{lat}</name><Placemark><name>{name}</name>"
        f"<Point><coordinates>{lon},{lat},0</coordinates></Point></Placemark></Folder>"
        for name, lat, lon in TOWN
    )
    text = f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{folders}</Document></kml>'
    assert_is_town(load(write("sites.kml", text)))
    assert_is_town(load(zipped(tmp_path / "sites.kmz", {"doc.kml": text})))


def in_swiss_grid():
    to_grid = Transformer.from_crs(4326, 2056, always_xy=True)
    return [to_grid.transform(lon, lat) for lon, lat in POSITIONS]


def test_a_zipped_shapefile_in_a_national_grid(tmp_path):
    from pyogrio.raw import write

    points = np.array([struct.pack("<BIdd", 1, 1, *xy) for xy in in_swiss_grid()], object)
    names = np.array([name for name, *_ in TOWN], object)
    write(tmp_path / "a.shp", points, [names], ["name"], geometry_type="Point", crs="EPSG:2056")
    members = {file.name: file.read_bytes() for file in tmp_path.iterdir()}
    assert_is_town(load(zipped(tmp_path / "sites.zip", members)))


def test_a_map_without_the_extra_gives_the_command_that_installs_it(write, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyogrio", None)
    with pytest.raises(ScenarioError, match=re.escape('pip install "cellular-dsa-env[geo]"')):
        load(write("sites.kml", "<kml/>"))


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1252", ["Añé", "Bñé"]),
        ("cp1252", ["Ålesund", "Tromsø"]),
        ("cp1250", ["Łódź", "Kraków Główny"]),
        ("cp1251", ["Москва", "Тверская"]),
        ("cp932", ["東京駅", "新宿"]),
        ("utf-16", ["Café", "Mill"]),
    ],
)
def test_text_in_another_encoding(write, encoding, names):
    text = "name;latitude;longitude\r\n{};47.1;8.2\r\n{};47.2;8.2\r\n".format(*names)
    assert list(load(write("sites.csv", text, encoding)).station_names) == names


def test_an_accent_apart_from_its_letter(write):
    assert_is_town(load(write("sites.csv", CLEAN.replace("é", "e\u0301"))))


def test_a_no_break_space_is_a_space(write):
    assert load(write("sites.csv", "name,lat,lon\nOld\xa0Mill,47,8")).station_names == ("Old Mill",)


def test_a_late_accent_and_a_given_encoding(write):
    text = CLEAN.replace("\n", "\n" + "Gare,47.1,8.2\n" * 10_000, 1)
    assert_is_town(load(write("long.csv", text, "cp1252")))
    assert_is_town(load(write("mac.csv", CLEAN, "mac_roman"), encoding="mac_roman"))


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Latitude;Longitude", "33°51'36.0\"S;70°39'00\"W"),
        ("LATITUDE DD;LONGITUDE DD", "-33,86;-70,65"),
        ("site_lat;site_lng", "S 33 51.6;W 70 39"),
        ("lat;lon", "33-51-36.0S;070-39-00.0W"),
        ("lat;lon", "33S5136;0703900W"),
        ("lat;lon", "-33:51:36;70.65° W"),
        ("lat_deg;lat_min;lat_sec;lat_dir;lon_deg;lon_min;lon_dir", "33;51;36;S;70;39;W"),
        ("geo_point_2d;x", "{'lon': -70.65, 'lat': -33.86};1"),
        ("Geo Point;x", "-33.86, -70.65;1"),
        ("lon_lat;x", "[-70.65,-33.86];1"),
        ("location;WKT", "High Street 4;POINT (-70.65 -33.86)"),
        ("geom;x", '{"type": "Point", "coordinates": [-70.65, -33.86]};1'),
        ("Coordinates;x", "33°51'36\"S 70°39'0\"W;1"),
    ],
)
def test_ways_to_write_a_position(write, header, row):
    sites = load(write("sites.csv", f"{header}\n{row}\n")).layout.sites
    np.testing.assert_allclose(sites.coordinates, [[-70.65, -33.86]])


def test_a_bare_pair_is_read_once_its_order_is_known(write):
    path = write("sites.csv", "name;position\n" + "".join("{};{}, {}\n".format(*s) for s in TOWN))
    with pytest.raises(ScenarioError, match="which number") as error:
        load(path)
    assert_is_town(load(path, **pasted(error.value, "headings")))


def test_a_national_grid_needs_its_headings_and_code(write):
    rows = [f"{name},{x},{y}\n" for (name, *_), (x, y) in zip(TOWN, in_swiss_grid(), strict=True)]
    path = write("sites.csv", "Ort,E_LV95,N_LV95\n" + "".join(rows))
    with pytest.raises(ScenarioError, match=r"'Ort', 'E_LV95', 'N_LV95'.*headings = .*crs = "):
        load(path)
    options = {"headings": {"name": "Ort", "x_m": "E_LV95", "y_m": "N_LV95"}, "crs": "EPSG:2056"}
    assert_is_town(load(path, **options))
    x, y = in_swiss_grid()[1]
    for centre in ({"x_m": x, "y_m": y}, {"latitude": 47.104, "longitude": 8.215}):
        assert load(path, **options, near=centre | {"radius_m": 50}).station_names == ("Lycée",)


def opencellid(radio, net, cell, lat, lon):
    return f"{radio},228,{net},10,{cell},0,{lon},{lat},1000,5,1,1500000000,1600000000,0\n"


def test_a_countrys_file_becomes_one_operator_in_one_town(write, monkeypatch):
    monkeypatch.setattr(reading, "CHUNK_CELLS", 5000)
    far = [opencellid("LTE", 2, cell, 46 + cell / 20_000, 7) for cell in range(10_001)]
    others = [opencellid("GSM", 2, 1, 47.1, 8.21), opencellid("LTE", 1, 2, 47.1, 8.22)]
    path = write("228.csv", "".join([*far, *others, *(opencellid("LTE", "02", *s) for s in TOWN)]))
    with pytest.raises(ScenarioError, match=r"over the limit of 10,000.*`where` or near = "):
        load(path)
    near = {"latitude": 47.1, "longitude": 8.2, "radius_m": 2500}
    assert note_on(load(path, near=near), "'radio' has 'GSM', 'LTE'")
    assert_is_town(load(path, near=near, where={"radio": ["lte", "NR"], "net": 2}))
    assert load(path, near=near | {"radius_m": 2400}, where={"radio": "LTE"}).n_stations == 3


def test_each_note_names_the_setting_that_mends_it(write):
    rows = [f"OpA,{line}" for line in CLEAN.splitlines()[1:]]
    rows += ["OpB,Twin,47.100001,8.2", "OpC,Far,47.1,11.2", "OpA,Planned,,", "OpA,Lost,0,0"]
    path = write("sites.csv", "\n".join(["Licensee*,name,lat,lon", *rows]))
    scenario = load(path)
    assert "line 7" in note_on(scenario, "were skipped: 2")
    assert_is_town(load(path, **pasted(note_on(scenario, "'OpA', 'OpB', 'OpC'"), "where")))
    assert "merge_m = 10" in note_on(scenario, "'Gare', 'Twin'")
    mended = load(path, merge_m=10, **pasted(note_on(scenario, "Stray sites"), "near"))
    assert_is_town(mended)
    assert not re.search("Stray|twins", " ".join(mended.notes))


def test_the_report_says_what_was_read_and_what_the_sites_get(write):
    text = "Site,Lat,Lon,Azimut,Tilt,Antennaht\nA,47,8,0,2,53\nA,47,8,90,6,54\nB,,,0,4,55\n"
    assert load(write("sites.csv", text)).with_changes(sectors="listed", model="uma").notes == (
        "sites.csv: kept 2 of 3 rows, as 1 mast with 2 cells.\n"
        "  Read 'Site' as name, 'Lat' as latitude, 'Lon' as longitude, 'Azimut' as azimuth_deg, "
        "'Tilt' as tilt_deg.\n"
        "  Ignored 'Antennaht'.\n"
        "  Rows without a position were skipped: 1, from line 4.\n"
        "  Radio: uplink, path loss 'uma' at 2.6 GHz, 23 dBm on each channel, no power control, "
        "2 sectors tilted 2 to 6 degrees, 14 dBi, 25 m high.",
    )


@pytest.mark.parametrize("top", ["", "Our sites\n", "Ort;Breite;Laenge\n"])
def test_columns_by_number_lose_no_row(write, top):
    rows = CLEAN.partition("\n")[2].replace(",", ";").replace(".", ",")
    path = write("sites.csv", top + rows)
    assert_is_town(load(path, headings={"name": 1, "latitude": 2, "longitude": 3}))


def test_a_value_is_not_taken_for_a_heading(write):
    path = write("sites.csv", CLEAN.partition("\n")[2])
    for headings in ({}, {"latitude": "47.1", "longitude": "8.2"}):
        with pytest.raises(ScenarioError, match="Give the columns' numbers"):
            load(path, headings=headings)


def test_merging_does_not_chain_along_a_street(write):
    path = write("sites.csv", "x_m,y_m\n" + "".join(f"{8 * i},0\n" for i in range(6)))
    assert load(path, merge_m=10).layout.sites.xy_m[:, 0].tolist() == [0, 16, 32]


def test_options_in_a_file_and_on_a_command_line(write):
    path = write("data/sites.csv", f"{CLEAN}Far,55,20\n")
    with pytest.raises(ScenarioError, match="km from the centre") as error:
        load(path)
    near = pasted(error.value, "near")["near"]
    assert_is_town(load_scenario("grid4", sites=path, **{"sites.near": near}))
    text = '[layout.sites]\nfile = "sites.csv"\nwhere = { name = ["Gare", "Lycée", "Port"] }'
    assert_is_town(load_scenario(write("data/town.toml", text)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": {"radio": "LTE"}}, "the headings are 'name', 'latitude', 'longitude'"),
        ({"where": {"name": "Dock"}}, "keeps no row: name has 'Gare', 'Lycée', 'Port'"),
        ({"near": {"latitude": 8, "longitude": 47, "radius_m": 9}}, "some at near = { latitude"),
        ({"near": {"x_m": 8, "y_m": 47, "radius_m": 9}}, "the file's own units"),
        ({"near": {"latitude": 8, "radius_m": 9}}, "near: give radius_m with latitude and"),
        ({"headings": {"latitude": "Breite"}}, "no column 'Breite' for headings.latitude"),
        ({"headings": {"Breite": "latitude"}}, "its keys are latitude, longitude"),
        ({"crs": "EPSG:1"}, "crs 'EPSG:1' is not known"),
        ({"crs": 27700}, "are in degrees, but crs 27700 is a grid"),
        ({"merge": 5}, "did you mean 'merge_m'?"),
        ({"encoding": "ascii"}, "give its `encoding`"),
    ],
)
def test_a_bad_option_is_refused_with_the_cause(write, options, message):
    with pytest.raises(ScenarioError, match=re.escape(message)):
        load(write("sites.csv", CLEAN), **options)


SECTORS = """SITE;LAT;LON;AZIMUT;Height (ft);Gain (dBd);Power (W)
Gare;47,1;8,2;0;100;15;20
Port;47,2;8,2;omni;;;
Gare;47,1;8,2;120°;50,5;15;1
Gare;47,1;8,2;360;10;10;10
"""


def test_cells_are_read_and_survive_printing(write):
    scenario = load(write("sites.csv", SECTORS))
    printed = load_scenario(write("again.toml", scenario.to_toml()))
    for cells in (scenario.layout.sites.cells, printed.layout.sites.cells):
        assert (cells.site.tolist(), cells.names) == ([0, 0, 1], ("Gare/0", "Gare/120", "Port"))
        expected = [[0, 120], [30.48, 15.3924], [17.15, 17.15], [43.0103, 30]]
        read = cells.azimuth_deg, cells.height_m, cells.gain_dbi, cells.cell_power_dbm
        np.testing.assert_allclose(read, [[*pair, np.nan] for pair in expected])
    assert printed.layout.sites.cells_digest == scenario.layout.sites.cells_digest
    assert "'AZIMUT', 'Height (ft)'" in note_on(scenario, 'Not used without sectors = "listed"')
    assert load(write("plain.csv", CLEAN)).layout.sites.cells is None


def test_antennas_count_only_with_sectors(write):
    one, other = (
        load(write("sites.csv", text)) for text in (SECTORS, SECTORS.replace(";100;", ";90;"))
    )
    assert one == other
    uplink = one.with_changes(sectors="listed")
    assert uplink != other.with_changes(sectors="listed")
    assert uplink == load_scenario(write("again.toml", uplink.to_toml()))
    assert note_on(uplink, "Not used").endswith("""link = "downlink": 'Power (W)'.""")
    assert "Not used" not in " ".join(uplink.with_changes(link="downlink").notes)


@pytest.mark.parametrize(
    ("old", "new", "harmless", "using", "message"),
    [
        ("120°", "east", {}, {"sectors": 3}, "line 4: AZIMUT 'east' is not a number"),
        (" (W)", "", {"sectors": "listed"}, {"link": "downlink"}, "'Power' has no unit"),
    ],
)
def test_a_bad_antenna_value_matters_only_once_it_is_used(
    write, old, new, harmless, using, message
):
    scenario = load(write("bad.csv", SECTORS.replace(old, new))).with_changes(**harmless)
    with pytest.raises(ScenarioError, match=message):
        scenario.with_changes(**using)


def two_cells(write, header="", values="", **options):
    rows = [f"x_m,y_m,azimuth,{header}", f"0,0,90,{values}", f"900,0,270,{values}"]
    sites = {"file": write("cells.csv", "\n".join(rows)), **options}
    return load_scenario("grid4", sites=sites, sectors="listed", model="uma", link="downlink")


@pytest.mark.parametrize(
    ("headings", "values", "options", "settings"),
    [
        ("Downtilt", "3", {}, {"tilt_deg": 3}),
        ("M-Tilt,E-Tilt", "1,2", {}, {"tilt_deg": 3}),
        ("Tilt", "3", {"headings": {"tilt_deg": ""}}, {}),
        ("Power (W)", "36", {}, {"tx_power_dbm": 30}),  # on 36 channels
        ("Power (dBm)", "45.563025", {"power_per": "cell"}, {"tx_power_dbm": 30}),
        ("Power (dBm)", "30", {"power_per": "channel"}, {"tx_power_dbm": 30}),
        ("ground_height,Height above ground", "410,40", {}, {"station_height_m": 40}),
        ("Mast height", "40", {"headings": {"height_m": "Mast height"}}, {"station_height_m": 40}),
    ],
)
def test_a_listed_value_acts_as_its_setting(write, headings, values, options, settings):
    listed = draw_network(two_cells(write, headings, values, **options), 0)
    expected = draw_network(two_cells(write).with_changes(**settings), 0)
    np.testing.assert_allclose(listed.snr, expected.snr, rtol=1e-4)


@pytest.mark.parametrize(
    ("heading", "value", "message"),
    [
        ("ground_height", "41", "is the antenna's height_m under 'ground_height'?"),
        ("height", "0", "line 2: height '0' is not a value of height_m from 2 to 150"),
        ("Power (dBm)", "46", 'Give power_per = "cell" or "channel"'),
    ],
)
def test_a_doubtful_column_is_asked_about(write, heading, value, message):
    with pytest.raises(ScenarioError, match=re.escape(message)):
        two_cells(write, heading, value)


@pytest.mark.parametrize(
    ("heading", "value", "mistaken", "settings"),
    [
        ("Mast height (feet)", "100 feet", "height_m", {"station_height_m": 30.48}),
        ("Max power (W)", "36", "power_dbm", {"tx_power_dbm": 30}),
    ],
)
def test_the_advice_for_a_column_keeps_its_unit(write, heading, value, mistaken, settings):
    expected = draw_network(two_cells(write).with_changes(**settings), 0)
    for headings in ({}, {mistaken: heading}):
        with pytest.raises(ScenarioError) as error:
            two_cells(write, heading, value, headings=headings)
        mended = two_cells(write, heading, value, **pasted(error.value, "headings"))
        np.testing.assert_allclose(draw_network(mended, 0).snr, expected.snr, rtol=1e-4)


@pytest.mark.parametrize("key", [key for key in QUANTITIES if key != "cell_power_dbm"])
def test_listed_values_have_the_ranges_of_their_settings(key):
    setting = {"height_m": "station_height_m", "power_dbm": "tx_power_dbm"}.get(key, key)
    for limit, beyond in zip(QUANTITIES[key].usual, (-0.1, 0.1), strict=True):
        load_scenario("grid4", sectors=3, **{setting: limit})
        with pytest.raises(ScenarioError, match=setting):
            load_scenario("grid4", sectors=3, **{setting: limit + beyond})


def test_a_scenario_of_version_2_reads_its_cells_as_it_did(write):
    scenario = two_cells(write)
    stored = tomllib.loads(scenario.to_toml()) | {"format_version": 2}
    text = "x_m,y_m,azimuth,Mast height,Power (W),Tilt\n0,0,90,200,1,3\n900,0,270,0,1,3"
    stored["layout"]["sites"] = str(write("cells.csv", text))
    restored = restore_scenario(stored)
    cells = draw_network(restored, 0).cells
    np.testing.assert_equal(
        (cells.height_m, cells.power_dbm, cells.tilt_deg), [[200, 0], [30, 30], [15, 15]]
    )
    assert load_scenario(write("again.toml", restored.to_toml())) == restored
