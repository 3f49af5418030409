"""The options that several commands share."""

import re
import shlex
import sys
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from trafficsim._util.paths import user_path
from trafficsim.errors import InputError, TrafficsimError, without_passwords

PICTURES = (".png", ".svg", ".pdf")

Scenario = Annotated[
    str,
    typer.Argument(
        help="A TOML file, a SUMO, CityFlow or OpenStreetMap map, or a name that `trafficsim scenarios` lists."
    ),
]
Seed = Annotated[int | None, typer.Option(metavar="N", help="Decides the trips and every other random draw.")]
Duration = Annotated[int | None, typer.Option(metavar="S", help="Simulated seconds.")]
Model = Annotated[str | None, typer.Option(metavar="NAME", help="A Hugging Face name, a folder, or a server's model.")]
Server = Annotated[str | None, typer.Option(metavar="URL", help="vLLM, or any OpenAI-compatible server.")]
Driver = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="llm (the default), rule, dqn, random, forward, [sandbox:]FILE.py:FUNCTION or FILE.safetensors.",
    ),
]
Navigator = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="Who picks the routes: static (the default), live, learned, random, llm, "
        "[sandbox:]FILE.py:FUNCTION or FILE.safetensors.",
    ),
]
LearnedNavigator = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="Whose skills: learned or FILE.safetensors. By default the scenario's navigator."
    ),
]
Signals = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="Who picks each green: plan (the default), pressure, queue, random, llm, [sandbox:]FILE.py:FUNCTION or "
        "FILE.safetensors.",
    ),
]
Style = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="Who sets driving styles: none (the default), llm, random or [sandbox:]FILE.py:FUNCTION."
    ),
]
Redis = Annotated[str | None, typer.Option(metavar="URL", help="Have the workers behind this Redis answer.")]
Delay = Annotated[int | None, typer.Option(metavar="TICKS", help="Each answer comes this late.")]
RunFolder = Annotated[str | None, typer.Option(metavar="DIR", help="The run folder; by default a new one in runs/.")]
Threads = Annotated[int | None, typer.Option(metavar="N", help="The most CPU threads to compute on.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="TABLE.KEY=VALUE", help="Override a scenario key. Can be given many times."),
]


def parse_settings(assignments: list[str] | None) -> dict[str, Any]:
    split = (_split(assignment, "--set", "grid.lanes=3") for assignment in assignments or [])
    return {key: _value(text) for key, text in split}


def parse_sweep(assignment: str) -> dict[str, list[Any]]:
    key, text = _split(assignment, "--sweep", "clock.delay_ticks=0,1,2")
    listed = _value(f"[{text}]")
    return {key: listed if isinstance(listed, list) else [_value(part.strip()) for part in text.split(",")]}


def learned_navigator(name: str | None) -> dict[str, Any]:
    """Returns the setting for a `--navigator` that must be one with skills."""
    if name is not None and name.strip().lower() != "learned" and not name.lower().endswith(".safetensors"):
        raise InputError(f"--navigator {name}: only learned and FILE.safetensors have skills.")
    return given({"navigator.name": name})


def picture_file(name: str | None) -> Path | None:
    """Checks the name after `--draw`, before any slow work."""
    if name is None:
        return None
    file = user_path(name)
    if file.suffix.lower() not in PICTURES:
        raise InputError(f"--draw {name}: the name should end in {', '.join(PICTURES[:-1])} or {PICTURES[-1]}.")
    if not file.parent.is_dir():
        raise InputError(f"--draw {name}: there is no folder {file.parent}.")
    return file


def command_line() -> str:
    """Returns the command as it was typed, with any password in an address left out."""
    return shlex.join(["trafficsim", *map(without_passwords, sys.argv[1:])])


def _split(assignment: str, flag: str, example: str) -> tuple[str, str]:
    key, equals, text = (part.strip() for part in assignment.partition("="))
    if not key or not equals or "://" in key:
        # The rest may be a secret.
        start = re.match(r"(\w+\.\w+(?![\w-]))?", key)
        shown = f"{flag} {start[0]}" if start and start[0] else flag
        raise InputError(f"{shown}: write it as table.key=value, as in {example}.")
    return key, text


def _value(text: str) -> Any:
    """Parses a value as TOML, or failing that as a string, so that names and paths need no quotes."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        is_number = re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)", text)
        return float(text) if is_number else {"true": True, "false": False}.get(text.lower(), text)


def given(flags: dict[str, Any]) -> dict[str, Any]:
    """Returns the settings whose flags were given."""
    return {key: value for key, value in flags.items() if value is not None}


@contextmanager
def needing_train_extra() -> Iterator[None]:
    """For the import of a trainer."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise TrafficsimError(f"Training needs {error.name}. In your clone, run: pip install '.[train]'") from error
