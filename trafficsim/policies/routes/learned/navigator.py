"""The learned navigator in one run. Its checks go through the journal, so a replay needs neither weights nor search."""

from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from trafficsim.engine.commands import ChooseRoutes, HandChecks, PlainCommand
from trafficsim.engine.engine import Engine
from trafficsim.engine.jit.codes import NOTHING, RoutePlan, Source, names
from trafficsim.engine.jit.kernel import Array, Records
from trafficsim.engine.routing.candidates import CANDIDATE
from trafficsim.engine.routing.learned.layouts import CHECK, HORIZON, NEW_ROUTE, TUNING, Proposer
from trafficsim.engine.routing.learned.planner import NO_PROPOSALS, LearnedPlanner
from trafficsim.engine.state import STRETCH_RUNS
from trafficsim.errors import ReplayMismatch
from trafficsim.policies.routes.learned.skills import skill_table
from trafficsim.policies.routes.learned.weights import NavigatorWeights
from trafficsim.policies.routes.tally import RouteTally
from trafficsim.scenarios.schema.road_users import Navigator

REMEMBERED_ROUNDS = 2  # of `check_s`, for the inspector
_CARRIED = ("first_road", "new_roads", "runs", "route")


class CheckedPlans(NamedTuple):
    tick: int
    listed: Records
    checks: Records


class LearnedNavigator:
    def __init__(self, keys: Navigator, tally: RouteTally) -> None:
        self._keys, self._tally = keys, tally
        self.weights: NavigatorWeights | None = None  # a replay has none
        self.planner: LearnedPlanner | None = None
        self.on_check: Callable[[CheckedPlans, LearnedPlanner], None] | None = None  # for training
        self._recent = deque[CheckedPlans]()
        self._outcomes = np.zeros((len(RoutePlan), len(Proposer)), np.int64)
        self._searched = 0

    def load(self) -> None:
        self.weights = NavigatorWeights.load(self._keys.name)

    def start(self, engine: Engine) -> None:
        """Call it again after a change of `weights`."""
        self._engine = engine
        if self.weights:
            self.planner = planner_of(engine, self.weights, self._keys)

    def settle(self, listed: Records, give: Callable[[PlainCommand], None], proposed: Records = NO_PROPOSALS) -> None:
        """Checks these vehicles' plans, and puts them on any better ones."""
        engine = self._engine
        if self.planner:
            found = self.planner.check(engine.traffic, engine.routes(), listed, proposed, notes=bool(self.on_check))
            give(HandChecks.of(b"".join(each.tobytes() for each in found)))
        checks, new_routes = self._handed(len(listed))
        self._remember(checked := CheckedPlans(engine.tick, listed.take(np.arange(len(listed))), checks))
        if self.on_check and self.planner:
            self.on_check(checked, self.planner)
        if len(new_routes):
            is_changed = checks["proposer"] != Proposer.NOBODY.value
            self._change_routes(listed.compress(is_changed), checks.compress(is_changed), new_routes)

    def latest_check(self, trip: int, tick: int) -> tuple[int, Records, Records] | None:
        """The tick, the consultation and the `CHECK` of a trip's last check up to this tick, if that was lately."""
        for each in reversed(self._recent):
            if each.tick <= tick and len(places := np.flatnonzero(each.listed["trip"] == trip)):
                return each.tick, each.listed[places[0]], each.checks[places[0]]
        return None

    def report(self) -> dict[str, Any]:
        by_action, by_proposer = self._outcomes.sum(axis=1).tolist(), self._outcomes.sum(axis=0).tolist()
        return {
            "checks": dict(zip(names(RoutePlan), by_action, strict=True)),
            "steps_searched": self._searched,
            "new_plans": dict(zip(names(Proposer)[1:], by_proposer[1:], strict=True)),
        }

    def _handed(self, count: int) -> tuple[Records, Records]:
        """A journal may have been edited, and kernels don't check bounds."""
        assert self._engine.rerouter
        queue, roads = self._engine.rerouter.checks, len(self._engine.bars)
        content = queue.popleft() if queue else b""
        changed, odd_bytes = divmod(len(content) - count * CHECK.itemsize, NEW_ROUTE.itemsize)
        if changed >= 0 and not odd_bytes:
            checks = np.frombuffer(content, CHECK, count)
            routes = np.frombuffer(content, NEW_ROUTE, changed, count * CHECK.itemsize)
            if self.planner or _are_sound(checks, routes, roads):
                return checks, routes
        raise ReplayMismatch("it has other plans to check")

    def _remember(self, checked: CheckedPlans) -> None:
        self._recent.append(checked)
        while self._recent[0].tick < checked.tick - REMEMBERED_ROUNDS * self._keys.check_s:
            self._recent.popleft()
        outcomes = checked.checks["action"] * len(Proposer) + checked.checks["proposer"]
        self._outcomes += np.bincount(outcomes, minlength=self._outcomes.size).reshape(self._outcomes.shape)
        self._searched += int(checked.checks["searched"].sum())

    def _change_routes(self, listed: Records, checks: Records, new_routes: Records) -> None:
        """Each has two candidates, its own and the new one, whose times differ by the saving that is expected."""
        found, listed["count"] = np.zeros((len(listed), 2), CANDIDATE), 2
        own, new = found.T
        for name in _CARRIED:
            new[name] = new_routes[name]
        own["time_s"], new["plan"] = checks["saving_ds"] / 10, RoutePlan.AFRESH.value
        new["plan"][checks["action"] == RoutePlan.REPAIR.value] = RoutePlan.REPAIR.value
        chosen = np.ones(len(listed), np.int64), np.full(len(listed), Source.DRIVER.value)
        self._tally.count_choices(
            listed, found, *ChooseRoutes(listed, found, *chosen, self._engine.tick).apply(self._engine)
        )


def planner_of(engine: Engine, weights: NavigatorWeights, keys: Navigator) -> LearnedPlanner:
    assert engine.rerouter
    network, routes, (slope, bias) = engine.city.network, engine.routes(), weights.chance
    tuning = np.array([(slope.item(), bias.item(), 0, NOTHING, keys.beam, keys.replanning == "threshold")], TUNING)
    skills = skill_table(weights.skills_in(network) if keys.skills else [], routes.router.links["onward"])
    return LearnedPlanner(network, engine.traffic, routes, engine.rerouter, weights.networks(), tuning, skills)


def _are_sound(checks: Records, routes: Records, roads: int) -> bool:
    def within(values: Array, least: int, end: int) -> bool:
        return bool(((least <= values) & (values < end)).all())

    return (
        np.count_nonzero(checks["proposer"]) == len(routes)
        and within(checks["proposer"], 0, len(Proposer))
        and within(checks["action"], 0, len(RoutePlan))
        and within(checks["steps"], 0, HORIZON + 1)
        and within(checks["first_road"], 0, roads)
        and within(routes["first_road"], 0, roads)
        and within(routes["new_roads"], NOTHING, roads)
        and within(routes["runs"], 0, STRETCH_RUNS + 1)
    )
