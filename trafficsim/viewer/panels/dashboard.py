"""The dashboard panel, which shows how the city is doing and who is driving it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pygame

from trafficsim.viewer.connection import FeedConnection
from trafficsim.viewer.drawing import theme, ui
from trafficsim.viewer.drawing.colouring import LEDGER_COLOURS
from trafficsim.viewer.drawing.ui import Column
from trafficsim.viewer.feed.wire import Message
from trafficsim.viewer.playback import Playback

WIDTH_PX, MARGIN_PX = 272, 14
SIDE_COLOURS = (theme.SKY, theme.ORANGE)
ARRIVALS_OVER_S = 30


class _Indicator(NamedTuple):
    title: str
    chart: str
    text: Callable[[Message, Message], str]  # from a frame and a status


def _waiting(frame: Message, status: Message) -> str:
    return f"{status['waiting']:,}" if "waiting" in status else "n/a"


def _latency(frame: Message, status: Message) -> str:
    return "n/a" if status.get("latency_s") is None else f"{status['latency_s']:.2f} s"


_TRAFFIC = [
    _Indicator("Under way", "vehicles", lambda frame, status: f"{frame['trips']['driving']:,}"),
    _Indicator("Mean speed", "speed_mps", lambda frame, status: f"{3.6 * frame['charts']['speed_mps'][-1]:.0f} km/h"),
    _Indicator("Arrivals", "arrivals", lambda frame, status: f"{frame['trips']['arrived']:,}"),
]
_MODEL = [_Indicator("Questions waiting", "waiting", _waiting), _Indicator("Model latency", "latency_s", _latency)]


def draw_dashboard(surface: pygame.Surface, feeds: Sequence[FeedConnection], playback: Playback, subtitle: str) -> None:
    frames, time = playback.frames, ui.clock_text(playback.time_s)
    surface.fill(theme.rgb(theme.PANEL))
    column = Column(surface, MARGIN_PX, MARGIN_PX, surface.width - 2 * MARGIN_PX)
    top = column.take(20, 3)
    clock = ui.draw_text(surface, time, ui.TITLE._replace(colour=theme.ACCENT), topright=top.topright)
    ui.draw_text(surface, feeds[0].name, ui.TITLE, top.width - clock.width - 10, topleft=top.topleft)
    column.line(subtitle, ui.FAINT)
    if not frames:
        return
    indicators = _TRAFFIC + _MODEL * any("waiting" in feed.status for feed in feeds)
    below_px = 175 + 45 * len(feeds)
    chart_px = int(np.clip((surface.height - column.top - below_px) / len(indicators) - 30, 0, 46))
    column.top += 8
    for indicator in indicators:
        texts = [indicator.text(frame, feed.status) for feed, frame in zip(feeds, frames, strict=True)]
        draw_values(column, indicator.title, texts)
        if chart_px >= 8:
            _chart(surface, column.take(chart_px, 8), [_series(frame, indicator.chart) for frame in frames])
    for name in ("vetoes", "violations", "collisions"):
        draw_values(column, name.capitalize(), [f"{frame['counts'][name]:,}" for frame in frames])
    is_mixed = not all(group.is_own for group in feeds[0].groups)
    column.heading(f"Who drove for {feeds[0].driver_names[0]}" if is_mixed else "Who drove")
    shares = [np.array(frame["ledger"]) / max(sum(frame["ledger"]), 1) for frame in frames]
    for each in shares:
        _ledger_bar(surface, column.take(9, 5), each)
    for place, (source, colour) in enumerate(LEDGER_COLOURS.items()):
        if source == "fork" and not any(each[place] for each in shares):
            continue
        ui.draw_rect(surface, (column.left, column.top + 4, 9, 9), colour, 2)
        draw_values(column, f"    {source}", [ui.share_text(each[place]) if each[place] else "–" for each in shares])


def draw_values(column: Column, title: str, values: Sequence[str]) -> None:
    area = column.take(16, 3)
    ui.draw_text(column.surface, title, ui.FAINT, midleft=area.midleft)
    for side, value in enumerate(values):
        style = ui.STRONG if len(values) == 1 else ui.TextStyle(12, SIDE_COLOURS[side])
        ui.draw_text(column.surface, value, style, midright=(area.right - 66 * (len(values) - 1 - side), area.centery))


def _series(frame: Message, name: str) -> list[float]:
    values: list[float] = frame["charts"].get(name, [])
    if name != "arrivals":
        return values
    return [float(np.mean(values[max(end - ARRIVALS_OVER_S, 0) : end])) for end in range(1, len(values) + 1, 2)]


def _chart(surface: pygame.Surface, area: pygame.Rect, lines: list[list[float]]) -> None:
    """Draws a line chart whose axis starts at zero."""
    ui.draw_rect(surface, area, theme.CARD, 3)
    top = 1.1 * max((value for line in lines for value in line), default=0) or 1
    for line, colour in zip(lines, SIDE_COLOURS, strict=False):
        if len(line) > 1:
            across = np.linspace(area.left + 2, area.right - 3, len(line))
            points = np.stack([across, area.bottom - 2 - np.array(line) / top * (area.height - 4)], 1).tolist()
            if len(lines) == 1:
                floor = [(area.right - 3, area.bottom - 1), (area.left + 2, area.bottom - 1)]
                pygame.draw.polygon(surface, theme.rgb(theme.UNDER_CHART), points + floor)
            pygame.draw.aalines(surface, theme.rgb(colour), False, points)


def _ledger_bar(surface: pygame.Surface, area: pygame.Rect, shares: Sequence[float]) -> None:
    ui.draw_rect(surface, area, theme.CARD)
    left = float(area.left)
    for share, colour in zip(shares, LEDGER_COLOURS.values(), strict=True):
        if share:
            width = max(round(share * area.width), 1)
            ui.draw_rect(surface, (min(left, area.right - 1), area.top, width, area.height), colour)
            left += share * area.width
