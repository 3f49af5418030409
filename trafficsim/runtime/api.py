"""The Python API. Every name and argument here is kept for good."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from trafficsim._util.terminal import progress_display
from trafficsim.errors import InputError
from trafficsim.results.folder import claim_folder, write_folder
from trafficsim.results.summary import summarise
from trafficsim.runtime.making import SHORT_FOR, PathLike, make_run
from trafficsim.runtime.replay import Replay
from trafficsim.runtime.run import Run
from trafficsim.runtime.runner import Result, Runner, with_tables
from trafficsim.runtime.simulation.arguments import whole_number
from trafficsim.runtime.simulation.forks import Forks
from trafficsim.runtime.simulation.plots import Plots
from trafficsim.runtime.simulation.reads import Reads
from trafficsim.runtime.simulation.signals import Lights
from trafficsim.runtime.simulation.styles import StyleWrites
from trafficsim.runtime.simulation.writes import Writes

Driver = str | Callable[..., Any]


def run(
    scenario: PathLike = "downtown",
    *,
    driver: Driver | None = None,
    navigator: Driver | None = None,
    signals: Driver | None = None,
    style: Driver | None = None,
    seed: int | None = None,
    duration_s: int | None = None,
    model: PathLike | None = None,
    server: str | None = None,
    redis: str | None = None,
    clock: str | None = None,
    delay_ticks: int | None = None,
    threads: int | None = None,
    settings: Mapping[str, Any] | None = None,
    out: PathLike | None = None,
    save: bool = True,
    progress: bool = False,
) -> Result:
    """Run a bundled scenario or a TOML file to its end, as `trafficsim run` does.

    `driver` is a name, FILE.py:FUNCTION or a function.
    `navigator` is static, live, learned, random, llm, FILE.safetensors, FILE.py:FUNCTION or a function.
    `signals` is a signal controller: a name, FILE.py:FUNCTION, FILE.safetensors or a function.
    `style` sets driving styles: none, llm, random, FILE.py:FUNCTION or a function.
    `settings` overrides scenario keys, as in {"grid.lanes": 3}.
    The run folder is `out`, or a new one under `runs/`; with `save=False` there is none.
    `progress` draws progress bars on standard error.
    """
    with progress_display(progress) as report:
        prepared = _prepare(locals(), progress=report)
        return _run_to_end(prepared, out, save)


async def run_async(
    scenario: PathLike = "downtown",
    *,
    driver: Driver | None = None,
    navigator: Driver | None = None,
    signals: Driver | None = None,
    style: Driver | None = None,
    seed: int | None = None,
    duration_s: int | None = None,
    model: PathLike | None = None,
    server: str | None = None,
    redis: str | None = None,
    clock: str | None = None,
    delay_ticks: int | None = None,
    threads: int | None = None,
    settings: Mapping[str, Any] | None = None,
    out: PathLike | None = None,
    save: bool = True,
    progress: bool = False,
) -> Result:
    """`run`, without blocking the event loop. If cancelled, it first saves the result so far."""
    with progress_display(progress) as report:
        prepared = await asyncio.to_thread(_prepare, locals(), progress=report)
        running = asyncio.ensure_future(asyncio.to_thread(_run_to_end, prepared, out, save))
        try:
            return await asyncio.shield(running)
        except asyncio.CancelledError:
            prepared.cancelled.set()
            with suppress(asyncio.CancelledError):
                await running
            raise


def replay(folder: PathLike, *, progress: bool = False) -> Result:
    """Drive a run again from its folder, as `trafficsim replay` does. Raises unless it ends the same."""
    with progress_display(progress) as report:
        replayed = Replay(folder, report)
        return with_tables(Result(replayed.run(), replayed.folder), replayed.engine, replayed.scenario)


class Simulation(Lights, Plots, Forks, Reads, Writes, StyleWrites):
    """A run to step through. Its arguments are `run`'s. Close it, or use it in a `with` block."""

    def __init__(
        self,
        scenario: PathLike = "downtown",
        *,
        driver: Driver | None = None,
        navigator: Driver | None = None,
        signals: Driver | None = None,
        style: Driver | None = None,
        seed: int | None = None,
        duration_s: int | None = None,
        model: PathLike | None = None,
        server: str | None = None,
        redis: str | None = None,
        clock: str | None = None,
        delay_ticks: int | None = None,
        threads: int | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        run = _prepare(locals())
        try:
            run.start()
        except BaseException:
            run.close()
            raise
        super().__init__(run)

    @property
    def time_s(self) -> int:
        """Simulated seconds so far."""
        return self._run.engine.tick

    @property
    def done(self) -> bool:
        return self._run.ending.is_over

    def step(self, ticks: int = 1) -> None:
        """Run this many ticks of one second, or to the end if that comes first."""
        self._check_open()
        if (count := whole_number(ticks, "ticks")) < 0:
            raise InputError(f"ticks is {ticks}, but a simulation can't go back.")
        self._run.step(count)

    def summary(self) -> dict[str, Any]:
        """What `summary.json` would hold now."""
        return summarise(self._run.record)

    def save(self, out: PathLike | None = None) -> Path:
        """Write a run folder: `out`, or a new one under `runs/`. Unless closed, the model first writes reasons."""
        folder = claim_folder(out, self._run.name, self._run.scenario.driver.name)
        try:
            if not self._run.cancelled.is_set():
                self._run.follow_up()
        finally:
            write_folder(folder, self._run.record, self.summary())
        return folder

    def close(self) -> None:
        """Free the model and the store. Results can still be read."""
        self._run.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _run_to_end(run: Run, out: PathLike | None, save: bool) -> Result:
    return with_tables(Runner(run, out, save=save).run(), run.engine, run.scenario)


def _prepare(arguments: Mapping[str, Any], **options: Any) -> Run:
    """Makes a run from the arguments that `run`, `run_async` and `Simulation` share."""
    return make_run(**{name: arguments[name] for name in ("scenario", "settings", "threads", *SHORT_FOR)}, **options)
