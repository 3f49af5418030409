"""The inspector's part for a learned navigator: why a plan was kept or changed, and each of its steps' scores."""

import pygame

from trafficsim.viewer.drawing import theme, ui
from trafficsim.viewer.drawing.ui import Column
from trafficsim.viewer.feed.wire import Message

PLANS = {"keep": "Keep its route", "repair": "Repair it locally", "afresh": "Plan afresh"}
LONGEST_DESCRIPTION = 300
TURN_PX, BAR_PX, SCORE_PX = 62, 56, 38
_PROPOSERS = {"router": "the router", "skill": "a skill and the router", "model": "the model"}
_SKILL = ui.TextStyle(12, theme.PURPLE, ui.BOLD)
_NOW = ui.TextStyle(12, face=ui.BOLD)


def draw_check(column: Column, check: Message) -> None:
    if not check["steps"]:
        column.paragraph("It had no plan to score.", ui.FAINT)
        return
    scores = [f"{score:.0%}" for score in check["last_scores"]]
    if check["occasion"] == "departure":  # there was no check before
        column.pair("Its first plan's score", scores[-1])
    else:
        column.pair("Its last three scores", " → ".join(scores))
    _choice(column, check)
    column.pair("Steps searched", f"{check['searched']:,}")
    column.paragraph(_result(check), ui.WARNING if check["was_too_late"] else ui.DETAIL)
    column.heading("Chance of a timely arrival, by step")
    skill = check["skill"]
    in_skill = range(skill["first_step"], skill["first_step"] + skill["steps"]) if skill else range(0)
    for place, step in enumerate(check["steps"]):
        if place in in_skill[:1]:
            column.line(f"Skill: {skill['title']}", _SKILL)
        _step(column, step, is_now=place == check["step_now"], is_skill=place in in_skill)
    if check["steps"][-1]["turn"] != "arrive":
        column.line("Later steps aren't scored one by one.", ui.SMALL)
    if skill and skill["description"]:
        column.paragraph(f"{ui.shortened(skill['title'])}: “{skill['description'][:LONGEST_DESCRIPTION]}”", ui.SMALL)


def _choice(column: Column, check: Message) -> None:
    worths_s, thresholds = check["worths_s"], check["thresholds"]
    column.heading("By thresholds on the score" if thresholds else "What its policy thought each was worth")
    for action, words in PLANS.items():
        if thresholds:
            why = f"under {thresholds[action]:.0%}" if action in thresholds else "otherwise"
            why = "at departure" if action == "afresh" and check["occasion"] == "departure" else why
        else:
            why = f"{worths_s[action]:+} s" if action in worths_s else "0 s"
        is_chosen = action == check["action"]
        column.pair(words, "chosen, " * is_chosen + why, ui.STRONG if is_chosen else ui.FAINT)


def _result(check: Message) -> str:
    saving = f"{check['saving_s']:,.1f} s"
    if check["was_too_late"]:
        return f"Kept: the plan below would save {saving}, but could no longer be taken."
    if check["proposer"]:
        return f"Changed, to save {saving}. The new plan is from {_PROPOSERS[check['proposer']]}."
    if check["saving_s"]:
        return f"Kept: the best other plan would save {saving}, which is too little to be sure of."
    return "Kept: no other plan was faster." if check["searched"] else "Kept, with no search."


def _step(column: Column, step: Message, *, is_now: bool, is_skill: bool) -> None:
    surface, area, style = column.surface, column.take(15, 2), _NOW if is_now else ui.DETAIL
    track = pygame.Rect(area.right - SCORE_PX - BAR_PX, area.top + 4, BAR_PX, 8)
    turn_left = track.left - TURN_PX
    if is_skill:
        ui.draw_rect(surface, (area.left - 7, area.top - 1, 3, area.height + 2), theme.PURPLE)
    ui.draw_text(surface, step["road"], style, max(turn_left - area.left - 6, 20), midleft=area.midleft)
    ui.draw_text(surface, step["turn"].replace("forward", "straight"), ui.FAINT, midleft=(turn_left, area.centery))
    ui.draw_rect(surface, track, theme.CARD, 3)
    ui.draw_rect(surface, (*track.topleft, round(BAR_PX * step["score"]), track.height), theme.ACCENT, 3)
    ui.draw_text(surface, f"{step['score']:.0%}", style, midright=area.midright)
