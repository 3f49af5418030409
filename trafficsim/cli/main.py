"""The `trafficsim` command, and how errors leave it."""

import atexit
import gc
import io
import logging
import os
import sys
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from trafficsim._util.interrupts import ctrl_c_held, is_from_ctrl_c, termination_as_ctrl_c
from trafficsim._util.terminal import escape_controls
from trafficsim.cli.run import INTERRUPTED
from trafficsim.errors import InputError, TrafficsimError, without_passwords

# Each command's file in this folder, in the order of the help.
_HOMES = {
    **{"run": "run", "view": "view", "compare": "compare", "calibrate": "fitting", "assign": "fitting"},
    **{"scenarios": "scenarios", "streets": "streets", "skills": "skills", "replay": "run", "train": "train"},
    **{name: name for name in ("worker", "prompt", "navigate", "plan", "write", "answers")},
    **{"fork": "what_if", "diff": "what_if"},
}


class _CommandsByName(Mapping[str, Any]):
    """Builds a command only when it is looked up, since building all of them takes a tenth of a short run."""

    def __getitem__(self, name: str) -> Any:
        return _command(name)

    def __iter__(self) -> Iterator[str]:
        return iter(_HOMES)

    def __len__(self) -> int:
        return len(_HOMES)


@cache
def _command(name: str) -> Any:
    with ctrl_c_held():
        home = import_module(f"trafficsim.cli.{_HOMES[name]}")
    alone = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    alone.command(cls=home.ForkCommand if name == "fork" else None)(getattr(home, name))
    return typer.main.get_command(alone)


class _Commands(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.commands = _CommandsByName()  # type: ignore[assignment]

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
    gc.set_threshold(300_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # looking for them reads every installed package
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
