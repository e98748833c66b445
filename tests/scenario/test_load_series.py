"""Load over time, from a file."""

import re
import tomllib

import gymnasium
import numpy as np
import pandas as pd
import pytest

import cellular_dsa_env as dsa
from cellular_dsa_agents import FirstFree, RandomChoice
from cellular_dsa_env.scenario import CallSource, draw_network, restore_scenario

SITES = [{"name": name, "x_m": 3000 * i, "y_m": 0} for i, name in enumerate("ABC")]
LONG = "cell,time,load\nA,08:00,3\nB,08:00,0\nC,08:00,1\nB,09:00,2\nA,09:00,0\nC,09:00,0\n"


def load(path, **options):
    series = {"file": path, **options}
    return dsa.load_scenario("grid4", sites=SITES, load_series=series, load_erlangs=200)


def erlangs_by_hour_and_station(scenario):
    """Over 5 rounds of a series of two hours."""
    network = draw_network(scenario, 0)
    source = CallSource(scenario, network, 0)
    blocks = [source.next_block() for _ in range(16)]
    time_s, user = (np.concatenate(each) for each in list(zip(*blocks, strict=True))[:2])
    assert time_s[-1] > 36_000
    calls = np.zeros((2, scenario.n_stations))
    where = (time_s // 3600 % 2).astype(int), network.snr.argmax(axis=1)[user]
    np.add.at(calls, where, time_s < 36_000)
    return calls / (5 * 60)


@pytest.mark.parametrize(
    "text",
    [
        "time,load\n2024-03-30 23:00:00,1\n2024-03-31 05:00:00,3",
        "timestamp,load\n2024-03-30T23:00+01:00,1\n2024-03-31T06:00+02:00,3",
        "Zeit;Last\n30.03.2024 23:00;1,0\n31.03.2024 05:00;3,0",
        "time,load\n3/30/2024 11:00 PM,1\n3/31/2024 5:00 AM,3",
        "time,load\n01/02/2024 06:00,3\n01/02/2024 00:00,1",
        "Date,Time,Erlangs\n30/03/2024,23:00,1\n31/03/2024,05:00,3",
        "date,hour,load\n2024-03-30,23,1\n2024-03-31,5,3",
        "time,load\n30 Mar 2024 23:00,1\n31 Mar 2024 05:00,3",
        "time,load\n1711839600,1\n1711861200,3",
        "time,load\n1711839600000,1\n1711861200000,3",
        "period,load,remark\n08:00-14:00,1,ok\n14:00-20:00,3,ok",
        "day,hour,load\nMon,23,1\nTuesday,5,3",
        "year,month,day,hour,load\n2024,2,29,23,1\n2024,3,1,5,3",
        "time,load\n2024-01-01 00:00 CET,1\n2024-01-01 06:00 CET,3",
        "time,busy hour load\n13.02.2024 00:00 - 13.02.2024 06:00,1\n13.02.2024 06:00 - 12:00,3",
        "time,load\n2024-03-30 23:00 GMT+0100,1\n2024-03-31 06:00 GMT+0200 (CEST),3",
        "time,load\n2024-03-09 23:00 UTC-05:00,1\n2024-03-10 06:00 UTC-04:00,3",
        "time,load\n12 am,1\n6 am,3",
        "hour,cell load\n0,1\n6,3",
    ],
)
def test_timestamps_as_people_write_them(write, text):
    series = load(write("load.csv", text)).traffic.load_series
    assert (series.edges_s / 3600).tolist() == [0, 6, 12]
    assert series.loads.tolist() == [[1], [3]]


@pytest.mark.parametrize("time", ["date", "timestamp"])
def test_a_load_with_hour_in_its_heading_is_not_taken_for_the_time(write, time):
    path = write("load.csv", f"calls per hour,users,{time}\n50,7,2024-01-01\n30,9,2024-01-02\n")
    with pytest.raises(dsa.ScenarioError, match=f'time = "{time}", load = "calls per hour"'):
        load(path)
    series = load(path, headings={"time": time, "load": "calls per hour"}).traffic.load_series
    assert (series.hours, series.loads.tolist()) == (48, [[50], [30]])


def test_an_empty_column_of_a_station_is_not_taken_for_the_stations_names(write):
    path = write("load.csv", "time,A,B,Site C\n08:00,1,2,\n09:00,3,4,\n")
    assert load(path).traffic.load_series.loads.tolist() == [[1, 2], [3, 4]]


def test_a_workbook_and_a_gap(tmp_path):
    times = pd.date_range("2024-01-01", periods=4, freq="12h")
    pd.DataFrame({"time": times, "load": [1, 4, None, 2]}).to_excel(tmp_path / "load.xlsx")
    scenario = load(tmp_path / "load.xlsx")
    assert scenario.traffic.load_series.loads.ravel().tolist() == [1, 4, 4, 2]
    assert scenario.episode_hours == 48
    assert "1 gaps" in " ".join(scenario.notes)


def test_the_peak_of_a_networks_series_is_the_load(write):
    path = write("load.csv", "hour,down,up\n0,1000,9\n1,4000,1\n")
    with pytest.raises(dsa.ScenarioError, match=re.escape('headings = { load = "down" }')):
        load(path)
    erlangs = erlangs_by_hour_and_station(load(path, headings={"load": "down"}))
    np.testing.assert_allclose(erlangs.sum(axis=1), [50, 200], rtol=0.03)


def test_each_station_is_offered_its_own_series(write):
    scenario = load(write("long.csv", LONG))
    assert scenario == load(write("wide.csv", "time,A,B,C\n08:00,3,0,1\n09:00,0,2,0\n"))
    assert scenario == dsa.load_scenario(write("again.toml", scenario.to_toml()))
    erlangs = erlangs_by_hour_and_station(scenario)
    np.testing.assert_allclose(erlangs, [[150, 0, 50], [0, 100, 0]], rtol=0.03)


def test_the_cells_of_a_mast_are_added_up(write):
    rows = "08:00,A,1,1\n08:00,A,2,2\n08:00,B,1,4\n09:00,A,1,5\n09:00,B,1,0\n"
    scenario = load(write("kpi.csv", f"Begin Time,Site,Cell,Erl\n{rows}"))
    assert scenario.traffic.load_series.loads.tolist() == [[3, 4], [7, 0]]
    assert "'Cell' as cells to add up" in scenario.notes[0]
    with pytest.raises(dsa.ScenarioError, match="comes twice"):
        load(write("kpi.csv", f"Begin Time,Site,Counter,load\n{rows}"))


@pytest.mark.parametrize("zones", [[""] * 4, [" CEST", " CEST", " CET", " CET"]])
@pytest.mark.parametrize("order", [1, -1])
def test_local_times_over_the_autumn_change_need_their_zone(write, zones, order):
    hours = zip((1, 2, 2, 3), zones, strict=True)
    rows = [f"2024-10-27 0{hour}:00{zone},{n}" for n, (hour, zone) in enumerate(hours)]
    path = write("load.csv", "\n".join(["time,load", *rows[::order]]))
    with pytest.raises(dsa.ScenarioError, match="time_zone = "):
        load(path)
    series = load(path, time_zone="Europe/Berlin").traffic.load_series
    assert (series.hours, series.loads.ravel().tolist()) == (4, [0, 1, 2, 3])


def test_the_sectors_of_a_mast_share_its_series(write):
    scenario = load(write("long.csv", LONG)).with_changes(sectors=3)
    erlangs = erlangs_by_hour_and_station(scenario).reshape(2, 3, 3)
    np.testing.assert_allclose(erlangs.sum(axis=2), [[150, 0, 50], [0, 100, 0]], rtol=0.03)
    assert erlangs[0, 0].min() > 20


def test_a_series_shapes_file_traffic_too(write):
    path = write("load.csv", "hour,load\n0,0\n0.1,5\n")
    scenario = dsa.load_scenario("grid4", offered_mbps=1, load_series=path)
    assert "stands for offered_mbps" in scenario.notes[-1]
    idle, busy = (dsa.simulate(scenario, RandomChoice(), hours=h).offered for h in (0.1, 0.2))
    assert idle == 0 < busy


def test_an_omitted_station_gets_the_mean_and_a_stranger_is_left_out(write):
    scenario = load(write("load.csv", "time,C,A,Z\n08:00,1,3,50\n09:00,2,0,50\n"))
    erlangs = erlangs_by_hour_and_station(scenario)
    np.testing.assert_allclose(erlangs * 6 / 200, [[3, 2, 1], [0, 1, 2]], rtol=0.04)
    assert re.search("no station's: 'Z'.*omits 1", scenario.notes[0], re.DOTALL)


@pytest.mark.parametrize("name", ["a", "A.", "\uff21"])
def test_a_misspelt_station_is_refused_unless_it_is_vouched_for_or_stored(write, name):
    path = write("load.csv", LONG.replace("A,08", f"{name},08"))
    with pytest.raises(dsa.ScenarioError, match=f"has '{name}', but the station is 'A'"):
        load(path)
    scenario = load(path, strict=False)
    assert scenario.series_columns.tolist() == [3, 1, 2]
    assert dsa.load_scenario(write("again.toml", scenario.to_toml())) == scenario
    stored = tomllib.loads(scenario.to_toml()) | {"format_version": 2}
    stored["traffic"]["load_series"] = stored["traffic"]["load_series"]["data"]
    assert restore_scenario(stored) == scenario


def test_every_agent_and_interface_is_offered_the_same_calls(write):
    scenario = load(write("long.csv", LONG)).with_changes(load_erlangs=4, episode_hours=2)
    results = [dsa.simulate(scenario, agent, seed=3) for agent in (FirstFree(), RandomChoice())]
    calls = results[0].by_station.offered.tolist()
    assert results[1].by_station.offered.tolist() == calls
    env = gymnasium.make("cellular_dsa/grid4-v0", scenario=scenario)
    env.reset(seed=3)
    steps = 1
    while not env.step(0)[3]:
        steps += 1
    assert steps == sum(calls)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("when,load\n1,2\n", "its headings are 'when', 'load'. Name the columns"),
        ("time,load\n0,1\n6,3\n", "'time' has no unit"),
        ("time,load\n01/02/2024,1\n02/02/2024,3\n", "day or the month first; give time_format"),
        ("date,load\n24-03-14,1\n24-03-15,3\n", "may have the year first"),
        ("time,load\n2024-01-01,1\nsoon,3\n", "line 3: time 'soon' is not a time"),
        ("time,load\n08:00,1\n09:00,1\n08:00,3\n", "line 4: time '08:00' comes twice"),
        ("time,load\n08:00,1\n09:00,-3\n", "line 3: load '-3' is not a load"),
        ("time,load\n08:00,0\n09:00,0\n", "needs a value above 0"),
        ("time,load\n08:00,1\n", "two or more times"),
        ("bs,time,users,bytes\nA,08:00,1,2\nA,09:00,1,2\n", 'headings = { load = "users" }'),
        ("bs,time,load\nZ,08:00,1\nZ,09:00,1\n", "has 'Z', but the stations are 'A', 'B', 'C'"),
    ],
)
def test_a_doubtful_series_is_refused_with_the_cause(write, text, message):
    with pytest.raises(dsa.ScenarioError, match=re.escape(message)):
        load(write("load.csv", text))


def test_a_time_format_settles_the_order_of_day_and_month(write):
    path = write("load.csv", "date,load\n01/02/2024,1\n02/02/2024,3\n")
    assert load(path, time_format="%d/%m/%Y").traffic.load_series.hours == 48
