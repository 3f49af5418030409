"""`trafficsim view`."""

import json
import logging
import os
import re
import sys
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Annotated

import typer

from trafficsim._util.paths import user_path
from trafficsim._util.terminal import escape_controls, progress_display
from trafficsim.cli import options
from trafficsim.cli.readout import print_summary
from trafficsim.cli.run import INTERRUPTED
from trafficsim.errors import InputError, suggestion

if TYPE_CHECKING:
    from trafficsim.viewer.connection import FeedConnection

RECORDING_SPEED = 10
MOST_PX = 7680
AFTER_THE_END_S = 10**8
ADDRESSES = ("server.url", "redis.url")  # for a finished run, where its model may be asked for a reason


def view(
    source: Annotated[str, typer.Argument(help="A scenario to run, or the folder of a finished run.")] = "downtown",
    driver: options.Driver = None,
    navigator: options.Navigator = None,
    signals: options.Signals = None,
    style: options.Style = None,
    versus: Annotated[
        str | None, typer.Option(metavar="NAME|DIR", help="A second driver, or finished run, to show beside it.")
    ] = None,
    seed: options.Seed = None,
    duration: options.Duration = None,
    model: options.Model = None,
    server: options.Server = None,
    redis: options.Redis = None,
    clock: Annotated[
        str | None, typer.Option(metavar="NAME", help="realtime (a window's default), lockstep or delay.")
    ] = None,
    delay: options.Delay = None,
    threads: options.Threads = None,
    settings: options.Settings = None,
    out: options.RunFolder = None,
    as_json: Annotated[bool, typer.Option("--json", help="At the end print summary.json, and nothing else.")] = False,
    record: Annotated[
        str | None, typer.Option(metavar="FILE", help="Write an .mp4, .gif or .png, with no window.")
    ] = None,
    size: Annotated[str, typer.Option(metavar="WxH", help="In pixels.")] = "1280x720",
    speed: Annotated[
        float | None, typer.Option(metavar="X", min=0.01, max=1000, help="Simulated seconds in a real one.")
    ] = None,
    start: Annotated[int | None, typer.Option(metavar="S", min=0, help="Begin at this simulated time.")] = None,
    colour: Annotated[
        str, typer.Option("--colour", "--color", metavar="BY", help="speed, action, driver or ledger.")
    ] = "speed",
    width: Annotated[float | None, typer.Option(metavar="M", min=1, max=1e6, help="Metres across the map.")] = None,
    at: Annotated[str | None, typer.Option(metavar="JUNCTION", help="Centre on this junction.")] = None,
    light: Annotated[
        str | None, typer.Option(metavar="JUNCTION", help="Centre on its lights, and inspect them.")
    ] = None,
    follow: Annotated[
        int | None, typer.Option(metavar="TRIP", min=0, max=2**31 - 1, help="Follow and inspect this trip.")
    ] = None,
    find: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="Show this street or road with its figures, or a junction or trip."),
    ] = None,
    theme: Annotated[str, typer.Option(metavar="NAME", help="dark, or light for paper.")] = "dark",
) -> None:
    """Watch a scenario run, or a finished run, in a window or as a recording."""
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    from trafficsim.runtime.making import named_settings
    from trafficsim.viewer import sources
    from trafficsim.viewer.drawing.colouring import MODES
    from trafficsim.viewer.drawing.theme import THEMES
    from trafficsim.viewer.state import ViewOptions, ViewState
    from trafficsim.viewer.window import Window, open_display

    size_px, is_finished = _size_px(size), sources.is_run_folder(source)
    if colour not in MODES:
        raise InputError(f"--colour {colour}: use {', '.join(MODES)}.{suggestion(colour, MODES)}")
    if theme not in THEMES:
        raise InputError(f"--theme {theme}: use {' or '.join(THEMES)}.{suggestion(theme, THEMES)}")
    if find is not None and (at, light, follow) != (None, None, None):
        raise InputError("--find says where to look, so it can't go with --at, --light or --follow.")
    if light is not None and (at is not None or follow is not None):
        raise InputError("--light centres and inspects, so it can't go with --at or --follow.")
    given = options.parse_settings(settings) | named_settings(
        driver, seed, duration, model, server, redis, clock, delay, navigator, signals, style
    )
    if is_finished and (unwanted := [*given.keys() - {"duration_s", *ADDRESSES}, *["--out"] * bool(out)]):
        raise InputError(f"{source} is a finished run, so {unwanted[0]} can't be changed.")
    feeds: list[FeedConnection] = []
    interrupted = False
    try:
        with ExitStack() as resources:
            if record:
                from trafficsim.viewer import recording

                video = resources.enter_context(closing(recording.VideoWriter(user_path(record))))
            else:
                open_display()
            if is_finished:
                addresses = {key: given[key] for key in ADDRESSES if key in given}
                folders = [source, *[versus or ""] * (versus is not None)]
                source_feeds = sources.finished_feeds(folders, threads, addresses)
            else:
                usual_clock = "lockstep" if record else "realtime"
                source_feeds = sources.live_feeds(source, given, versus, clock=usual_clock, out=out, threads=threads)
            feeds = resources.enter_context(source_feeds)
            timing, is_still = feeds[0].scenario.clock, bool(record and not video.rate)
            usual_speed = RECORDING_SPEED if record and not (feeds[0].is_live and timing.mode == "realtime") else 1
            speed = speed or (timing.speed if feeds[0].is_live and "speed" in timing.model_fields_set else usual_speed)
            start_s = ((is_finished and duration) or AFTER_THE_END_S) * is_still if start is None else start
            junction = at if light is None else light
            state = ViewState(
                feeds, ViewOptions(speed, start_s, colour, width, junction, follow, light is not None, theme, find)
            )
            if record:
                with progress_display(True) as report:
                    recording.record(state, video, size_px, duration if is_finished else None, report)
                if start is not None and state.playback.time_s < start:
                    logging.getLogger("trafficsim").warning("The run ends before --start, so this is of its end.")
            else:
                resources.enter_context(closing(Window(state, size_px))).run()
    except KeyboardInterrupt:
        interrupted = True
    finally:
        _print_results(feeds, as_json)
    if record and user_path(record).exists():
        print(escape_controls(f"Recorded {record}"), file=sys.stderr)
    if interrupted:
        print("Interrupted.", file=sys.stderr)
        raise typer.Exit(INTERRUPTED)
    for feed in feeds:
        if feed.failure:
            raise feed.failure


def _print_results(feeds: "list[FeedConnection]", as_json: bool) -> None:
    from trafficsim.results.folder_reader import read_summary

    saved = [(read_summary(feed.folder), feed) for feed in feeds if feed.is_saved]
    if as_json and saved:
        print(json.dumps(saved[0][0] if len(feeds) == 1 else [summary for summary, _ in saved], indent=2))
    for summary, feed in saved:
        if feed.is_live and not as_json:
            print_summary(summary, feed.folder)


def _size_px(size: str) -> tuple[int, int]:
    """Parses --size, rounding down to the even numbers that MP4 needs."""
    from trafficsim.viewer.screen import LEAST_SIZE_PX

    found = re.fullmatch(r"(\d{1,5})[xX×](\d{1,5})", size.strip())
    width, height = map(int, found.groups()) if found else (0, 0)
    if width < LEAST_SIZE_PX[0] or height < LEAST_SIZE_PX[1] or max(width, height) > MOST_PX:
        least = "x".join(map(str, LEAST_SIZE_PX))
        raise InputError(f"--size {size}: write it as 1280x720, from {least} up to {MOST_PX} either way.")
    return width // 2 * 2, height // 2 * 2
