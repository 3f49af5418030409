"""Derives the student's wording: another wording's sentences, with no role and no examples."""

from typing import Any

import tomli_w

from trafficsim._input.files import read_toml
from trafficsim.policies.wording.schema import load_wording, wording_path

_KEPT = ("format", "sentences", "layout", "actions", "memory", "view", "reading")


def student_wording(name: str, *, manoeuvres: int, personas: bool) -> str:
    """Returns the file's text. What the student isn't trained on goes unsaid, whatever a later run's settings are."""
    load_wording(name)  # which checks it
    whole = read_toml(wording_path(name), "the wording")
    kept: dict[str, Any] = {"role": "", **{key: whole[key] for key in _KEPT if key in whole}}
    kept["layout"] |= {"chat": False, "reply_start": ""} | ({} if personas else {"persona": ""})
    kept["memory"] |= dict.fromkeys(("latest", "earlier")[manoeuvres:], "")
    return tomli_w.dumps(kept)
