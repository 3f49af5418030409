"""Showing things in a terminal: progress, and other people's text."""

import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.console import Console

from trafficsim._util.progress import Progress, silent

if TYPE_CHECKING:
    from rich import progress as bars

LOG_EVERY_S = 10
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def escape_controls(text: object) -> str:
    """The text with control characters escaped, so that it can't move the cursor or recolour the terminal."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], str(text))


def console(*, stderr: bool = False) -> Console:
    """A rich console that never takes text for markup."""
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


@contextmanager
def progress_display(shown: bool) -> Iterator[Progress]:
    """Shows progress as bars on a terminal or in a notebook, and as a line now and then in a log."""
    screen = console(stderr=True)
    if not shown:
        yield silent
    elif screen.is_terminal or screen.is_jupyter:
        from rich import progress as bars

        columns = (bars.TextColumn("{task.description}", markup=False), bars.BarColumn(), bars.TaskProgressColumn())
        with bars.Progress(*columns, bars.TimeElapsedColumn(), console=screen, redirect_stdout=False) as display:
            yield _Bars(display)
    else:
        yield _Lines(screen)


def progress_lines() -> Progress:
    """Shows progress as a line now and then, for a process that keeps a log."""
    return _Lines(console(stderr=True))


class _Bars:
    def __init__(self, display: "bars.Progress") -> None:
        self._display, self._lock = display, threading.Lock()
        self._tasks: dict[str, bars.TaskID] = {}

    def __call__(self, stage: str, done: float, total: float | None) -> None:
        with self._lock:
            if stage not in self._tasks:
                self._tasks[stage] = self._display.add_task(escape_controls(stage), total=total)
            self._display.update(self._tasks[stage], completed=done, total=total)


class _Lines:
    def __init__(self, screen: Console) -> None:
        self._screen = screen
        self._last_shown_s: dict[str, float] = {}

    def __call__(self, stage: str, done: float, total: float | None) -> None:
        now_s, last_s = time.monotonic(), self._last_shown_s.get(stage)
        if last_s is None or (total and now_s - last_s >= LOG_EVERY_S):
            self._last_shown_s[stage] = now_s
            share = "..." if last_s is None or not total else f": {done / total:.0%}"
            self._screen.print(escape_controls(stage) + share, soft_wrap=True)
