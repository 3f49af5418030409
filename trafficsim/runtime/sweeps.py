"""Runs many variants of a small scenario together, in one process."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from trafficsim._util.cores import default_threads, thread_count
from trafficsim._util.terminal import progress_display
from trafficsim.engine.jit.thread_pool import ThreadPool
from trafficsim.errors import InputError
from trafficsim.results.ending import Ending
from trafficsim.results.metrics import scores
from trafficsim.runtime.episodes import Episodes, ScenarioName, Settings, function_drivers
from trafficsim.runtime.loop import Loop
from trafficsim.runtime.loops import Loops
from trafficsim.scenarios.loading import load_scenario
from trafficsim.scenarios.schema.scenario import Scenario

CITIES_AT_ONCE, TRIPS_AT_ONCE = 64, 200_000  # in memory
SWEEPING = "Running the variants"


def sweep(
    scenario: ScenarioName,
    variants: Iterable[Mapping[str, Any]],
    *,
    settings: Settings = None,
    threads: int | None = None,
    progress: bool = False,
) -> list[dict[str, Any]]:
    """Run a scenario once for each variant, which overrides its keys, as in {"seed": 1, "signals.green_s": 20}.

    Returns each one's scores, with its `variant` and `state_hash`. `settings` holds for all of them.
    `rule` drives unless they name another driver. No model is asked, and no folder is written.
    """
    thread_pool = ThreadPool(thread_count(threads) or default_threads())
    if isinstance(variants, Mapping | str) or not isinstance(variants, Iterable):
        raise InputError('variants should be a list of settings, such as [{"seed": 1}, {"seed": 2}].')
    variants = list(variants)
    scenarios = [_load(scenario, settings, each, number) for number, each in enumerate(variants, start=1)]
    results: list[dict[str, Any]] = []
    with progress_display(progress) as report:
        for cities in _lots(scenarios):
            report(SWEEPING, len(results), len(scenarios))
            _run_to_end(cities, thread_pool)
            for loop, its_scenario in cities:
                about = {"variant": dict(variants[len(results)]), "state_hash": loop.engine.state_hash()}
                results.append(about | scores(loop.engine, its_scenario))
        report(SWEEPING, len(results), len(scenarios))
    return results


def _load(scenario: ScenarioName, settings: Settings, variant: object, number: int) -> Scenario:
    if not isinstance(variant, Mapping):
        raise InputError(f'Variant {number} is {variant!r}, but should be settings, such as {{"seed": 1}}.')
    try:
        loaded = load_scenario(scenario, {"driver.name": "rule"}, settings or {}, variant)
        function_drivers(loaded, user="A sweep")
    except InputError as error:
        raise InputError(f"Variant {number}: {error}") from error
    return loaded


def _lots(scenarios: list[Scenario]) -> Iterator[list[tuple[Loop, Scenario]]]:
    """Starts the cities, some at a time. Variants in a row that differ only in their seeds share one map."""
    episodes, cities, trips = None, [], 0
    for scenario in scenarios:
        if not episodes or episodes.scenario != scenario.model_copy(update={"seed": episodes.scenario.seed}):
            episodes = Episodes(scenario)
        cities.append(episodes.start(scenario.seed))
        trips += len(cities[-1][0].engine.trip_rows)
        if len(cities) == CITIES_AT_ONCE or trips >= TRIPS_AT_ONCE:
            yield cities
            cities, trips = [], 0
    if cities:
        yield cities


def _run_to_end(cities: list[tuple[Loop, Scenario]], thread_pool: ThreadPool) -> None:
    loops, endings = Loops(len(cities), thread_pool), [Ending(loop.engine, scenario) for loop, scenario in cities]
    for place, (loop, _) in enumerate(cities):
        loops.put(place, loop)
    while (loops.ticks < (until_ticks := np.array([each.next_stop_s() for each in endings]))).any():
        loops.run_until(until_ticks)
