"""`trafficsim run`, and `trafficsim replay`, which drives a run again."""

import json
import sys
from contextlib import nullcontext, redirect_stdout
from functools import partial
from typing import Annotated

import typer

from trafficsim._util.terminal import escape_controls, progress_display
from trafficsim.cli import options
from trafficsim.cli.readout import describe_estimate, print_summary
from trafficsim.errors import InputError

INTERRUPTED = 130


def run(
    scenario: options.Scenario = "downtown",
    driver: options.Driver = None,
    navigator: options.Navigator = None,
    signals: options.Signals = None,
    style: options.Style = None,
    seed: options.Seed = None,
    duration: options.Duration = None,
    model: options.Model = None,
    server: options.Server = None,
    redis: options.Redis = None,
    clock: Annotated[
        str | None, typer.Option(metavar="NAME", help="lockstep (the default), delay or realtime.")
    ] = None,
    delay: options.Delay = None,
    threads: options.Threads = None,
    settings: options.Settings = None,
    out: options.RunFolder = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print summary.json, and nothing else.")] = False,
    estimate: Annotated[bool, typer.Option("--estimate", help="Only predict what the model would cost.")] = False,
) -> None:
    """Run a scenario, print its summary and write a run folder."""
    from trafficsim.policies.kinds import groups_by_model
    from trafficsim.runtime.making import make_run
    from trafficsim.runtime.runner import Runner, estimate_cost

    flags = {"seed": seed, "duration_s": duration, "model": model, "server": server, "redis": redis, "clock": clock}
    given = options.parse_settings(settings)
    flags |= {"signals": signals, "style": style}
    run_with = partial(make_run, scenario, given, delay_ticks=delay, navigator=navigator, threads=threads, **flags)
    if estimate:
        has_model = bool(groups_by_model(planned := run_with(driver=driver).scenario))
        if driver is not None and not has_model:
            raise InputError(f"--estimate is about a model, and the driver {driver} asks none.")
        with progress_display(True) as report:
            predicted = estimate_cost(run_with(driver="rule", progress=report), planned if has_model else None)
        print(json.dumps(predicted, indent=2) if as_json else describe_estimate(predicted))
        return

    runner, interrupted = None, False
    try:
        # A user's driver may print, and that must not get into the JSON.
        with redirect_stdout(sys.stderr) if as_json else nullcontext(), progress_display(True) as report:
            runner = Runner(run_with(driver=driver, progress=report), out)
            runner.run()
    except KeyboardInterrupt:
        interrupted = True

    result = runner.result if runner else None
    if result and as_json:
        print(json.dumps(result.summary, indent=2))
    elif result:
        print_summary(result.summary, result.folder)
    if result and result.summary["clock"]["delay_ticks"] and not result.summary["ask_ahead"]:
        print("Vehicles can ask early, so that a delay costs little: --set clock.ask_ahead=true", file=sys.stderr)
    if interrupted:
        kept = f"The result so far is in {result.folder}." if result else "The run had not started."
        print("Interrupted.", escape_controls(kept), file=sys.stderr)
        raise typer.Exit(INTERRUPTED)


def replay(
    folder: Annotated[str, typer.Argument(metavar="RUN_DIR", help="A run folder.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the summary as JSON, and nothing else.")] = False,
) -> None:
    """Drive a run again from its journal, with no model, and check that it ends the same."""
    from trafficsim.runtime.replay import Replay

    with progress_display(True) as report:
        replayed = Replay(folder, report)
        summary = replayed.run()
    if as_json:
        print(json.dumps(summary, indent=2))
    else:
        print_summary(summary, replayed.folder)
        print("The replay reproduced the run's state hash.")
