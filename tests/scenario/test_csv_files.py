"""Files as people really save them give the clean file's scenario, or an error that says why."""

import csv
import io
import re
import tomllib

import numpy as np
import pytest

from cellular_dsa_env import ScenarioError, load_scenario
from cellular_dsa_env.scenario import restore_scenario

CLEAN = [
    ("sites", "name,latitude,longitude\nCafé Nord,54.4802,-0.6235\nMill,54.487,-0.614\n"),
    ("sites", "name,x_m,y_m\nHill,0,-20.5\nDock,1500.25,3000\n"),
    ("users", "x_m,y_m\n10.5,20\n1500.25,3000\n"),
    ("trace", "time_s,user,duration_s\n0.5,0,30\n1200,3,61.25\n"),
    ("loss_matrix_db", "user,North,South\n0,80.5,120\n1,110,95.125\n"),
]


def each_line(change):
    return lambda text: "".join(f"{change(line)}\n" for line in text.splitlines())


def in_header(change):
    fixed = "user|latitude|longitude|name|[xy]_m|time_s|duration_s"
    return lambda text: re.sub(fixed, lambda heading: change(heading[0]), text)


def quoted(text):
    file = io.StringIO()
    csv.writer(file, quoting=csv.QUOTE_ALL).writerows(csv.reader(text.splitlines()))
    return file.getvalue()


HABITS = {
    "title": lambda text: f"Export of 3 May, northern region\n\n{text}",
    "extra column": lambda text: each_line("{},ok".format)(text).replace(",ok", ",remark", 1),
    "upper case": in_header(str.upper),
    "spaces": each_line(lambda line: f" {line.replace(',', ' , ')} "),
    "empty rows": lambda text: text.replace("\n", "\n\n,,\n"),
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "byte-order mark": lambda text: f"\ufeff{text}",
}
OTHER_HABITS = {
    "tabs": lambda text: text.replace(",", "\t"),
    "quotes": quoted,
    "units in brackets": in_header(lambda heading: re.sub("_([ms])$", r" (\1)", heading)),
    "trailing commas": each_line("{},".format),
    "no final line end": str.rstrip,
    "row numbers from pandas": lambda text: each_line("7,{}".format)(text)[1:],
}


@pytest.mark.parametrize(("key", "text"), CLEAN)
def test_habits_of_saving_change_nothing_alone_or_together(write, key, text):
    def load(text):
        return load_scenario("grid4", **{key: write("file.csv", text)})

    clean, together = load(text), text
    assert clean != load(text.replace("5", "6"))
    for name, habit in (HABITS | OTHER_HABITS).items():
        assert load(habit(text)) == clean, name
    for name in reversed(list(HABITS)[:3]):
        together = HABITS[name](together)
    for name in list(HABITS)[3:]:
        together = HABITS[name](together)
    assert load(together) == clean


def test_a_comma_in_a_heading_of_a_file_with_semicolons(write):
    text = "Latitude;Longitude;Height, above ground\n54,48;-0,62;20\n54,49;-0,61;25\n"
    sites = load_scenario("grid4", sites=write("sites.csv", text)).layout.sites
    assert sites.coordinates.tolist() == [[-0.62, 54.48], [-0.61, 54.49]]


def test_an_opencellid_export_has_one_station_for_each_mast(write):
    header = "radio,mcc,net,area,cell,unit,lon,lat,range,samples,changeable,created,updated"
    masts = [(101, "13.40,52.52"), (102, "13.40,52.52"), (205, "13.42,52.51")]
    rows = [f"LTE,262,1,7,{cell},0,{at},1000,5,1,1459692000,1459692000,0" for cell, at in masts]
    path = write("cells.csv", "\n".join([f"{header},averageSignal", *rows]))
    scenario = load_scenario("grid4", sites=path)
    assert scenario.station_names == ("101", "205")
    assert scenario.layout.sites.coordinates.tolist() == [[13.40, 52.52], [13.42, 52.51]]
    assert "kept 3 of 3 rows, as 2 masts" in scenario.notes[0]


def test_names_stay_text_and_are_told_apart(write):
    names = ["007", "=1+1", "NA", "$x$ [b]", "Hill", "Hill", ""]
    rows = "".join(f"{name},{100 * row},0\n" for row, name in enumerate(names))
    scenario = load_scenario("grid4", sites=write("sites.csv", f"name,x_m,y_m\n{rows}"))
    assert scenario.station_names == (*names[:5], "Hill (2)", "bs_6")
    assert load_scenario(write("again.toml", scenario.to_toml())) == scenario


def test_one_export_gives_both_the_users_and_their_losses_in_step(write):
    path = write("rays.csv", "user,x_m,y_m,z,North,South\n1,900,0,1.5,120,70\n0,10,0,1.5,60,130\n")
    scenario = load_scenario("grid4", sites=[[0, 0], [1000, 0]], users=path, loss_matrix_db=path)
    assert scenario.layout.users.coordinates.tolist() == [[10, 0], [900, 0]]
    np.testing.assert_equal(scenario.propagation.loss_matrix_db.loss_db, [[60, 130], [120, 70]])
    assert "'North', 'South' as stations.\n  Ignored 'x_m', 'y_m', 'z'." in scenario.notes[1]


def test_a_site_may_be_called_total_and_stand_at_the_sum_of_a_squares_corners(write):
    path = write("sites.csv", "name,x_m,y_m\nA,0,0\nB,900,0\nC,0,900\nTotal,900,900\n")
    assert load_scenario("grid4", sites=path).station_names == ("A", "B", "C", "Total")


@pytest.mark.parametrize(("corner", "headings"), [("", {}), ("user", {}), ("UE", {"user": "UE"})])
def test_a_loss_table_with_labelled_rows(write, corner, headings):
    path = write("loss.csv", f"{corner},A,B,C\nPoint 2,118,96,82\nPoint 1,81,128,134\n")
    scenario = load_scenario("grid4", loss_matrix_db={"file": path, "headings": headings})
    assert scenario.station_names == ("A", "B", "C")
    assert scenario.propagation.loss_matrix_db.loss_db.tolist() == [[118, 96, 82], [81, 128, 134]]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (np.full((20, 3), 1e-9), "look linear"),
        (np.tile([1e-9, 1e-8, np.inf], (20, 1)), "from 1e-09 to 1e-08 look linear"),
        (np.full((3, 20), 90.0), "transpose it"),
    ],
)
def test_a_doubtful_matrix_is_refused_unless_it_is_vouched_for_or_stored(write, values, message):
    with pytest.raises(ScenarioError, match=message):
        load_scenario("grid4", loss_matrix_db=values)
    scenario = load_scenario("grid4", loss_matrix_db={"data": values, "strict": False})
    assert (scenario.n_users, scenario.n_stations) == values.shape
    assert load_scenario(write("again.toml", scenario.to_toml())) == scenario
    stored = tomllib.loads(scenario.to_toml()) | {"format_version": 2}
    stored["propagation"]["loss_matrix_db"] = values.tolist()
    assert restore_scenario(stored) == scenario


@pytest.mark.parametrize(
    ("key", "text", "message"),
    [
        ("sites", "", "has no header line with x_m and y_m, or latitude and longitude"),
        ("sites", "x_km,y_km\n1,2\n", "has no header line"),
        ("sites", "x_m,y_m\n", "has no rows under its header"),
        ("sites", "x_m,y_m\n144.97,-37.81\n144.95,-37.82\n", "look like degrees"),
        ("users", "x_m,y_m\n144.97,-37.81\n144.95,-37.82\n", "look like degrees"),
        ("sites", "x,y\n2.35,48.85\n13.40,52.52\n", "look like degrees"),
        ("sites", "lat,lon\n-37.8,144.9\n144.9,-37.8\n", "line 3: lat '144.9' is not between -90"),
        ("sites", "lat,lon\n5800000,320000\n", "line 2: lon '320000' is not between -180"),
        ("sites", "lat,lon\n54,1\n54.1,1\n\n0,1\n", "line 5: latitude 0, longitude 1 is 5986 km"),
        ("sites", "lat,lon\n54°28'N,0°73'W\n", 'line 2: lon "0°73\'W" is not in degrees'),
        ("sites", "Title\nx_m,y_m\n1,2\n300,5 m\n", "line 4: y_m '5 m' is not a number"),
        ("sites", "x_m,y_m\nnan,2\n", "no row has a position"),
        ("sites", "x_m,y_m\n100,5,200,5\n", "line 2: 4 cells under 2 headings"),
        ("sites", "x_m;y_m\n1.500;2.250\n", "line 2: x_m '1.500' may hold thousands or decimals"),
        ("sites", 'x_m,y_m\n"1,500",20\n', "line 2: x_m '1,500' is not a plain number"),
        ("sites", "x_m;y_m\n10,5;20.5\n", "line 2: y_m '20.5' is not a plain number"),
        ("sites", "x_m,y_m,X (m)\n1,2,3\n", "two columns are headed 'x_m'"),
        ("sites", 'name,x_m,y_m\n"Hill,1,2\nDock,3,4\n', "line 2: unexpected end of data"),
        ("sites", "x_m,y_m\n100,500\n300,200\n700,100\n1100,800\n", "line 5 holds the totals"),
        ("sites", "lat,lon\n47,8\n47.1,8\n8,47.2\n", "latitude and longitude seem to be swapped"),
        ("sites", 'id,WKT\n1,"POLYGON ((8 47, 9 47, 8 48, 8 47))"\n', "shapes as centroids"),
        ("loss_matrix_db", ",A,B\np,80,90\nq,70,75\nr,95,60\nSumme,245,225\n", "the totals"),
        ("users", "user,x_m,y_m\n1,0,0\n2,500,0\n", "line 2: user '1' breaks the numbering"),
        ("trace", "time_s,user\n1,2\n", "has no header line with time_s, user and duration_s"),
        ("trace", "time_s,user,duration_s\n1700000000,0,5\n", "from the start of the run"),
        ("trace", "time_s,user,duration_s\n12:30:00,0,5\n", "time_s '12:30:00' is not a number"),
        ("trace", "time_s,user,duration_s\n1,0.5,5\n", "line 2: user '0.5' is not a user's"),
        ("trace", "time_s,user,duration_s\n1,0,0\n", "line 2: duration_s '0' is not above 0"),
        ("loss_matrix_db", "user,A\n0,-95\n", "line 2: A '-95' is not a loss in dB"),
        ("loss_matrix_db", "user,A,B\n0,95,80\n1,,80\n", "line 3: A '' is not a number"),
        ("loss_matrix_db", "user,A\n0,95\n0,80\n", "line 3: user '0' breaks the numbering"),
        ("loss_matrix_db", "A,user,B\n95,0,80\n", "if 'A' is a station, move it right of 'user'"),
        ("loss_matrix_db", "user,A,A\n0,95,80\n", "a heading of its own, not 'A'"),
        ("loss_matrix_db", "95,80\n70,90\n", "has no header line with 'user'"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_name_and_the_cause(write, key, text, message):
    with pytest.raises(ScenarioError, match=re.escape(message)) as error:
        load_scenario("grid4", **{key: write("doubtful.csv", text)})
    assert "doubtful.csv" in str(error.value)


def test_a_last_site_at_the_centre_is_no_row_of_totals(write):
    path = write("ring.csv", "x_m,y_m\n500,500\n-500,500\n-500,-500\n500,-500\n0,0\n")
    assert load_scenario("grid4", sites=path).n_stations == 5
