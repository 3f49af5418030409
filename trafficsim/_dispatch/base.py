"""What the loop needs of a dispatcher."""

from typing import NamedTuple

from trafficsim.engine.engine import Engine
from trafficsim.policies.choices import Choice, Sighting, sightings
from trafficsim.policies.function import FunctionDriver
from trafficsim.results.journal import Journal


class News(NamedTuple):
    """The table's new entries."""

    entries: range
    sightings: list[Sighting]
    fallbacks: list[Choice]


class Dispatcher:
    """Everything that it tells the engine, it tells through the journal."""

    def __init__(self, engine: Engine, journal: Journal, fallback: FunctionDriver) -> None:
        self._engine, self._journal, self._fallback = engine, journal, fallback

    def land(self) -> None:
        """Between ticks: take in what has come since."""

    def answer(self) -> None:
        """Mid-tick, when the engine asks."""
        table, new = self._engine.table, self._engine.unanswered
        met = sightings(table.entries[new])
        if fallbacks := self._fallback.answer(met):
            table.fallbacks[new] = fallbacks
        self._decide(News(range(new.start, new.stop), met, fallbacks))

    def finish(self) -> None:
        """After the last tick."""

    @property
    def unanswered(self) -> int:
        """The questions for which it is still waiting."""
        return 0

    def _decide(self, new: News) -> None:
        raise NotImplementedError
