"""`trafficsim compare`."""

import json
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING, Annotated, Any

import typer

from trafficsim._util.paths import user_path
from trafficsim._util.terminal import escape_controls, progress_display
from trafficsim.cli import options
from trafficsim.cli.run import INTERRUPTED
from trafficsim.maps.formats import short_name

if TYPE_CHECKING:
    from trafficsim.studies.plan import Trial


def compare(
    context: typer.Context,
    study: Annotated[str, typer.Argument(help="A scenario, or a study file.")] = "downtown",
    drivers: Annotated[
        str | None,
        typer.Option(
            "--drivers", "--driver", metavar="A,B", help="By default llm,rule,dqn. random and forward run too."
        ),
    ] = None,
    navigators: Annotated[
        str | None,
        typer.Option(
            "--navigators",
            "--navigator",
            metavar="A,B",
            help="Of live, learned, random, llm, FILE.py:FUNCTION and FILE.safetensors, to set against static.",
        ),
    ] = None,
    signals: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="Signal controllers, to set against the city's own plan and random."),
    ] = None,
    seeds: Annotated[int | None, typer.Option(metavar="N", help="Run the seeds 1 to N; by default 5.")] = None,
    duration: options.Duration = None,
    model: options.Model = None,
    server: options.Server = None,
    redis: options.Redis = None,
    style: options.Style = None,
    clock: Annotated[
        str | None, typer.Option(metavar="NAME", help="lockstep (the default), delay or realtime.")
    ] = None,
    delay: options.Delay = None,
    settings: options.Settings = None,
    sweeps: Annotated[
        list[str] | None,
        typer.Option("--sweep", metavar="TABLE.KEY=A,B", help="Also run with each value. Can be given many times."),
    ] = None,
    versus: Annotated[
        list[str] | None,
        typer.Option(metavar="SCENARIO", help="Also run this scenario, for before and after. Can be given many times."),
    ] = None,
    close: Annotated[
        list[str] | None,
        typer.Option(
            metavar="STREET",
            help='Also run with this street closed, or with "STREET from A to B". Several are closed together.',
        ),
    ] = None,
    corridors: Annotated[
        list[str] | None,
        typer.Option(
            "--corridor",
            metavar="STREET",
            help='Draw a time-space diagram of a street, "STREET from A to B" or "A to B". Can be given many times.',
        ),
    ] = None,
    corridors_from: Annotated[
        int | None, typer.Option(metavar="S", help="When the ten minutes that those diagrams show begin.")
    ] = None,
    no_controls: Annotated[bool, typer.Option("--no-controls", help="Leave out random and forward.")] = False,
    jobs: Annotated[int | None, typer.Option(metavar="N", help="Runs at once; by default one for each core.")] = None,
    threads: options.Threads = None,
    time_limit: Annotated[
        float | None, typer.Option(metavar="S", help="A run that takes longer fails; by default four hours.")
    ] = None,
    dask: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    out: Annotated[
        str | None, typer.Option(metavar="DIR", help="The study's folder. The runs that it has aren't made again.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print comparison.json, and nothing else.")] = False,
) -> None:
    """Run drivers, or a city before and after a change, on the same trips and seeds, and report how they differ."""
    from trafficsim.cli.comparison_readout import print_comparison
    from trafficsim.studies.loading import load_study
    from trafficsim.studies.resuming import plan_and_folder
    from trafficsim.studies.runner import run_study
    from trafficsim.studies.schema import CLOSE, CONTROLLER, NAVIGATOR

    flags = options.given({"duration_s": duration, "llm.model": model, "server.url": server, "redis.url": redis})
    flags |= options.given({"clock.mode": clock, "clock.delay_ticks": delay, "style.name": style})
    crossed: dict[str, list[Any]] = {CLOSE: [[], close]} if close else {}
    for key, usual, listed in ((NAVIGATOR, "static", navigators), (CONTROLLER, "plan", signals)):
        if listed is not None:
            crossed[key] = list(dict.fromkeys([usual, *_names(listed)]))
    loaded = load_study(
        study,
        drivers=None if drivers is None else _names(drivers),
        seeds=seeds,
        time_limit_s=time_limit,
        settings=options.parse_settings(settings) | flags,
        sweeps=[options.parse_sweep(sweep) for sweep in sweeps or []],
        crossed=crossed,
        versus=versus or [],
        controls=not no_controls,
        corridors=corridors or [],
        corridors_from_s=corridors_from,
    )
    context.with_resource(_map_warnings_once())
    with redirect_stdout(sys.stderr):  # a user's driver may print as it loads
        plan, folder = plan_and_folder(loaded, short_name(study), None if out is None else user_path(out))
    try:
        with progress_display(True) as report:
            comparison = run_study(
                plan,
                folder,
                jobs=jobs,
                threads=threads,
                dask=dask,
                command=options.command_line(),
                progress=report,
                on_finish=_print_failure,
            )
    except KeyboardInterrupt:
        message = f"Interrupted. The finished runs are in {folder.path}, and the same command goes on."
        print(escape_controls(message), file=sys.stderr)
        raise typer.Exit(INTERRUPTED) from None
    if as_json:
        print(json.dumps(comparison.as_data(), indent=2, default=str))
    else:
        print_comparison(comparison)
    if comparison.errors or comparison.judge_error:
        print("Error: part of the study failed. The same command tries only that part again.", file=sys.stderr)
        raise typer.Exit(1)


@contextmanager
def _map_warnings_once() -> Iterator[None]:
    """A study reads its map again for each city that it makes of it."""
    log, said = logging.getLogger("trafficsim.map"), set[str]()

    def is_new(record: logging.LogRecord) -> bool:
        was_said = record.getMessage() in said
        said.add(record.getMessage())
        return not was_said

    log.addFilter(is_new)
    try:
        yield
    finally:
        log.removeFilter(is_new)


def _names(listed: str) -> list[str]:
    return [name.strip() for name in listed.split(",") if name.strip()]


def _print_failure(trial: "Trial", error: str | None) -> None:
    if error:
        print(escape_controls(f"{trial.arm.label}, seed {trial.seed}, failed: {error}"), file=sys.stderr)
