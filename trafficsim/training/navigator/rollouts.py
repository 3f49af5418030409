"""Plays runs under a navigator's weights, and forks them to play out the alternatives with the same luck."""

import gc
from functools import reduce

import numpy as np

from trafficsim._input.validation import Table
from trafficsim._util.forking import forked
from trafficsim.engine.jit.codes import NOTHING, RoutePlan, Status
from trafficsim.engine.routing.rounds import REFRESH_S
from trafficsim.errors import InputError
from trafficsim.policies.decisions.policy import Observation
from trafficsim.policies.drivers.choices import Choice
from trafficsim.policies.routes.decision import RouteChoices
from trafficsim.policies.routes.learned.navigator import LearnedNavigator
from trafficsim.policies.routes.learned.weights import NavigatorWeights
from trafficsim.results.metrics import scores
from trafficsim.runtime.episodes import Episodes, Settings, next_seed
from trafficsim.runtime.loop import Loop
from trafficsim.scenarios.schema.city import WEEK_S
from trafficsim.scenarios.schema.road_users import LEARNED
from trafficsim.scenarios.schema.scenario import Scenario
from trafficsim.training.navigator.experience import Experience
from trafficsim.training.navigator.labels import CheckLog, outcomes_of

LONGEST_WAIT_S, LOOK_EVERY_S = 900, 60  # for the trips that were checked to end
UNDER_WAY_SHARE = 0.01  # of those trips, which aren't waited for


class TrainingCity:
    def __init__(self, name: str, settings: Settings) -> None:
        own = {"navigator.name": LEARNED, "navigator.model_proposes": False, "output.intervals_s": WEEK_S}
        self.name, self._settings, self._episodes = name, settings, Episodes.of(name, settings, own)
        self.scenario, self.city = self._episodes.scenario, self._episodes.assembly.city

    def trip_s_under(self, navigator: str) -> float:
        """The mean trip with the scenario's own seed, which nothing is learnt from."""
        episodes = Episodes.of(self.name, self._settings, {"navigator.name": navigator})
        loop, scenario = episodes.start(self.scenario.seed)
        loop.run_until(scenario.duration_s)
        return self._mean_trip_s(loop, scenario)

    def evaluate(self, weights: NavigatorWeights) -> tuple[float, Experience]:
        """The same under these weights, with no exploring, and the run's experience."""
        loop, scenario, log = self._start(weights, self.scenario.seed)
        loop.run_until(scenario.duration_s)
        return self._mean_trip_s(loop, scenario), _played_out(loop, log)

    def explore(
        self, weights: NavigatorWeights, rng: np.random.Generator, exploring: float, forks: int
    ) -> tuple[Experience, Experience]:
        """The experience of a run with a new seed, and that of its forks."""
        loop, scenario, log = self._start(weights, next_seed(rng))
        _tune(loop, exploring=exploring)
        alternatives, rounds = [], np.arange(0, scenario.duration_s, REFRESH_S)
        for tick in np.sort(rng.permutation(rounds)[:forks]).tolist():
            loop.run_until(tick)
            alternatives.append(self._alternatives(loop))
            gc.collect()  # a fork's parts refer to each other, and are large
        loop.run_until(scenario.duration_s)
        return _played_out(loop, log), Experience.joined(alternatives)

    def _start(self, weights: NavigatorWeights, seed: int) -> tuple[Loop, Scenario, CheckLog]:
        loop, scenario = self._episodes.start(seed)
        navigator, log = _navigator_in(loop), CheckLog()
        navigator.weights, navigator.on_check = weights, log.note
        navigator.start(loop.engine)
        return loop, scenario, log

    def _alternatives(self, loop: Loop) -> Experience:
        """In three forks, each vehicle that is checked in the next `check_s` keeps, repairs and plans afresh."""
        navigator, lived = _navigator_in(loop), []
        on_check, navigator.on_check = navigator.on_check, None
        for shift in range(len(RoutePlan)):
            fork, log = forked(loop, [self._episodes.latest], (Table, Observation, Choice)), CheckLog()
            _navigator_in(fork).on_check = log.note
            _tune(fork, forced=shift)
            fork.run_until(loop.engine.tick + self.scenario.navigator.check_s)
            _tune(fork, forced=NOTHING)
            lived.append(_played_out(fork, log))
        navigator.on_check = on_check
        lived = [each.of_checks(np.unique(each.checks["trip"], return_index=True)[1]) for each in lived]
        keys = [each.checks["trip"].astype(np.int64) << 32 | each.checks["tick"] for each in lived]
        in_all, firsts = reduce(np.intersect1d, keys), np.cumsum([0, *map(len, keys)])
        places = [
            first + np.intersect1d(own, in_all, return_indices=True)[1]
            for first, own in zip(firsts, keys, strict=False)
        ]
        triples = Experience.joined(lived).of_checks(np.stack(places, axis=1).ravel())
        triples.checks["is_forked"] = True
        return triples

    def _mean_trip_s(self, loop: Loop, scenario: Scenario) -> float:
        trip_s: float | None = scores(loop.engine, scenario)["mean_trip_s"]
        if trip_s is None:
            raise InputError(f"{self.name} has no trips to learn from.")
        return trip_s


def _navigator_in(loop: Loop) -> LearnedNavigator:
    return next(hook.learned for hook in loop.hooks if isinstance(hook, RouteChoices) and hook.learned)


def _tune(loop: Loop, **values: float) -> None:
    planner = _navigator_in(loop).planner
    assert planner
    for name, value in values.items():
        planner.planning.tuning[name] = value


def _played_out(loop: Loop, log: CheckLog) -> Experience:
    """Notes nothing more, and runs on until the trips in the log have ended."""
    engine, trips, last_tick = loop.engine, np.unique(log.trips), loop.engine.tick + LONGEST_WAIT_S
    _navigator_in(loop).on_check = None
    while engine.tick < last_tick:
        loop.run_until(engine.tick + LOOK_EVERY_S)
        if np.count_nonzero(outcomes_of(engine, trips)[0] <= Status.DRIVING) <= UNDER_WAY_SHARE * len(trips):
            break
    return log.labelled(engine)
