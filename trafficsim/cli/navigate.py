"""`trafficsim navigate`."""

import json
import logging
from contextlib import closing
from itertools import count
from typing import Annotated

import typer

from trafficsim._util.terminal import escape_controls, progress_lines
from trafficsim.cli import options

BAD_INPUT = 2
log = logging.getLogger("trafficsim")


def navigate(
    scenario: options.Scenario,
    sentence: Annotated[str, typer.Argument(help='Such as "from x0y0 to x7y5, avoid x3y3, few turns".')],
    navigator: options.LearnedNavigator = None,
    model: options.Model = None,
    server: options.Server = None,
    redis: options.Redis = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Decides the scenario's random closures.")] = None,
    threads: options.Threads = None,
    settings: options.Settings = None,
    at: Annotated[int, typer.Option(metavar="S", min=0, help="When the trip starts, by the scenario's clock.")] = 0,
    close: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ROAD[@S]", help="Close a road, as in x0y0,x1y0 or by a map's id. Can be given many times."
        ),
    ] = None,
    draw: Annotated[str | None, typer.Option(metavar="FILE.png", help="Draw the route; also .svg or .pdf.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the outcome as JSON, and nothing else.")] = False,
) -> None:
    """Have a model plan a route from a sentence, with search as its tool."""
    from trafficsim.agents.navigate.instruction import tidied
    from trafficsim.agents.navigate.journey import closures_of, travel
    from trafficsim.agents.navigate.planner import RoutePlanner
    from trafficsim.scenarios.city.loading import city_of
    from trafficsim.scenarios.groups import model_settings
    from trafficsim.scenarios.loading import load_scenario
    from trafficsim.scheduler.client import ModelClient
    from trafficsim.scheduler.store import user_store

    def say(line: str) -> None:
        if not as_json:
            print(escape_controls(line), flush=True)

    def tell_of_closure(at_s: float, road: int) -> None:
        say(f"At {at_s:,.0f} s the road {city.road_name(road)} is closed.")

    sentence, picture, numbers = tidied(sentence), options.picture_file(draw), count(1)
    flags = options.given({"seed": seed, "llm.model": model, "server.url": server, "redis.url": redis})
    loaded = load_scenario(
        scenario, {**options.parse_settings(settings), **flags, **options.learned_navigator(navigator)}
    )
    city = city_of(loaded)
    closures = closures_of(loaded, city, close or [])
    store = user_store() if loaded.driver.cache else None
    client = ModelClient(model_settings(loaded), store=store, threads=threads, progress=progress_lines())
    with closing(client):
        planner = RoutePlanner(loaded, city, client, on_step=lambda step: say(f"{next(numbers)}. {step}"))
        if navigator and not planner.directory.skills:
            log.warning("The navigator has no skills to use in this city. `trafficsim skills` says more.")
        journey = travel(planner, sentence, closures, at, tell_of_closure)

    outcome, meter, tokens = journey.plans[-1].outcome, client.meter, client.meter.tokens
    if outcome.constraints:
        say(f"{'Searched' if outcome.by_fallback else 'Understood'}: {outcome.constraints}")
    if journey.roads:
        say(f"{'Route' if outcome.roads else 'Driven'}: {planner.road_map.itinerary(journey.roads)}")
    if journey.skills:
        say(f"Skills taken: {', '.join(skill.name for skill in journey.skills)}")
    say(journey.summary(planner.road_map))
    if as_json:
        used = {"calls": meter.calls, "prompt_tokens": tokens.prompt, "completion_tokens": tokens.completion}
        print(json.dumps({**journey.as_dict(planner.road_map), "model": used}, indent=2))
    if outcome.status == "question":
        raise typer.Exit(BAD_INPUT)
    if picture:
        from trafficsim.agents.navigate.drawing import draw as draw_journey

        draw_journey(planner.road_map, journey, picture)
        say(f"Picture: {picture}")
