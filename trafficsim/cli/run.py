"""`trafficsim run`."""

import json
import sys
from contextlib import nullcontext, redirect_stdout
from typing import Annotated

import typer

from trafficsim._display import plain, progress_display
from trafficsim.cli import options
from trafficsim.cli.readout import print_summary

INTERRUPTED = 130


def run(
    scenario: options.Scenario = "downtown",
    driver: Annotated[
        str | None, typer.Option(metavar="NAME", help="llm (the default), rule, random, forward or FILE.py:FUNCTION.")
    ] = None,
    seed: options.Seed = None,
    duration: options.Duration = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="A Hugging Face name, a folder, or a server's model.")
    ] = None,
    server: Annotated[str | None, typer.Option(metavar="URL", help="vLLM, or any OpenAI-compatible server.")] = None,
    threads: Annotated[int | None, typer.Option(metavar="N", help="The most CPU threads to compute on.")] = None,
    settings: options.Settings = None,
    out: Annotated[
        str | None, typer.Option(metavar="DIR", help="The run folder; by default a new one in runs/.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print summary.json, and nothing else.")] = False,
) -> None:
    """Run a scenario, print its summary and write a run folder."""
    from trafficsim._api import make_loop
    from trafficsim._runner import Runner

    runner, interrupted = None, False
    try:
        # A user's driver may print, and that must not get into the JSON.
        with redirect_stdout(sys.stderr) if as_json else nullcontext(), progress_display(True) as report:
            overrides = options.parse_settings(settings)
            runner = Runner(
                make_loop(
                    scenario, driver, seed, duration, model, overrides, server=server, threads=threads, progress=report
                ),
                out,
            )
            runner.run()
    except KeyboardInterrupt:
        interrupted = True

    result = runner.result if runner else None
    if result and as_json:
        print(json.dumps(result.summary, indent=2))
    elif result:
        print_summary(result.summary, result.folder)
    if interrupted:
        kept = f"The result so far is in {result.folder}." if result else "The run had not started."
        print("Interrupted.", plain(kept), file=sys.stderr)
        raise typer.Exit(INTERRUPTED)
