"""The inspector panel, which shows what one driver saw, was asked, answered and did, and how it got its route."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import PurePath

import pygame

from trafficsim.viewer.connection import FeedConnection
from trafficsim.viewer.drawing import theme, ui
from trafficsim.viewer.drawing.colouring import ACTION_COLOURS, LEDGER_COLOURS
from trafficsim.viewer.drawing.ui import Column
from trafficsim.viewer.feed.wire import Message
from trafficsim.viewer.panels.day_inspector import draw_day
from trafficsim.viewer.panels.light_inspector import draw_light
from trafficsim.viewer.panels.plan_inspector import PLANS, draw_check
from trafficsim.viewer.panels.road_inspector import draw_road
from trafficsim.viewer.search import RoadChoice

WIDTH_PX, MARGIN_PX, CELL_PX = 340, 14, 15
LONGEST_NAME = 100
_CELLS = {
    "off_road": theme.themed(0x11171D, 0xF4F5F7),
    "free": theme.themed(0x333D48, 0xD3D8DE),
    "junction": theme.themed(0x4D5A68, 0xA9B2BC),
    "vehicle": theme.BLUE,
    "blockage": theme.ORANGE,
    "you": theme.INK,
}
_SOURCES = {
    "driver": "its driver",
    "cache": "the model, from the store",
    "late": "nobody yet: no answer had come",
    "invalid": "the fallback: no usable answer",
    "shield": "the shield",
    "watchdog": "the fallback, by the watchdog",
    "fork": "a fork, in place of the driver",
}
_STYLE_SOURCES = {
    "cache": "the model, from the store",
    "late": "its persona's numbers: no answer has come",
    "invalid": "its persona's numbers: no usable answer",
    "script": "a script",
}
_ABSENCES = {
    "waiting": "It isn't on the road yet.",
    "arrived": "It has arrived.",
    "crashed": "It crashed, and has been towed away.",
    "rejected": "No route exists for it.",
}
_OCCASIONS = {
    "departure": "at departure",
    "incident": "on news of an incident",
    "jam": "on news of a jam ahead",
    "routine": "as a routine check",
}
_NOT_CHOSEN = {
    "late": "No answer came in time, so it kept its route.",
    "invalid": "No usable answer, so it kept its route.",
}
_UNREMARKABLE = ("none", "shortest")


def draw_inspector(
    surface: pygame.Surface,
    feeds: Sequence[FeedConnection],
    side: int,
    trip: int | None,
    light: int | None,
    road: RoadChoice | None,
    scroll_px: int,
) -> int:
    """Draws the inspector for a trip, a junction's lights or a road, and returns the full height of its contents."""
    surface.fill(theme.rgb(theme.PANEL))
    column = Column(surface, MARGIN_PX, MARGIN_PX - scroll_px, surface.width - 2 * MARGIN_PX)
    if trip is not None:
        _vehicle(column, feeds[side], trip)
    elif light is not None:
        draw_light(column, feeds[side], light)
    elif road:
        draw_road(column, feeds, road)
    height_px = column.top + scroll_px + MARGIN_PX
    if height_px > surface.height:
        share = surface.height / height_px
        ui.draw_rect(surface, (surface.width - 6, scroll_px * share, 3, surface.height * share), theme.EDGE, 2)
    return height_px


def _vehicle(column: Column, feed: FeedConnection, trip: int) -> None:
    column.line(f"Trip {trip:,}", ui.TITLE)
    info = feed.inspection if feed.inspection and feed.inspection["trip"] == trip else None
    if info and "origin" in info:
        driver = f", driven by {feed.driver_names[info['group']]}" if "group" in info else ""
        write = column.paragraph if feed.scenario.map else column.line  # a map's names are long
        write(f"{info['origin'][:LONGEST_NAME]} to {info['destination'][:LONGEST_NAME]}{driver}", ui.FAINT)
    if info and "group" in info and (group := feed.groups[info["group"]]).name not in ("driver", "others"):
        column.paragraph(f"Of the group {group.name}" + f": {group.description}" * bool(group.description), ui.FAINT)
    if info and not info["is_on_road"]:
        column.paragraph(_ABSENCES.get(info["status"], "Its trip is over."))
    elif info:
        _current_state(column, info, has_long_names=bool(feed.scenario.map))
        if check := info["check"]:
            column.heading(f"Its navigator, {PurePath(feed.scenario.navigator.name).name}")
            column.paragraph(f"Checked {check['s_ago']:,} s ago, {_OCCASIONS[check['occasion']]}.", ui.DETAIL)
            draw_check(column, check)
        if info["day"]:
            draw_day(column, info["day"])
        if info["style"]:
            _style(column, info["style"], feed.scenario.style.name)
        if "facts" in info:
            _answer(column, info, feed.scenario.llm.temperature)
            _outcome(column, info, feed.scenario.safety.shield)
        if info["consultation"]:
            _consultation(column, info["consultation"], feed.scenario.navigator.name)
        if info["instruction"]:
            _instruction(column, info["instruction"])
        if "question" in info:
            column.heading("Its questions start with")
            column.paragraph(info["prefix"] or "Nothing.", ui.SMALL_CODE)


def _words(name: str) -> str:
    return name.replace("_", " ")


def _current_state(column: Column, info: Message, *, has_long_names: bool) -> None:
    """Draws the 7x7 view on the left, with the speed, route and memory beside it."""
    surface, view_px = column.surface, CELL_PX * len(info["view"])
    indent_px = view_px and view_px + 12  # a pedestrian has none
    beside = Column(surface, column.left + indent_px, column.top, column.width - indent_px)
    column.heading("Its 7x7 view" * bool(view_px))
    area = column.take(view_px)
    for row, cells in enumerate(info["view"]):
        for place, cell in enumerate(cells):
            square = area.left + place * CELL_PX, area.top + row * CELL_PX, CELL_PX - 1, CELL_PX - 1
            ui.draw_rect(surface, square, _CELLS[cell], 3)
    beside.heading("Crashed" if info["status"] == "crashed" else "Now")
    speed = f"{3.6 * info['speed_mps']:.0f} km/h"
    if has_long_names:
        beside.line(speed, ui.DETAIL)
        beside.paragraph(info["road"][:LONGEST_NAME], ui.DETAIL)
    else:
        beside.line(f"{speed}, {info['road']}", ui.DETAIL)
    if view_px:
        _route(beside, info)
    beside.heading("Memory")
    for action, cause in info["memory"]:
        beside.paragraph(f"{_words(action)}: {'no cause' if cause == 'none' else _words(cause)}", ui.DETAIL)
    if not info["memory"]:
        beside.paragraph("No manoeuvre yet", ui.FAINT)
    column.top = max(column.top, beside.top, area.bottom + 14)


def _route(column: Column, info: Message) -> None:
    column.heading("Route")
    runs = [(turn, len([*times])) for turn, times in groupby(info["turns"])]
    way = [f"{turn.replace('forward', 'straight on')}{f' ×{times}' * (times > 1)}" for turn, times in runs]
    column.paragraph(", ".join([*way[:5], "arrive" if info["is_whole_route"] and not way[5:] else "…"]), ui.DETAIL)


def _style(column: Column, style: Message, policy: str) -> None:
    numbers, own = style["numbers"], {"none": "its persona's numbers", "llm": "the model"}.get(policy, policy)
    column.heading("Its style")
    column.paragraph(f"Set by {_STYLE_SOURCES.get(style['source'], own)}.", ui.FAINT)
    column.pair("Desired speed", f"{numbers['speed_factor']:.0%} of its usual")
    column.pair("Headway", f"{numbers['headway_s']:.1f} s")
    column.pair("To spare when giving way", f"{numbers['gap_margin_s']:+.1f} s")
    column.pair("Goes on at yellow", f"{numbers['yellow']:.0%}")
    column.pair("Eagerness to overtake", f"{numbers['overtaking']:.0%}")
    for asked in style["questions"]:
        chance, usual = (ui.share_text(asked[key]) for key in ("probability", "usual"))
        column.paragraph(f"{asked['question']}{asked['option']}? {chance}, against {usual} as a rule", ui.SMALL_CODE)


def _answer(column: Column, info: Message, temperature: float) -> None:
    ago = f", {info['decided_s_ago']} s ago" if info["decided_s_ago"] else ""
    column.heading(("The question" if "question" in info else "The facts") + ago)
    text = ui.render(info["question" if "question" in info else "facts"], ui.CODE, column.width - 16, wrap=True)
    area = column.take(max(text.height, 4 * ui.render("x", ui.CODE).height) + 12)
    ui.draw_rect(column.surface, area, theme.CARD, 5)
    column.surface.blit(text, (area.left + 8, area.top + 6))
    column.heading("The model's answer" if "question" in info else "Its driver's answer")
    if "question" not in info and info["chances"]:
        _probabilities(column, info["chances"], None)
    elif "question" not in info:
        column.line(_words(info["answer"] or "none yet"), ui.STRONG)
    elif not (reply := info["reply"]):
        column.line("It hasn't come yet.", ui.FAINT)
    else:
        if reply["probabilities"]:
            _probabilities(column, reply["probabilities"], reply["action"])
        else:
            column.paragraph(reply["reply"].strip() or "(empty)", ui.CODE)
            column.pair("Read as", _words(reply["action"]) if reply["valid"] else "no usable answer", ui.STRONG)
        if temperature:
            column.paragraph(f"Each vehicle draws from these, at temperature {temperature:g}.", ui.SMALL)
        column.heading("Its reason")
        top = column.top
        column.paragraph(f"“{info['reason']}”") if info["reason"] else column.paragraph(info["no_reason"], ui.FAINT)
        column.top = max(column.top, top + 33)  # so that what follows stays put


def _probabilities(column: Column, probabilities: dict[str, float], chosen: str | None) -> None:
    for action in probabilities:
        area, style = column.take(14, 3), ui.TextStyle(12, face=ui.BOLD) if action == chosen else ui.FAINT
        track = pygame.Rect(area.left + 100, area.top + 3, area.width - 156, 8)
        ui.draw_text(column.surface, _words(action), style, midleft=area.midleft)
        ui.draw_rect(column.surface, track, theme.CARD, 3)
        ui.draw_rect(
            column.surface, (*track.topleft, round(track.width * probabilities[action]), 8), ACTION_COLOURS[action], 3
        )
        ui.draw_text(column.surface, ui.share_text(probabilities[action]), style, midright=area.midright)


def _outcome(column: Column, info: Message, has_shield: bool) -> None:
    column.heading("What happened")
    column.pair("It did", _words(info["action"]), ui.STRONG)
    column.pair("Decided by", _SOURCES[info["source"]], ui.TextStyle(12, LEDGER_COLOURS[info["source"]]))
    column.pair("The shield", "vetoed it" if info["veto"] else "let it pass" if has_shield else "is off")
    if info["veto"]:
        column.paragraph(f"{info['veto'].capitalize()}.", ui.WARNING)
    column.heading("Others here")
    for name in ("rule", "dqn"):
        column.pair(f"{name} would choose", _words(info[name]))


def _consultation(column: Column, consultation: Message, navigator: str) -> None:
    column.heading(f"Its navigator, {navigator}")
    ago, options = consultation["s_ago"], consultation["options"]
    column.paragraph(f"Asked {ago:,} s ago, {_OCCASIONS[consultation['occasion']]}.", ui.DETAIL)
    if not options[1:]:
        column.paragraph(f"No other route was {'much faster' if navigator == 'live' else 'worth a look'}.", ui.FAINT)
        return
    for place, option in enumerate(options):
        facts, rated, is_chosen = option["facts"], option["rated"], place == consultation["chosen"]
        rating = "" if not rated else "unreadable" if rated["source"] == "invalid" else f"rated {rated['rating']:.2f}"
        verdict = ", ".join(filter(None, ("chosen" * is_chosen, rating)))
        column.pair(PLANS[facts["plan"]], verdict, ui.STRONG if is_chosen else ui.FAINT)
        column.paragraph(rated["question"] + rated["reply"] if rated else _in_brief(facts), ui.SMALL_CODE)
    if consultation["chosen"] is None:
        column.paragraph("It is waiting for the answer.", ui.FAINT)
    elif consultation["source"] in _NOT_CHOSEN:
        column.paragraph(_NOT_CHOSEN[consultation["source"]], ui.WARNING)


def _instruction(column: Column, plan: Message) -> None:
    column.heading("Its instruction")
    column.paragraph(f"“{plan['sentence']}”")
    column.paragraph(f"Understood: {plan['understood']}", ui.DETAIL)
    tick = plan["tick"]
    column.heading("Its plan, from before the start" if tick is None else f"Its new plan, at {tick:,} s")
    for number, step in enumerate(plan["steps"], start=1):
        column.paragraph(f"{number}. {step}", ui.SMALL_CODE)
    column.paragraph(plan["message"], ui.DETAIL if plan["status"] == "found" else ui.WARNING)


def _in_brief(facts: dict[str, str]) -> str:
    words = facts["time"], facts["trouble"], f"{facts['turns']} turns", facts["length"]
    return ", ".join(_words(each) for each in words if each not in _UNREMARKABLE)
