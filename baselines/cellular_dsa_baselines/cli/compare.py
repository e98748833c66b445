"""`cellular-dsa compare`, `usable-load`, `fewest-channels` and `rerun`: studies of many runs."""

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
from cellular_dsa_baselines.cli.display import print_json, print_sentence, print_table, progress_bar
from cellular_dsa_env.scenario import once_each, parse_setting

MAX_FAILURES_SHOWN = 10

Agents = Annotated[
    list[str],
    typer.Option(
        "--agent",
        metavar="[LABEL=]NAME",
        help=f"{options.AGENT_HELP}. May be repeated; the first is the baseline. "
        "Agents with the same label are trained copies.",
    ),
]
At = Annotated[
    list[str] | None,
    typer.Option(
        metavar="LABEL:STATIONS=NAME",
        help="Put another agent at some of a label's stations: mixed:0-3,8=qcac. May be repeated.",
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
    at: At = None,
    trust: options.Trust = False,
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
    study = partial(baselines.compare, scenario, _read_agents(agents, at, trust), sweep=sweep)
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
    at: At = None,
    trust: options.Trust = False,
    out: Out = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Search for the highest load at which each agent keeps the network serviceable."""
    scenario = options.read_scenario(scenario_name, settings, hours=hours)
    study = partial(baselines.usable_load, scenario, _read_agents(agents, at, trust))
    study = partial(study, seeds=seeds, hours=hours, warmup_hours=warmup_hours)
    study = partial(study, tolerance=tolerance, max_load=max_load)
    _conduct(study, out, workers, scheduler, as_json)


def fewest_channels(
    scenario_name: options.ScenarioName,
    agents: Agents,
    load: options.Load = None,
    seeds: Seeds = 10,
    hours: options.Hours = None,
    warmup_hours: options.WarmupHours = None,
    min_channels: Annotated[int | None, typer.Option(help="The fewest channels to try.")] = None,
    max_channels: Annotated[int | None, typer.Option(help="The most channels to try.")] = None,
    settings: options.Settings = None,
    at: At = None,
    trust: options.Trust = False,
    out: Out = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Search for the fewest channels with which each agent serves a load."""
    scenario = options.read_scenario(scenario_name, settings, load, hours)
    study = partial(baselines.fewest_channels, scenario, _read_agents(agents, at, trust), load=load)
    study = partial(study, seeds=seeds, hours=hours, warmup_hours=warmup_hours)
    study = partial(study, min_channels=min_channels, max_channels=max_channels)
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


def _read_agents(texts: list[str], placements: list[str] | None, trust: bool) -> dict[str, Any]:
    """Load the agents by label. A label that is repeated has copies."""
    copies: dict[str, list[Any]] = {}
    with contextlib.redirect_stdout(sys.stderr):  # a user's file may print as it is imported
        labelled = [*map(_read_agent, once_each((text, None) for text in texts))]
        for label, spec in labelled:
            if label == spec and sum(other == label for other, _ in labelled) > 1:
                raise ValueError(f"{label} is both an agent and a label: choose another label")
            copies.setdefault(label, []).append(options.trusted(spec, trust))
        for label, at in _read_placements(placements or [], trust).items():
            if label not in copies:
                raise ValueError(f"--at names {label}, but the agents are {', '.join(copies)}")
            copies[label] = [baselines.ByStation(agent, at) for agent in copies[label]]
    return {label: baselines.Copies(agents) for label, agents in copies.items()}


def _read_agent(text: str) -> tuple[str, str]:
    labelled = re.fullmatch(r"([^,:/\\=]+)=(.+)", text)
    is_path = Path(text.partition(",")[0]).exists()
    return (labelled[1], labelled[2]) if labelled and not is_path else (text, text)


def _read_placements(texts: list[str], trust: bool) -> dict[str, dict[range, Any]]:
    by_label: dict[str, dict[range, Any]] = {}
    for text in texts:
        if not (parts := re.fullmatch(r"(.+?):((?:\d+(?:-\d+)?,)*\d+(?:-\d+)?)=(.+)", text)):
            raise ValueError(f"--at is written like mixed:0-3,8=qcac, not {text!r}")
        at, agent = by_label.setdefault(parts[1], {}), options.trusted(parts[3], trust)
        for span in parts[2].split(","):
            stations = range(int(span.partition("-")[0]), int(span.rpartition("-")[2]) + 1)
            if not stations or stations in at:
                raise ValueError(f"--at gives the stations {span} backwards or twice")
            at[stations] = agent
    return by_label


def _read_sweep(text: str) -> tuple[str, list[Any]]:
    """Parse a sweep, whose values are a TOML list without its brackets, or plain words."""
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
    is_comparison, baseline = isinstance(study, baselines.Comparison), study.agents[0]
    if as_json:
        name = "differences" if is_comparison else "ratios"
        tables = {"summary": study.summary, name: getattr(study, name)(baseline)}
        tables["failures"] = study.failures
        print_json({name: table.to_dict("records") for name, table in tables.items()})
    else:
        texts = [study.text_table(), *([study.text_table(minus=baseline)] if is_comparison else [])]
        for text in (text for text in texts if text.rows):
            print_table(text.header, text.rows, text.title, text.n_names)
        for sentence in [*texts[0].notes, *([f"The study is in {out}"] if out else [])]:
            print_sentence(sentence)
    if len(study.failures):
        _print_failures(study)
        raise typer.Exit(1)


def _print_failures(study: Any) -> None:
    """Print the first of each agent's errors of each type."""
    failures = study.failures
    types = failures["error"].str.partition(":")[0]
    firsts = failures.groupby(["agent", types], sort=False).head(1)
    for row in firsts.head(MAX_FAILURES_SHOWN).to_dict("records"):
        point = ", ".join(f"{key}={row[key]}" for key in [*study.axes, "copy"] if key in row)
        where = f"{row['agent']} failed with seed {row['seed']} at {point}"
        print(f"error: {where}: {row['error']}", file=sys.stderr)
    print(f"{len(failures)} runs failed, and {len(study.runs)} are kept", file=sys.stderr)
