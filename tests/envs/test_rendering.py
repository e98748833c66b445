"""Frames and text show the episode as it stands."""

import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers import RecordVideo, RenderCollection
from matplotlib import pyplot as plt
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure
from moviepy import VideoFileClip
from numpy.testing import assert_equal

import cellular_dsa_env as dsa
from cellular_dsa_env.envs.sb3 import SB3VecEnv
from cellular_dsa_env.rendering import Renderer, style
from cellular_dsa_env.rendering.picture import MAP_SIDE, MARGIN
from envs.views import CROWDED, SCENARIOS, VIEWS, Parallel, Single, episode, go_on

FRAME_SHAPE = (576, 896, 3)
STATIONS_M = [(0, 0), (1000, 1000)]
USERS_M = [(0, 800), (900, 700), (700, 100)]


def street(render_mode, **arguments):
    """Users 0, 1, 2 and 2 again call in turn. On one channel, user 1's call drops user 0's."""
    env = dsa.SingleAgentEnv(
        dsa.load_scenario(
            "grid4",
            name="street",
            sites=STATIONS_M,
            users=USERS_M,
            shadowing_db=0,
            n_channels=3,
            admission_sinr_db=4.5,
            drop_sinr_db=4.5,
            trace=[(10, 0, 900), (20, 1, 900), (30, 2, 900), (40, 2, 900)],
        ),
        render_mode=render_mode,
        **arguments,
    )
    env.reset(seed=0)
    return env


def colour_at(frame, xy_m):
    low_m, high_m = np.reshape(street(None).episode.network.bounds_m, (2, 2))
    x, y = (xy_m - low_m) / (high_m - low_m) * MAP_SIDE
    return tuple(frame[MARGIN + int(MAP_SIDE - y), MARGIN + int(x)])


def as_text(env):
    return Renderer().render(env.episode, "ansi")


def shows(frame, colour):
    """Whether the map has it. The legend always does."""
    return (frame[:, : MARGIN + MAP_SIDE] == colour).all(axis=2).any()


def test_a_live_call_stands_at_its_user_in_the_colour_of_its_channel():
    env, colours = street("rgb_array"), style.channel_colours(3)
    assert not any(shows(env.render(), colour) for colour in colours)
    env.step(2)
    env.step(0)
    frame = env.render()
    assert [colour_at(frame, xy_m) for xy_m in USERS_M[:2]] == [colours[2], colours[0]]
    assert [colour_at(frame, xy_m) for xy_m in STATIONS_M] == [style.BRIGHT] * 2
    assert not shows(frame, colours[1])


def test_a_drop_and_a_block_are_marked_where_the_calls_were_placed():
    env = street("rgb_array")
    env.step(0)
    assert not shows(env.render(), style.DROPPED)
    assert env.step(0)[-1]["dropped_channels"] == (0,)
    frame = env.render()
    assert colour_at(frame, USERS_M[0]) == style.DROPPED
    assert colour_at(frame, STATIONS_M[0]) == style.OVER_LIMITS
    assert not shows(frame, style.BLOCKED)
    env.step(3)
    assert colour_at(env.render(), USERS_M[2]) == style.BLOCKED


def test_a_station_that_is_off_is_hollow():
    outage = {"start_hours": 0, "stations": [1]}
    frame = street("rgb_array", outages=[outage]).render()
    assert [colour_at(frame, xy_m) for xy_m in STATIONS_M] == [style.BRIGHT, style.GROUND]


def test_the_text_of_a_known_moment():
    env = street("ansi", outages=[{"start_hours": 35 / 3600, "stations": [1], "calls": "finish"}])
    for action in (0, 0, 3):
        env.step(action)
    assert env.render() == (
        "street at 0:00:40: 1 live, 3 offered, 1 blocked (BP 33.33%), 1 dropped (DP 50.00%)\n"
        "station  users      BP      DP  channels\n"
        "bs_0         3  50.00% 100.00%  ...  blocked, dropped, call waiting\n"
        "bs_1         0   0.00%   0.00%  #..  off\n"
    )


def test_marks_fade_and_do_not_outlast_their_episode():
    env = dsa.SingleAgentEnv("grid4", load_erlangs=0.01, hours=1000, render_mode="ansi")

    def is_marked():
        return "blocked" in env.render().split("\n", 1)[1]

    env.reset(seed=0)
    env.step(env.layout.n_channels)
    marked = []
    for _ in range(45):
        marked.append(is_marked())
        env.step(int(env.action_masks().argmax()))
    assert marked == [True] * 40 + [False] * 5
    env.step(env.layout.n_channels)
    assert is_marked()
    env.reset(seed=0)
    assert not is_marked()


def test_the_text_agrees_with_the_result_and_the_observations_during_handovers():
    view = Parallel(SCENARIOS["moving"], render_mode="ansi", max_cycles=100)
    env, n_handovers = view.env, 0
    turn = view.reset(0)
    while not turn.truncated:
        status, _, *rows = env.render().splitlines()
        busy = env.state().reshape(CROWDED.n_stations, -1)[:, env.layout["busy"]]
        assert [[mark == "#" for mark in row.split()[4]] for row in rows] == busy.tolist()
        assert f" {busy.sum():.0f} live, {env.result().offered} offered" in status
        assert [row.split()[0] for row in rows if "waiting" in row] == [env.caller]
        n_handovers += any("handover waiting" in row for row in rows)
        turn = view.step(turn.mask.index(1))
    assert n_handovers == env.result().handovers > 0


def test_a_sector_points_its_way_and_is_hollow_while_it_is_off():
    outages = [{"start_hours": 0, "stations": [1]}]
    env = street("rgb_array", sectors=2, azimuth_deg=90, outages=outages)
    frame = env.render()
    east, west, north = (colour_at(frame, xy_m) for xy_m in [(30, 0), (-30, 0), (0, 30)])
    assert (east, west) == (style.BRIGHT, style.GROUND)
    assert north != style.BRIGHT
    rows = [line.split()[:2] for line in as_text(env).splitlines()[1:4]]
    assert rows == [["station", "azimuth"], ["bs_0", "90"], ["bs_1", "270"]]


def test_the_downlink_is_named():
    up, down = street("rgb_array"), street("rgb_array", link="downlink")
    assert (up.render() != down.render()).any()
    assert as_text(down) == as_text(up).replace("street", "street (downlink)")


def test_incumbents_are_on_off_or_harmed():
    near, far = (100, 800), (1000, 0)
    seldom = {"mean_on_s": 1, "mean_off_s": 1e9}
    incumbents = [
        {"position_m": near, "channels": [0], "power_dbm": -100},
        {"position_m": far, "channels": [1], **seldom},
    ]
    env = street("rgb_array", incumbents=incumbents)
    assert [colour_at(env.render(), xy_m) for xy_m in (near, far)] == [
        style.INCUMBENT,
        style.GROUND,
    ]
    env.step(0)
    assert colour_at(env.render(), near) == style.DROPPED
    status, *_, first, second = as_text(env).splitlines()
    assert status.endswith("harm 50.00%")  # from the call at 10 s until the next one at 20 s
    assert (first, second) == ("incumbent 0: harmed, harm 50.00%", "incumbent 1: off, harm -")


def test_the_text_of_file_traffic_agrees_with_the_result():
    view = Single("grid4", offered_mbps=40, render_mode="ansi")
    episode(view, 0, steps=300)
    result, (status, headings, first, *_) = view.env.result(), view.env.render().splitlines()
    assert status.split(", ")[2:] == [
        f"{result.blocked + result.dropped} blocked or dropped "
        f"(retransmission {result.retransmission:.2%})",
        f"user throughput {result.throughput_mbps:.2f} Mbit/s",
        f"carried {result.carried_mbps:.2f} Mbit/s",
    ]
    station = result.stations.iloc[0]
    assert headings.split()[2:4] == ["retransmission", "Mbit/s"]
    assert first.split()[2:4] == [f"{station.retransmission:.2%}", f"{station.throughput_mbps:.2f}"]


def test_the_warm_up_is_named():
    assert "(warm-up)" in street("ansi", warmup_hours=1).render()


@pytest.mark.parametrize(
    "arguments",
    [
        *({"scenario": preset} for preset in dsa.PRESETS),
        {"scenario": "grid4", "rows": 1, "columns": 1, "n_users": 1, "n_channels": 1},
        {"scenario": "grid4", "rows": 1, "columns": 300, "n_channels": 1024},
        {"scenario": "grid4", "rows": 40, "columns": 50, "n_users": 2000, "load_erlangs": 2000},
        {"scenario": "grid4", "max_blocking": 0, "max_dropping": 0},
    ],
    ids=lambda arguments: "-".join(map(str, arguments.values())),
)
def test_every_size_of_network_gives_fresh_frames_of_one_shape(arguments):
    view = Single(render_mode="rgb_array", **arguments)
    view.reset(0)
    first = view.env.render()
    as_returned = first.copy()
    go_on(view, 60)
    last = view.env.render()
    assert (last.shape, last.dtype, last.flags.writeable) == (FRAME_SHAPE, np.uint8, True)
    assert_equal(first, as_returned)
    assert (first != last).any()
    assert_equal(view.env.render(), last)


def test_a_new_layout_gets_a_new_map():
    used, fresh = (Single(CROWDED, render_mode="rgb_array") for _ in range(2))
    episode(used, 0, steps=30)
    used.env.render()
    assert used.reset(1) == fresh.reset(1)
    assert_equal(used.env.render(), fresh.env.render())


def test_the_text_of_a_large_network_keeps_the_caller_and_says_what_it_leaves_out():
    view = Single("grid4", rows=20, columns=20, render_mode="ansi")
    episode(view, 0, steps=100)
    lines = view.env.render().splitlines()
    assert (len(lines), lines[-1]) == (53, "and 350 more stations")
    assert [line.split()[0] for line in lines if "waiting" in line] == [f"bs_{view.env.caller}"]


def test_site_names_are_plain_text(tmp_path):
    def render(mode, name):
        sites = tmp_path / "sites.csv"
        sites.write_text(f'name,x_m,y_m\n"{name}",0,0\nQuay,3000,500\n', encoding="utf-8")
        env = dsa.SingleAgentEnv("grid4", sites=sites, render_mode=mode)
        env.reset(seed=0)
        return env.render()

    assert "\n$\\frac{$ [b]Žižkov " in render("ansi", "$\\frac{$ [b]Žižkov")
    assert "\nred [31m line " in render("ansi", "red\x1b[31m\nline")
    assert (render("rgb_array", "$\\frac{$ Ж") != render("rgb_array", "$\\frac{$ Ю")).any()


def test_without_a_render_mode_there_is_nothing_to_render():
    assert street(None).render() is None


def test_render_takes_the_argument_that_rllib_passes():
    env = street("ansi")
    assert env.render("ansi") == env.render()


def test_the_vector_envs_render_each_env_as_a_single_env_would():
    native = dsa.VectorEnv(CROWDED, 2, render_mode="rgb_array")
    sb3 = SB3VecEnv(CROWDED, 2, exact_seeds=True, render_mode="rgb_array")
    single = dsa.SingleAgentEnv(CROWDED, render_mode="rgb_array")
    native.reset(seed=0)
    sb3.seed(0)
    sb3.reset()
    single.reset(seed=1)
    assert_equal(native.render()[1], single.render())
    assert_equal(sb3.render(), np.vstack(native.render()))


def test_without_a_display_the_human_mode_prints_a_line_for_each_step(capsys):
    env = street("human")
    env.step(0)
    assert capsys.readouterr().out.splitlines() == [
        "street at 0:00:10: 0 live, 0 offered, 0 blocked (BP -), 0 dropped (DP -)",
        "street at 0:00:20: 1 live, 1 offered, 0 blocked (BP 0.00%), 0 dropped (DP 0.00%)",
    ]


@pytest.mark.parametrize("view", VIEWS)
def test_every_interface_shows_each_reset_and_step_in_the_human_mode(view, capsys):
    episode(view(CROWDED, render_mode="human"), 0, steps=2)
    lines = capsys.readouterr().out.splitlines()
    assert [line.split(", ")[1] for line in lines] == ["0 offered", "1 offered", "2 offered"]


def test_a_window_shows_the_frames_until_it_is_closed(monkeypatch):
    monkeypatch.setattr(FigureCanvasBase, "required_interactive_framework", "headless")
    monkeypatch.setattr(Figure, "show", lambda figure: None)
    others = plt.get_fignums()
    env, unseen = street("human"), street("rgb_array")
    env.step(0)
    unseen.step(0)
    assert_equal(plt.gca().images[0].get_array().data, unseen.render())
    env.close()
    assert plt.get_fignums() == others

    env.reset(seed=0)
    plt.close()  # as the user does
    env.step(0)
    assert plt.get_fignums() == others


@pytest.mark.filterwarnings("ignore:Setting the shape:DeprecationWarning:moviepy")
def test_gymnasium_records_a_video(tmp_path):
    env = gymnasium.make(dsa.ENV_IDS["grid9"], render_mode="rgb_array", max_cycles=19)
    recorder = RecordVideo(env, str(tmp_path / "videos"))
    recorder.reset(seed=0)
    for channel in range(19):
        recorder.step(channel)
    last = env.render()
    recorder.close()
    (path,) = (tmp_path / "videos").iterdir()
    with VideoFileClip(path) as video:
        frames = list(video.iter_frames())
    assert len(frames) == 20
    assert np.abs(frames[-1].astype(int) - last).mean() < 3  # the codec loses a little


def test_gymnasium_collects_frames():
    env = RenderCollection(street("rgb_array"))
    env.reset(seed=0)
    env.step(0)
    assert [frame.shape for frame in env.render()] == [FRAME_SHAPE] * 2
