"""A fork's answers: the original's wherever it has one, then those of whoever may be asked, then the fallback's."""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from trafficsim.engine.commands import GiveOrders
from trafficsim.engine.engine import Engine
from trafficsim.engine.jit.codes import ACTIONS, UNANSWERED, Source
from trafficsim.engine.jit.kernel import Array, Records
from trafficsim.engine.state import CHOICE
from trafficsim.policies.decisions.decision import Decision
from trafficsim.policies.decisions.point import DecisionPoint, Logged, LoggedPolicy
from trafficsim.policies.decisions.policy import A, Inquiry, Observation
from trafficsim.policies.drivers.changes import ForkChange
from trafficsim.policies.drivers.choices import Choice, observations
from trafficsim.policies.drivers.fleet import FleetDriver
from trafficsim.policies.drivers.orders import Give, order_fleet
from trafficsim.policies.routes.function import RouteFunction
from trafficsim.results.folder import QUESTIONS_FILE
from trafficsim.results.folder_reader import read_lines
from trafficsim.runtime.what_if.deciders import Deciders
from trafficsim.runtime.what_if.watching import WatchedReplay

SituationChanges = Sequence[tuple[ForkChange, Callable[[Observation], bool]]]  # each with its test, by rising tick


class ForkPolicy(LoggedPolicy[A]):
    """One kind of decision's answers. `new` says, of each new question, whether its own decider answered it."""

    def __init__(self, engine: Engine, original: WatchedReplay, decision: Decision[A], deciders: Deciders) -> None:
        self._planned: dict[Observation, Logged[A]] = {}
        super().__init__(engine, self._planned, decision.no_answer)
        self._recorded: dict[Observation, Logged[A]] = original.journal.logs[decision.name]
        self._met = original.decisions[decision.name].point.log  # so far
        self._original, self._deciders, self._decision = original, deciders, decision
        self._asking: DecisionPoint[A] = DecisionPoint(engine, deciders.policies(decision), self.fallback)
        self.new: dict[Observation, bool] = {}

    def fallback(self, observations: Collection[Observation]) -> list[A]:
        others = iter(self._fallbacks([each for each in observations if each not in self._recorded]))
        return [self._recorded[each].fallback if each in self._recorded else next(others) for each in observations]

    def ask(self, inquiries: Sequence[Inquiry[A]]) -> None:
        known = {each.observation: self._known(each.observation) for each in inquiries}
        unknown = [each for each, answers in known.items() if answers is None]
        known |= {each: [(self._engine.tick, one)] for each, one in zip(unknown, self._ask_now(unknown), strict=True)}
        for inquiry in inquiries:
            answers = self._changed(inquiry.observation, known[inquiry.observation] or [])
            self._planned[inquiry.observation] = Logged(inquiry.fallback, answers)
        super().ask(inquiries)

    def _known(self, observation: Observation) -> list[tuple[int, A]] | None:
        """The original's answers. If it has asked by now they keep their ticks, since they may have been late."""
        answers = self._recorded[observation].answers if observation in self._recorded else []
        return answers if observation in self._met else self._from_now(answers)

    def _from_now(self, answers: list[tuple[int, A]]) -> list[tuple[int, A]] | None:
        return [(min(answers[0][0], self._engine.tick), answers[0][1]), *answers[1:]] if answers else None

    def _ask_now(self, observations: list[Observation]) -> list[A]:
        given = self._asking.answers(observations) if observations else []
        self.new |= {each: answer is not None for each, answer in zip(observations, given, strict=True)}
        fallbacks = self.fallback(observations)
        return [answer or other.with_source(Source.LATE) for answer, other in zip(given, fallbacks, strict=True)]

    def _fallbacks(self, observations: list[Observation]) -> list[A]:
        return self._decision.fallback(observations)

    def _changed(self, observation: Observation, answers: list[tuple[int, A]]) -> list[tuple[int, A]]:
        return answers


class ForkDriver(ForkPolicy[Choice]):
    """Manoeuvres' answers, with the fork's changes to situations."""

    changes: SituationChanges = ()

    @cached_property
    def transcript(self) -> dict[tuple[str, str], dict[str, Any]]:
        """The lines of the original's questions.jsonl, by model and question."""
        return {(line["model"], line["question"]): line for line in read_lines(self._original.folder / QUESTIONS_FILE)}

    def order(self, group: int, give: Give, *, has_parted: bool) -> None:
        """For a group whose vehicles each get their own orders. One that is as it was in the original gets that's."""
        engine, driver, slots = self._engine, self._deciders.drivers[group], self._engine.deciding_slots(group)
        if not len(slots):
            return
        choices, entries = np.zeros(len(slots), CHOICE), engine.table.entries[engine.traffic.plans.entry[slots]]
        if has_parted and isinstance(driver, FleetDriver):
            persona = self._deciders.groups[group].persona
            order_fleet(engine, driver, group, persona, lambda orders: np.copyto(choices, orders.choices[orders.which]))
        else:
            is_same, recorded = self._original.last.orders_for(
                engine.tick, group, engine.bodies["trip"][slots], entries
            )
            choices[is_same], choices[~is_same] = recorded, self._choices_now(observations(entries[~is_same]))
        for change, is_for in self.changes:
            if change.tick <= engine.tick:
                is_changed = np.isin(choices["action"], (UNANSWERED, change.choice.action), invert=True)
                choices[is_changed & [*map(is_for, observations(entries))]] = np.array([change.choice], CHOICE)
        rows = choices.view(np.dtype((np.void, CHOICE.itemsize)))
        _, firsts, which = np.unique(rows, return_index=True, return_inverse=True)
        give(GiveOrders(group, slots, choices[firsts], which))

    def _choices_now(self, seen: list[Observation]) -> Records:
        known = {each: self._without_asking(each) for each in seen}
        unknown = [each for each, choice in known.items() if choice is None]
        known |= zip(unknown, self._ask_now(unknown), strict=True)
        return np.array([known[each] for each in seen], CHOICE)

    def _known(self, observation: Observation) -> list[tuple[int, Choice]] | None:
        """A clock that waits gives the same run whenever an answer comes, so then it comes at once."""
        answers = self._recorded[observation].answers if observation in self._recorded else []
        if observation not in self._met:  # an earlier fork's changes are made afresh, from their own ticks
            answers = [each for each in answers if each[1].source != Source.FORK]
        elif self._deciders.scenario.clock.mode == "realtime":
            return answers
        if answers:
            return self._from_now(answers)
        choice = self._without_asking(observation)
        return [(self._engine.tick, choice)] if choice else None

    def _without_asking(self, observation: Observation) -> Choice | None:
        """The changed answer, or a model's recorded answer to a situation that reads alike."""
        for change, is_for in reversed(self.changes):
            if change.tick <= self._engine.tick and is_for(observation):
                return change.choice
        is_models = observation.group in self._deciders.model_names
        return self._by_question.get(self._question(observation)) if is_models else None

    @cached_property
    def _by_question(self) -> dict[tuple[str, str], Choice]:
        """With the cache off, only the transcript has them."""
        is_drawn, models = self._deciders.scenario.llm.temperature, self._deciders.model_names
        return {
            key: Choice(ACTIONS.index(line["action"]), Source.DRIVER)
            for key, line in self.transcript.items()
            if line["valid"] and line["action"] and not is_drawn
        } | {
            self._question(observation): choice
            for observation, logged in self._recorded.items()
            for _, choice in logged.answers
            if observation.group in models and choice.source <= Source.CACHE
        }

    def _question(self, observation: Observation) -> tuple[str, str]:
        prompter = self._deciders.prompter
        return self._deciders.model_names[observation.group], prompter.question(prompter.describe(observation)).text

    def _fallbacks(self, observations: list[Observation]) -> list[Choice]:
        return self._deciders.fallback.answer(observations)

    def _changed(self, observation: Observation, answers: list[tuple[int, Choice]]) -> list[tuple[int, Choice]]:
        """A change alters what the answer is, and not when it comes. One that is already so stays its driver's."""
        for change, is_for in self.changes:
            if is_for(observation):
                before = [each for each in answers if each[0] < change.tick]
                after = [(change.tick, choice) for _, choice in before[-1:]] + answers[len(before) :]
                new = change.choice
                answers = before + [(tick, choice if choice.action == new.action else new) for tick, choice in after]
        return answers


class RecordedPicks(RouteFunction):
    """Stands in for a navigator that can't be run. It has no rating unless the original made the same choice."""

    def __init__(self, original: Engine) -> None:
        self._original, self.missing = original, 0

    def rate(self, engine: Engine, listed: Records, found: Records) -> Array:
        then, now = (
            self._original.trip_rows[self._original.pool.rows_of(listed["trip"])],
            engine.trip_rows[listed["row"]],
        )
        is_same = (then["number"] == listed["trip"]) & (then["consulted_tick"] == engine.tick)
        is_same &= (then["options"] == now["options"]).all(axis=1) & (then["chosen_by"] <= Source.CACHE)
        self.missing += int(np.count_nonzero(~is_same))
        places = np.arange(found.shape[1])
        return np.where(
            is_same[:, None] & (places < listed["count"][:, None]), places == then["chosen"][:, None], np.nan
        )
