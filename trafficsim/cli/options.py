"""The options that several commands share."""

import re
import tomllib
from typing import Annotated, Any

import typer

from trafficsim.errors import InputError

Scenario = Annotated[str, typer.Argument(help="A TOML file, or crossroads, downtown, city, metropolis or megacity.")]
Seed = Annotated[int | None, typer.Option(metavar="N", help="Decides the random trips and every vehicle's luck.")]
Duration = Annotated[int | None, typer.Option(metavar="S", help="Simulated seconds.")]
Model = Annotated[str | None, typer.Option(metavar="NAME", help="A Hugging Face name, a folder, or a server's model.")]
Server = Annotated[str | None, typer.Option(metavar="URL", help="vLLM, or any OpenAI-compatible server.")]
Threads = Annotated[int | None, typer.Option(metavar="N", help="The most CPU threads to compute on.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="TABLE.KEY=VALUE", help="Override a scenario key. Can be given many times."),
]


def parse_settings(assignments: list[str] | None) -> dict[str, Any]:
    """A value is TOML, or failing that a string, so that names and paths need no quotes."""
    settings = {}
    for assignment in assignments or []:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not key or not equals:
            raise InputError(f"--set {assignment}: write it as table.key=value, as in grid.lanes=3.")
        try:
            settings[key] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            is_number = re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)", text)
            settings[key] = float(text) if is_number else {"true": True, "false": False}.get(text.lower(), text)
    return settings
