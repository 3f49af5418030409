"""`trafficsim fork` and `trafficsim diff`."""

import json
import sys
from contextlib import redirect_stdout
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from trafficsim._util.terminal import progress_display
from trafficsim.cli import options
from trafficsim.cli.what_if_readout import print_diff, print_fork
from trafficsim.errors import InputError

AsJson = Annotated[bool, typer.Option("--json", help="Print the report as JSON, and nothing else.")]


class ForkCommand(TyperCommand):
    """Lets `--situation` stand with no text, which typer can't declare."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        pairs = zip(args, [*args[1:], "--"], strict=False)
        filled = [f"{each}=" if each == "--situation" and after.startswith("--") else each for each, after in pairs]
        return super().parse_args(ctx, filled)


def fork(
    folder: Annotated[str, typer.Argument(metavar="RUN_DIR", help="A run folder.")],
    at: Annotated[int, typer.Option(metavar="S", help="The simulated second of the change.")] = 0,
    trip: Annotated[int | None, typer.Option(metavar="N", help="The trip whose decision changes.")] = None,
    action: Annotated[str | None, typer.Option(metavar="NAME", help="What to do instead, such as stop.")] = None,
    situation: Annotated[
        str | None,
        typer.Option(
            metavar="[TEXT]",
            help="Change the answer for everyone from then on: in situations with these facts (signal=yellow) or "
            "these words of a question, or with no text, in the one that --trip is in.",
        ),
    ] = None,
    for_s: Annotated[int, typer.Option("--for", metavar="S", help="How long the trip keeps to the action.")] = 1,
    ask: Annotated[
        bool, typer.Option("--ask", help="Put new questions to the run's own model and Python files.")
    ] = False,
    server: options.Server = None,
    redis: options.Redis = None,
    threads: options.Threads = None,
    out: Annotated[str | None, typer.Option(metavar="DIR", help="Save the fork as a run folder.")] = None,
    as_json: AsJson = False,
) -> None:
    """Change one decision of a finished run, or one answer for everyone, run on, and report the difference."""
    from trafficsim.runtime.what_if.deciders import Permission
    from trafficsim.runtime.what_if.fork import WhatIf, fork_run

    if (server or redis) and not ask:
        raise InputError("--server and --redis say where --ask finds the model, so give that too.")
    what_if, permission = WhatIf(at, action, trip, situation, for_s), Permission(server, redis) if ask else None
    with redirect_stdout(sys.stderr), progress_display(True) as progress:  # a user's driver may print
        report = fork_run(folder, what_if, permission=permission, out=out, threads=_checked(threads), progress=progress)
    print(json.dumps(report, indent=2)) if as_json else print_fork(report, has_asked=ask)


def diff(
    one: Annotated[str, typer.Argument(metavar="RUN_A", help="A run folder.")],
    other: Annotated[str, typer.Argument(metavar="RUN_B", help="Another.")],
    count: Annotated[int, typer.Option(metavar="N", min=0, help="How many disagreements to show; 0 for all.")] = 5,
    threads: options.Threads = None,
    as_json: AsJson = False,
) -> None:
    """Show where two runs first part, and the situations in which their drivers disagree."""
    from trafficsim.runtime.what_if.diff import diff_runs

    with progress_display(True) as progress:
        report = diff_runs(one, other, threads=_checked(threads), progress=progress)
    print(json.dumps(report, indent=2)) if as_json else print_diff(report, count or None)


def _checked(threads: int | None) -> int | None:
    if threads is not None and threads < 1:
        raise InputError(f"--threads is {threads}, but should be 1 or more.")
    return threads
