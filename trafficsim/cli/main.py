"""The `trafficsim` command, and how errors leave it."""

import atexit
import gc
import io
import logging
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from trafficsim._util.interrupts import is_from_ctrl_c, termination_as_ctrl_c
from trafficsim._util.terminal import escape_controls
from trafficsim.cli.answers import answers
from trafficsim.cli.compare import compare
from trafficsim.cli.fitting import assign, calibrate
from trafficsim.cli.navigate import navigate
from trafficsim.cli.plan import plan
from trafficsim.cli.prompt import prompt
from trafficsim.cli.run import INTERRUPTED, replay, run
from trafficsim.cli.scenarios import scenarios
from trafficsim.cli.skills import skills
from trafficsim.cli.streets import streets
from trafficsim.cli.train import train
from trafficsim.cli.view import view
from trafficsim.cli.what_if import ForkCommand, diff, fork
from trafficsim.cli.worker import worker
from trafficsim.cli.write import write
from trafficsim.errors import InputError, TrafficsimError, without_passwords


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as error:
            if is_from_ctrl_c(error) and not isinstance(error, TrafficsimError | typer.Exit):
                raise typer.Exit(INTERRUPTED) from None
            if isinstance(message := getattr(error, "message", None), str):  # typer's, which quote what was typed
                vars(error)["message"] = without_passwords(message)
            raise


app = typer.Typer(
    cls=_Commands, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)
_ON_TRAFFIC = (run, view, compare, calibrate, assign, scenarios, streets, skills, replay, train)
for command in (*_ON_TRAFFIC, worker, prompt, navigate, plan, write, answers):
    app.command()(command)
app.command(cls=ForkCommand)(fork)
app.command()(diff)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("trafficsim"))
        raise typer.Exit


@app.callback()
def _trafficsim(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """An urban traffic simulator in which language models drive."""


def main() -> None:
    # Collecting garbage among the libraries' many objects, as they load and at exit, would take a third of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    logging.basicConfig(format="Warning: %(message)s")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with termination_as_ctrl_c():
            app(prog_name="trafficsim")
    except TrafficsimError as error:
        print("Error:", escape_controls("\n".join([str(error), *getattr(error, "__notes__", [])])), file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except OSError as error:
        sys.exit(f"Error: {without_passwords(escape_controls(error))}")
    except MemoryError:
        sys.exit("Error: there isn't enough memory for this scenario.")
