"""`cellular-dsa compare`, `usable-load` and `rerun`: studies of many runs."""

import contextlib
import re
import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import cellular_dsa_baselines as baselines
from cellular_dsa_baselines.cli import options
from cellular_dsa_baselines.cli.display import print_json, print_needs, print_table, progress_bar
from cellular_dsa_env.scenario import once_each, parse_setting

MAX_FAILURES_SHOWN = 10
VARYING_HOURS = "hours as each row says"
COLUMNS = {  # of each metric, its heading, its scale and its decimals
    "blocking": ("BP %", 100, 2),
    "dropping": ("DP %", 100, 3),
    "retransmission": ("retransmission %", 100, 2),
    "throughput_mbps": ("user Mbit/s", 1, 2),
    "throughput_p5_mbps": ("5th percentile", 1, 2),
    "carried_mbps": ("carried Mbit/s", 1, 1),
    "harm": ("harm %", 100, 2),
    "serviceable_share": ("serviceable %", 100, 0),
}

Agents = Annotated[
    list[str],
    typer.Option(
        "--agent",
        metavar="[LABEL=]NAME",
        help=f"{options.AGENT_HELP}. May be repeated; the first is the baseline.",
    ),
]
Seeds = Annotated[int, typer.Option(metavar="N", help="How many seeds, from 0.")]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Keep the study there. The same command resumes it."),
]


def compare(
    scenario_name: options.ScenarioName,
    agents: Agents,
    loads: Annotated[
        list[str] | None,
        typer.Option(
            "--load", metavar="LOAD,...", help="Offered Erlangs, or Mbit/s. May be repeated."
        ),
    ] = None,
    sweeps: Annotated[
        list[str] | None,
        typer.Option(
            "--sweep",
            metavar="KEY=V,...",
            help="Values of a setting or of an agent's parameter. May be repeated.",
        ),
    ] = None,
    seeds: Seeds = 10,
    hours: options.Hours = None,
    warmup_hours: options.WarmupHours = None,
    settings: options.Settings = None,
    out: Out = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Compare agents over loads, parameters and seeds, on identical traffic."""
    scenario = options.read_scenario(scenario_name, settings, hours=hours)
    swept = [*(sweeps or ()), *([f"{scenario.load_key}={','.join(loads)}"] if loads else ())]
    sweep = once_each([_read_sweep(text) for text in swept])
    once_each([*sweep.items(), *map(parse_setting, settings or ())])  # not both swept and set
    study = partial(baselines.compare, scenario, once_each(map(_read_agent, agents)), sweep=sweep)
    study = partial(study, seeds=seeds, hours=hours, warmup_hours=warmup_hours)
    _conduct(study, out, workers, scheduler, as_json)


def usable_load(
    scenario_name: options.ScenarioName,
    agents: Agents,
    seeds: Seeds = 10,
    hours: options.Hours = None,
    warmup_hours: options.WarmupHours = None,
    tolerance: Annotated[float, typer.Option(help="The precision of each search.")] = 0.02,
    max_load: Annotated[float | None, typer.Option(help="The highest load to try.")] = None,
    settings: options.Settings = None,
    out: Out = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Search for the highest load at which each agent keeps the network serviceable."""
    scenario = options.read_scenario(scenario_name, settings, hours=hours)
    study = partial(baselines.usable_load, scenario, once_each(map(_read_agent, agents)))
    study = partial(study, seeds=seeds, hours=hours, warmup_hours=warmup_hours)
    study = partial(study, tolerance=tolerance, max_load=max_load)
    _conduct(study, out, workers, scheduler, as_json)


def rerun(
    manifest: Annotated[Path, typer.Argument(help="A study's manifest.json, or its folder.")],
    trust: Annotated[
        bool, typer.Option("--trust", help="Allow the manifest's pickles, which can run any code.")
    ] = False,
    out: Out = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Run a study again from its manifest."""
    _conduct(partial(baselines.rerun, manifest, trust=trust), out, workers, scheduler, as_json)


def _read_agent(text: str) -> tuple[str, str]:
    labelled = re.fullmatch(r"([^,:/\\=]+)=(.+)", text)
    is_path = Path(text.partition(",")[0]).exists()
    return (labelled[1], labelled[2]) if labelled and not is_path else (text, text)


def _read_sweep(text: str) -> tuple[str, list[Any]]:
    """The values are a TOML list without its brackets, or else plain words."""
    key, _, listed = text.partition("=")
    if not listed:
        raise ValueError(f"a sweep is written KEY=VALUE,VALUE, not {text!r}")
    key, values = parse_setting(f"{key}=[{listed}]")
    if isinstance(values, str):
        values = [parse_setting(f"{key}={word}")[1] for word in listed.split(",")]
    return key, values


def _conduct(
    run: Callable[..., Any], out: Path | None, workers: int | None, scheduler: Any, as_json: bool
) -> None:
    from cellular_dsa_baselines.studies.study import FailedRunsWarning

    # Whatever a user's agent prints must not end up in the JSON.
    with contextlib.redirect_stdout(sys.stderr), progress_bar("runs") as progress:
        warnings.simplefilter("ignore", FailedRunsWarning)  # they are listed below
        study = run(out=out, workers=workers, scheduler=scheduler, progress=progress)
    is_comparison = isinstance(study, baselines.Comparison)
    paired = study.differences(study.agents[0]) if is_comparison else study.ratios()
    if as_json:
        name = "differences" if is_comparison else "ratios"
        tables = {"summary": study.summary, name: paired, "failures": study.failures}
        print_json({name: table.to_dict("records") for name, table in tables.items()})
    else:
        (_print_comparison if is_comparison else _print_usable_load)(study, paired)
        for label, needs in study.needs.items():
            print_needs(label, needs)
        if out is not None:
            print(f"The study is in {out}")
    if len(study.failures):
        _print_failures(study)
        raise typer.Exit(1)


def _print_comparison(study: Any, differences: Any) -> None:
    names = ["agent", *study.axes]
    hours_vary = _hours(study.summary) == VARYING_HOURS
    hidden = ("blocking", "dropping") if "retransmission" in study.metrics else ()
    columns = {k: v for k, v in COLUMNS.items() if k in study.metrics and k not in hidden}
    headings = [heading for heading, *_ in columns.values()]
    header = ["agent", "load", *study.axes[1:], *["hours"] * hours_vary, *headings]
    baseline = f"Minus {study.agents[0]}, on the same traffic, {_hours(study.summary)}"
    for title, table, sign in ((_title(study), study.summary, ""), (baseline, differences, "+")):
        rows = []
        for (label, load, *values), metrics in table.groupby(names, sort=False):
            by_name = {row.metric: row for row in metrics.itertuples()}
            cells = [
                _cell(by_name[name], f"{sign}.{decimals}f", scale)
                for name, (_, scale, decimals) in columns.items()
            ]
            own_hours = [_hours(metrics).removeprefix("hours ")] if hours_vary else []
            rows.append([label, f"{load:g}", *values, *own_hours, *cells])
        if rows:
            print_table(header, rows, title)


def _print_usable_load(study: Any, ratios: Any) -> None:
    cells = {row.agent: _cell(row, ".2f") for row in ratios.itertuples()}
    rows = [
        (row.agent, _cell(row, ".1f"), cells.get(row.agent, ""))
        for row in study.summary.itertuples()
    ]
    unit = "Mbit/s" if study.scenario.has_files else "Erlangs"
    print_table(("agent", f"usable load, {unit}", f"times {study.agents[0]}"), rows, _title(study))
    for row in study.summary.itertuples():
        if row.note:
            print(f"{row.agent}: {row.note}")


def _print_failures(study: Any) -> None:
    failures = study.failures
    for row in failures.head(MAX_FAILURES_SHOWN).to_dict("records"):
        point = ", ".join(f"{axis}={row[axis]}" for axis in study.axes)
        where = f"{row['agent']} failed with seed {row['seed']} at {point}"
        print(f"error: {where}: {row['error']}", file=sys.stderr)
    print(f"{len(failures)} runs failed, and {len(study.runs)} are kept", file=sys.stderr)


def _title(study: Any) -> str:
    start = f"{study.scenario.name}, {_hours(study.summary)}"
    if len(study.seeds) == 1:
        return f"{start}: one seed, so no intervals"
    return f"{start}: means over {len(study.seeds)} seeds, with 95% intervals"


def _hours(table: Any) -> str:
    windows = table[["warmup_hours", "hours"]].drop_duplicates().to_numpy()
    return "hours {:g} to {:g}".format(*windows[0]) if len(windows) == 1 else VARYING_HOURS


def _cell(row: Any, form: str, scale: float = 1) -> str:
    mean, low, high = (format(scale * value, form) for value in (row.mean, row.low, row.high))
    if "nan" in low:
        return "-" if "nan" in mean else mean
    if form.startswith("+"):  # a difference, whose interval is symmetric
        return f"{mean} +/-{scale * max(row.high - row.mean, row.mean - row.low):{form[1:]}}"
    return f"{mean} ({low}-{high})"
