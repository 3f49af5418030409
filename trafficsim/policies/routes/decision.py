"""The route as a decision. In rounds, each vehicle with cause to think has one of its candidates chosen."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from trafficsim.engine.commands import ChooseRoutes, PickRoutes, find_again
from trafficsim.engine.engine import Engine
from trafficsim.engine.jit.codes import NavigatorKind, Source
from trafficsim.engine.jit.kernel import Array, Records
from trafficsim.engine.routing.facts import ROUTE_FACTS, describe
from trafficsim.errors import ReplayMismatch
from trafficsim.policies.decisions.decision import NEVER, Decision, DelayQueue
from trafficsim.policies.decisions.point import DecisionPoint
from trafficsim.policies.decisions.policy import Models, Observation, Policy
from trafficsim.policies.decisions.rating import NO_RATING, ModelRater, Rating
from trafficsim.policies.routes.function import ROLE, RouteFunction
from trafficsim.policies.routes.prompter import RoutePrompter
from trafficsim.policies.routes.tally import RouteTally
from trafficsim.scenarios.assembly import Assembly
from trafficsim.scenarios.groups import groups_of
from trafficsim.scenarios.schema.scenario import Scenario

if TYPE_CHECKING:
    from trafficsim.policies.routes.learned.navigator import LearnedNavigator

LONGEST_WAIT_S = 60  # for ratings; then the vehicle keeps its route
_FAILED = 9  # in place of a pick, where a sandboxed function failed
_GROUP_SHIFT = 16  # above a candidate's facts


class _PendingChoices(NamedTuple):
    found_tick: int
    listed: Records
    found: Records


class RouteChoices(Decision[Rating]):
    name, facts, no_answer = "route", ROUTE_FACTS, NO_RATING

    def __init__(self, assembly: Assembly) -> None:
        super().__init__(assembly)
        self._navigator = assembly.navigator.navigator if assembly.navigator else NavigatorKind.STATIC
        self._function: RouteFunction | None = None
        self.tally, self.met = RouteTally(), set[Observation]()  # the kinds of route that were to be rated
        self._by_model, self._next_due_tick = self.asks_a_model(self.scenario), NEVER
        self.learned: LearnedNavigator | None = None
        if self.scenario.navigator.is_learned:
            from trafficsim.policies.routes.learned import navigator

            self.learned = navigator.LearnedNavigator(self.scenario.navigator, self.tally)

    @property
    def is_on(self) -> bool:
        return self.assembly.navigator is not None

    @staticmethod
    def asks_a_model(scenario: Scenario) -> bool:
        return scenario.navigator.asks_a_model

    def load(self, function: Callable[..., Any] | None) -> None:
        if self._navigator == NavigatorKind.FUNCTION:
            name = self.scenario.navigator.name
            self._function = RouteFunction(name, function or self.load_function(name, ROLE), self.assembly)
        if self.learned:
            self.learned.load()

    def rate_with(self, function: RouteFunction) -> None:
        """Has this rate the candidates from now on, in place of a journal's picks."""
        self._function = function

    def policies(self, models: Models) -> list[Policy[Rating]]:
        """With no model, as in a rehearsal, there are none, and the quickest route is chosen."""
        if not (models and self._by_model):
            return []
        return [*ModelRater.by_group(models, len(groups_of(self.scenario)), RoutePrompter(self.scenario).question)]

    def report(self) -> dict[str, Any]:
        if self._navigator == NavigatorKind.STATIC:
            return {"navigation": None}
        learned = self.learned.report() if self.learned else None
        return {"navigation": self.tally.report(self.assembly.city, len(self.met)) | {"learned": learned}}

    def start(self, engine: Engine, point: DecisionPoint[Rating]) -> None:
        super().start(engine, point)
        self._pending = DelayQueue[_PendingChoices](engine, asks_a_model=self._by_model)
        if self.learned:
            self.learned.start(engine)

    def next_tick(self) -> int:
        """Where the quickest route is taken, the engine does the rounds between stops by itself."""
        rerouter = self.engine.rerouter
        assert rerouter
        return NEVER if rerouter.chooses_by_itself else min(rerouter.next_tick, self._next_due_tick)

    def before_tick(self) -> None:
        engine, tick = self.engine, self.engine.tick
        has_news = engine.closures.changed_tick == tick
        assert engine.rerouter
        if (
            tick < min(engine.rerouter.next_tick, self._next_due_tick)
            and not has_news
            and engine.trips_added_tick != tick
        ):
            return
        if self.scenario.notices:
            engine.rerouter.notices[:] = self.assembly.notices.on_roads(tick)
        self._next_due_tick = tick  # so that a step that is cut short comes back here
        engine.do_round(has_news=has_news)
        if not engine.rerouter.chooses_by_itself:
            self._take_consultations()
        for due_tick, pending in self._pending.take_due():
            self._settle(pending, due_tick)
        self._next_due_tick = self._pending.next_tick()

    def after_tick(self) -> None:
        if self._navigator == NavigatorKind.LIVE:
            self._take_consultations()

    def _take_consultations(self) -> None:
        assert self.engine.rerouter
        for listed, found in self.engine.rerouter.consultations(self.engine.trip_rows):
            self.tally.count_occasions(listed)
            if is_any := len(places := np.flatnonzero(has_choice := listed["count"] > 1)):
                self._add_choices(listed.take(places), found.take(places, axis=0))
            if self.learned and len(unaided := listed[~has_choice] if is_any else listed):
                self.learned.settle(unaided, self.give)

    def _add_choices(self, listed: Records, found: Records) -> None:
        if self._navigator == NavigatorKind.LIVE:  # which has made them
            sources = np.where(listed["is_taken"], Source.DRIVER.value, Source.LATE.value)
            self.tally.count_choices(listed, found, listed["is_taken"].astype(np.int64), sources)
        else:
            self._pending.add(_PendingChoices(self.engine.tick, listed, found))

    def _picks_of_function(self, listed: Records, found: Records) -> tuple[Array, Array]:
        """With who chose. They go through the journal, so a replay has been handed them already."""
        if self._function:
            ratings = self._function.rate(self.engine, listed, found)
            has_failed = np.count_nonzero(~np.isnan(ratings), axis=1) < listed["count"]
            ratings[has_failed] = 0
            best = np.where(has_failed, _FAILED, best_rated(ratings, listed["draw"]))
            self.give(PickRoutes("".join(map(str, best.tolist()))))
        assert self.engine.rerouter
        picks = self.engine.rerouter.picks.popleft() if self.engine.rerouter.picks else np.zeros(0, np.int64)
        if len(picks) != len(listed) or ((picks >= listed["count"]) & (picks != _FAILED)).any():
            raise ReplayMismatch("it has other routes to choose among")
        return picks * (picks != _FAILED), np.where(picks == _FAILED, Source.INVALID.value, Source.DRIVER.value)

    def _settle(self, pending: _PendingChoices, due_tick: int) -> None:
        found_tick, listed, found = pending
        picks, sources = self._choose(listed, found)
        waits = (sources == Source.LATE) & (self.engine.tick < due_tick + LONGEST_WAIT_S)
        if waits.any():
            self._pending.add(_PendingChoices(found_tick, listed[waits], found[waits]), due_tick)
            listed, found, picks, sources = listed[~waits], found[~waits], picks[~waits], sources[~waits]
        if not self.learned:
            picks, sources = ChooseRoutes(listed, found, picks, sources, found_tick).apply(self.engine)
            self.tally.count_choices(listed, found, picks, sources)
        elif (is_there := find_again(self.engine, listed)).any():  # the model's pick is only a proposal
            proposed = found[np.arange(len(found)), picks]
            proposed["links"] *= picks > 0
            self.learned.settle(listed[is_there], self.give, proposed[is_there])

    def _choose(self, listed: Records, found: Records) -> tuple[Array, Array]:
        """Each vehicle's candidate, and who chose it. With no usable rating for all of them, it keeps its route."""
        counts, sources = listed["count"], np.full(len(listed), Source.DRIVER.value)
        is_there = np.arange(found.shape[1]) < counts[:, None]
        if self._navigator == NavigatorKind.FUNCTION:
            return self._picks_of_function(listed, found)
        if self._navigator == NavigatorKind.RANDOM:
            return (listed["draw"] * counts).astype(np.int64), sources
        if self._by_model:
            seen, places = _distinct(listed, found, is_there)
            self.met.update(seen)
            if self.point.policies:
                rated = [each or NO_RATING for each in self.point.answers(seen)]
                ratings, raters = np.full(found.shape, -np.inf), np.zeros(found.shape, np.int64)
                ratings[is_there] = np.array([each.rating for each in rated])[places]
                raters[is_there] = np.array([each.source_code for each in rated])[places]
                sources = _source(raters, is_there)
                return best_rated(ratings, listed["draw"]) * (sources <= Source.CACHE), sources
        return np.where(is_there, found["time_s"], np.inf).argmin(axis=1), sources


def _distinct(listed: Records, found: Records, is_there: Array) -> tuple[list[Observation], Array]:
    """The distinct observations of these candidates, and each candidate's place among them."""
    notices, notice_places = np.unique(found["notices"][is_there], return_inverse=True)
    keys = (listed["group"][:, None].astype(np.int64) << _GROUP_SHIFT) + describe(found, listed["count"])
    distinct, places = np.unique(keys[is_there] * len(notices) + notice_places, return_inverse=True)
    pairs = (divmod(each, len(notices)) for each in distinct.tolist())
    seen = [
        Observation(key % (1 << _GROUP_SHIFT), group=key >> _GROUP_SHIFT, notices=int(notices[at])) for key, at in pairs
    ]
    return seen, places


def best_rated(ratings: Array, draw: Array) -> Array:
    """The best place in each row. A tie goes to the vehicle's own route, which is first, or else by its `draw`."""
    is_best = ratings == np.nanmax(ratings, axis=1, keepdims=True)
    drawn = (is_best.cumsum(axis=1) > (draw * is_best.sum(axis=1)).astype(np.int64)[:, None]).argmax(axis=1)
    return np.where(is_best[:, 0], 0, drawn)


def _source(raters: Array, is_there: Array) -> Array:
    """A choice is from the store only if all its ratings are."""
    worst = raters.max(axis=1)
    return np.asarray(np.where(worst > Source.CACHE, worst, np.where(is_there, raters, Source.CACHE).min(axis=1)))
