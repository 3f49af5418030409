"""`trafficsim skills`."""

import json
import shlex
import textwrap
from typing import TYPE_CHECKING, Annotated, Any

import typer

from trafficsim._util.terminal import console, escape_controls
from trafficsim.cli import options

if TYPE_CHECKING:
    from trafficsim.agents.skill_facts import SkillDescriber
    from trafficsim.policies.routes.learned.skills import Skill


def skills(
    scenario: options.Scenario,
    navigator: options.LearnedNavigator = None,
    settings: options.Settings = None,
    draw: Annotated[str | None, typer.Option(metavar="FILE.png", help="Draw them; also .svg or .pdf.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one object, and nothing else.")] = False,
) -> None:
    """List the skills that a learned navigator has for a city."""
    from trafficsim.agents.navigate.tools import counted
    from trafficsim.agents.skill_facts import SkillDescriber
    from trafficsim.maps.formats import OSM_CREDIT, format_of, short_name
    from trafficsim.policies.routes.learned.skills import city_key
    from trafficsim.policies.routes.learned.weights import NavigatorWeights
    from trafficsim.scenarios.city.loading import city_of
    from trafficsim.scenarios.loading import load_scenario
    from trafficsim.scenarios.schema.road_users import LEARNED

    picture = options.picture_file(draw)
    loaded = load_scenario(scenario, options.parse_settings(settings) | options.learned_navigator(navigator))
    name = loaded.navigator.name if loaded.navigator.is_learned else LEARNED
    weights, city = NavigatorWeights.load(name), city_of(loaded)
    own, key, describer = weights.skills_in(city.network), city_key(city.network), SkillDescriber(loaded, city)
    forgotten = max(weights.skills[key].learnt - len(own), 0) if key in weights.skills else 0
    others = [each.scenario for other, each in weights.skills.items() if other != key and each.skills]
    credit = OSM_CREDIT if loaded.map and format_of(loaded.map.file) == "osm" else ""
    heading = f"{name} has {counted(len(own), 'skill') if own else 'no skills'} for {short_name(scenario)}"
    if picture and own:
        from trafficsim.agents.skill_drawing import draw_skills

        draw_skills(
            describer.road_map, own, f"Skills for {short_name(scenario)}" + f" ({credit})" * bool(credit), picture
        )
    listed = [_about(skill, describer) for skill in own]
    if as_json:
        print(
            json.dumps({"navigator": name, "skills": listed, "forgotten": forgotten, "other_cities": others}, indent=2)
        )
        return
    _say(heading + f", and has forgotten {forgotten:,}" * bool(forgotten) + ".")
    for each in listed:
        _print_skill(each)
    if not own:
        cities = ", ".join(others)
        _say(f"Skills belong to one city's roads. It has {f'some for {cities}' if cities else 'none for any other'}.")
        line = ["trafficsim", "train", scenario, "--task", "navigator", *(f"--set={each}" for each in settings or [])]
        console().print(escape_controls(f"To learn some: {shlex.join(line)}"), soft_wrap=True)
    elif last_lines := [line for line in (credit, picture and f"Picture: {picture}") if line]:
        console().print(escape_controls("\n".join(["", *last_lines])), soft_wrap=True)


def _about(skill: "Skill", describer: "SkillDescriber") -> dict[str, Any]:
    from trafficsim.agents.skill_facts import way_of

    facts = describer.facts(skill)
    return {
        "number": skill.number,
        **{key: getattr(skill, key) or None for key in ("name", "description", "named_by")},
        "start": facts.start,
        "end": facts.end,
        "way": way_of(facts.legs),
        "length_m": round(facts.length_m),
        **skill.model_dump(include={"most_delay_s", "most_sent", "score", "uses"}),
        "roads": skill.roads,
        "junctions": describer.road_map.junction_names(skill.roads),
    }


def _print_skill(skill: dict[str, Any]) -> None:
    console().print()
    _say(f"Skill {skill['number']}" + f": {skill['name']}" * bool(skill["name"]), style="bold")
    lines = [
        "From {start} to {end}, {length_m:,} m: {way}.",
        "Works while each road has at most {most_delay_s:,.0f} s of delay and {most_sent:,.1f} vehicles a lane sent.",
        "Score {score:.2f}. Uses: {uses:,}. "
        + ("Named by {named_by}." if skill["named_by"] else "No model has named it."),
    ]
    for line in ['"{description}"'] * bool(skill["description"]) + lines:
        _say(line.format(**skill), indent=2)


def _say(text: str, indent: int = 0, style: str = "") -> None:
    """As one paragraph, so that a file's words can't pass for other lines."""
    screen = console()
    lines = textwrap.fill(
        escape_controls(" ".join(text.split())), max(screen.width - indent, 20), break_on_hyphens=False
    )
    screen.print(textwrap.indent(lines, " " * indent), style=style, soft_wrap=True)
