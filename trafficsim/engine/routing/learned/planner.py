"""Keeps the learned navigator's arrays for one run, and calls its kernels."""

from typing import Any

import numpy as np

from trafficsim.engine.jit.codes import NOTHING
from trafficsim.engine.jit.kernel import Array, Records, specialised
from trafficsim.engine.network.graph import MOST_EXITS, Network
from trafficsim.engine.routing.candidates import CANDIDATE
from trafficsim.engine.routing.learned import layouts
from trafficsim.engine.routing.learned.checks import check_plans
from trafficsim.engine.routing.learned.facts import CHECK_WIDTH, CONTEXT_WIDTH, STEP_WIDTH
from trafficsim.engine.routing.learned.layouts import HORIZON, SKILL_STEPS, SKILLS_TRIED, Dense, Planning
from trafficsim.engine.routing.learned.pricing import price_steps
from trafficsim.engine.routing.rerouter import Rerouter
from trafficsim.engine.routing.rerouting import CONSULTATION
from trafficsim.engine.routing.router import Landmarks
from trafficsim.engine.state import Routes, Traffic

NO_PROPOSALS = np.zeros(0, CANDIDATE)


class LearnedPlanner:
    def __init__(
        self,
        network: Network,
        traffic: Traffic,
        routes: Routes,
        rerouter: Rerouter,
        networks: tuple[Dense, Dense],
        tuning: Records,
        skills: tuple[Records, Array],
    ) -> None:
        """`networks` are the critic and the policy. `skills` are as in `Planning`, with where each road's begin."""
        self._network, self._rerouter, self._priced_tick = network, rerouter, NOTHING
        router, (critic, policy), beam = rerouter.times.router, networks, int(tuning["beam"][0])
        shape, self._landmarks = (len(router.links), router.links.shape[1] + 1), Landmarks(network, router.links)
        scratch = {name: getattr(router, name).copy() for name in ("marks", "search", "visits", "frontier")}
        scratch["frontier"] = np.zeros(router.links.size + len(router.links) + 1, np.int64)
        widest = max(beam, MOST_EXITS + 1, int(network.junctions["exit_count"].max()) + 1)
        self.planning = Planning(
            critic,
            policy,
            tuning,
            *skills,
            steps=np.zeros(shape, layouts.STEP_STATE),
            step_facts=np.zeros((*shape, STEP_WIDTH), np.float32),
            step_sums=np.zeros((*shape, len(critic.biases)), np.float32),
            sent_on_roads=np.zeros(shape[0], np.float32),
            priced_links=router.links.copy(),
            backward=router._replace(links=self._landmarks.backwards, **scratch),
            last_scores=_no_scores(1),
            asker=np.zeros(1, layouts.ASKER),
            context=np.zeros(CONTEXT_WIDTH, np.float32),
            check_facts=np.zeros(CHECK_WIDTH, np.float32),
            hidden=np.zeros(len(policy.biases), np.float32),
            plans=np.zeros((layouts.PLANS, len(router.trail) + 1), np.int32),
            scored=np.zeros(layouts.PLANS, layouts.SCORED_PLAN),
            nodes=np.zeros(widest * (1 + HORIZON * (shape[1] + SKILLS_TRIED * SKILL_STEPS)), layouts.NODE),
            beams=np.zeros((2, widest), np.int32),
            is_on_own=np.zeros(shape[0], bool),
            check_notes=np.zeros(0, layouts.CHECK_NOTE),
            step_notes=np.zeros((0, HORIZON), layouts.STEP_NOTE),
        )
        self._price: Any = specialised(price_steps, network, traffic, routes, self.planning, rerouter.times.lanes)
        outputs = np.zeros(0, CONSULTATION), NO_PROPOSALS, np.zeros(0, layouts.CHECK), np.zeros(0, layouts.NEW_ROUTE)
        self._check: Any = specialised(check_plans, *rerouter.arguments(traffic, routes), self.planning, *outputs)

    def check(
        self,
        traffic: Traffic,
        routes: Routes,
        listed: Records,
        proposed: Records = NO_PROPOSALS,
        *,
        notes: bool = False,
    ) -> tuple[Records, Records]:
        """Returns a `CHECK` for each consultation, and a `NEW_ROUTE` for each of those that has a proposer.

        With `notes`, it leaves in `planning` all that the networks read.
        """
        if self._priced_tick != self._rerouter.refreshed_tick:
            self._refresh(traffic, routes)
        if notes or len(self.planning.check_notes):
            count = notes * len(listed)
            step_notes = np.zeros((count, HORIZON), layouts.STEP_NOTE)
            self.planning = self.planning._replace(
                check_notes=np.zeros(count, layouts.CHECK_NOTE), step_notes=step_notes
            )
        checks, new_routes = np.zeros(len(listed), layouts.CHECK), np.zeros(len(listed), layouts.NEW_ROUTE)
        arguments = *self._rerouter.arguments(traffic, routes), self.planning, listed, proposed, checks, new_routes
        return checks, new_routes[: self._check(*arguments)]

    def _refresh(self, traffic: Traffic, routes: Routes) -> None:
        planning, self._priced_tick = self.planning, self._rerouter.refreshed_tick
        self._price(self._network, traffic, routes, planning, self._rerouter.times.lanes)
        self._landmarks.fill(planning.priced_links, marks := planning.backward.marks)
        np.negative(marks, out=marks)  # a search backwards needs bounds on the time from its start to each road
        if len(planning.last_scores) < 2 * len(routes.trips):
            known, roomier = planning.last_scores, _no_scores(4 * len(routes.trips))
            roomier[known["trip"] % len(roomier)] = known
            self.planning = planning._replace(last_scores=roomier)


def compile_planner(network: Network, traffic: Traffic, routes: Routes, rerouter: Rerouter) -> None:
    row, table = np.zeros(1, np.float32), np.zeros((2, 2), np.float32)
    blank, skills = Dense(row, table, row, table, row), (np.zeros(0, layouts.SKILL), np.zeros(1, np.int32))
    LearnedPlanner(network, traffic, routes, rerouter, (blank, blank), np.zeros(1, layouts.TUNING), skills)


def _no_scores(count: int) -> Records:
    scores = np.zeros(count, layouts.LAST_SCORES)
    scores["trip"] = NOTHING
    return scores
