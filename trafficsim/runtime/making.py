"""Makes a run from what the command line and the Python API are given."""

import os
from collections.abc import Mapping
from typing import Any

from trafficsim.maps.formats import short_name
from trafficsim.policies.drivers.decision import Manoeuvres
from trafficsim.policies.drivers.selection import function_name
from trafficsim.policies.routes.decision import RouteChoices
from trafficsim.policies.signals.decision import SignalChoices
from trafficsim.policies.styles.decision import DrivingStyles
from trafficsim.runtime.run import Run
from trafficsim.scenarios.loading import load_scenario

PathLike = str | os.PathLike[str]
SHORT_FOR = {
    "driver": "driver.name",
    "seed": "seed",
    "duration_s": "duration_s",
    "model": "llm.model",
    "server": "server.url",
    "redis": "redis.url",
    "clock": "clock.mode",
    "delay_ticks": "clock.delay_ticks",
    "navigator": "navigator.name",
    "signals": "signals.controller",
    "style": "style.name",
}
_DECIDED_BY = {
    "driver": Manoeuvres.name,
    "navigator": RouteChoices.name,
    "signals": SignalChoices.name,
    "style": DrivingStyles.name,
}  # the keywords that may be functions


def make_run(scenario: PathLike, settings: Mapping[str, Any] | None = None, **keywords: Any) -> Run:
    """Loads a scenario and makes its run. Keywords in `SHORT_FOR` win over `settings`, and the rest are `Run`'s."""
    functions = {kind: keywords[name] for name, kind in _DECIDED_BY.items() if callable(keywords.get(name))}
    keywords |= {name: function_name(keywords[name]) for name, kind in _DECIDED_BY.items() if kind in functions}
    given = named_settings(*(keywords.pop(name, None) for name in SHORT_FOR))
    loaded = load_scenario(scenario, {**(settings or {}), **given})
    return Run(short_name(os.fspath(scenario)), loaded, functions=functions, **keywords)


def named_settings(*values: object) -> dict[str, Any]:
    """The scenario keys that were given, from a value or None for each of `SHORT_FOR`."""
    return {key: value for key, value in zip(SHORT_FOR.values(), values, strict=True) if value is not None}
