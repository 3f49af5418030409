"""The loop: the model picks a tool, the tool runs, and its result goes into the next question."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from trafficsim.agents.navigate.caller import Caller, UnknownTool
from trafficsim.agents.navigate.constraints import Constraints, TripState, best_route
from trafficsim.agents.navigate.instruction import Instruction, instruction_of, tidied
from trafficsim.agents.navigate.outcome import Outcome, Status, Step
from trafficsim.agents.navigate.places import Directory, UnclearInstruction
from trafficsim.agents.navigate.roads import RoadMap
from trafficsim.agents.navigate.skills import skills_of
from trafficsim.agents.navigate.tools import InvalidCall, Tools, counted
from trafficsim.engine.network.graph import City
from trafficsim.scenarios.schema.scenario import Scenario
from trafficsim.scheduler.client import ModelClient
from trafficsim.scheduler.faults import Rejected, Unreachable, one_line

MOST_STEPS = 8
PATIENCE_S = 30.0  # with a model that can't be reached
CAVEAT = "so the instruction may not have been honoured"


class RoutePlanner:
    """Plans routes from sentences in one city, with any skills that the scenario's navigator has there."""

    def __init__(
        self,
        scenario: Scenario,
        city: City,
        client: ModelClient,
        *,
        most_steps: int = MOST_STEPS,
        patience_s: float = PATIENCE_S,
        on_step: Callable[[Step], None] = lambda step: None,
    ) -> None:
        self.road_map = RoadMap(city)
        self.directory = Directory(scenario, self.road_map, skills_of(scenario, self.road_map))
        self.waits = True  # if not, planning raises `AnswerPending` until every answer has come
        self._client, self._most_steps, self._patience_s, self._on_step = client, most_steps, patience_s, on_step

    def plan(
        self,
        sentence: str,
        closed_roads: Iterable[int] = (),
        *,
        origin: int | None = None,
        destination: int | None = None,
    ) -> Outcome:
        """`origin` and `destination` are junctions that stand where the sentence names none."""
        sentence = tidied(sentence)
        tools = Tools(self.road_map, self.directory, TripState(frozenset(map(int, closed_roads))))
        return self._loop(sentence, instruction_of(sentence, self.directory, origin, destination), tools)

    def replan(
        self, outcome: Outcome, on_road: int, passed_roads: Sequence[int], closed_roads: Iterable[int]
    ) -> Outcome:
        """Onward from `on_road`, under the same constraints. `passed_roads` are all those before it, from the start."""
        if outcome.constraints is None:
            return outcome
        now = TripState(frozenset(map(int, closed_roads)), (*map(int, passed_roads), int(on_road)))
        if outcome.by_fallback:
            return self._fall_back(outcome.sentence, outcome.constraints, now, [], "The first plan wasn't the model's")
        tools = Tools(self.road_map, self.directory, now, outcome.constraints)
        return self._loop(outcome.sentence, instruction_of(outcome.sentence, self.directory, None, None), tools)

    def _loop(self, sentence: str, instruction: Instruction, tools: Tools) -> Outcome:
        steps: list[Step] = []
        try:
            while len(steps) < self._most_steps:
                steps.append(self._step(instruction, tools, steps[-1] if steps else None))
                self._on_step(steps[-1])
                if tools.is_finished and tools.constraints:
                    outcome = self._outcome(sentence, tools.constraints, tools.roads, tools.now, steps)
                    return replace(outcome, skills=tools.skills_taken())
            why = f"The model didn't finish in {counted(len(steps), 'step')}"
        except UnclearInstruction as question:
            return Outcome(sentence, "question", str(question), None, tuple(steps))
        except (Rejected, Unreachable) as fault:
            why = f"The model gave no answer ({one_line(str(fault)).rstrip('.')})"
        try:
            understood = tools.constraints or Constraints(*instruction.plain_ends(self.directory))
        except UnclearInstruction as question:
            return Outcome(sentence, "question", f"{why}. {question}", None, tuple(steps), by_fallback=True)
        return self._fall_back(sentence, understood, tools.now, steps, why)

    def _step(self, instruction: Instruction, tools: Tools, last: Step | None) -> Step:
        caller = Caller(instruction, self.directory, self._client, last, wait=self.waits, patience_s=self._patience_s)
        tool = ""
        try:
            tool = caller.tool(tools.stage)
            if tool in ("search", "skills"):
                # On the way, what was understood at the start still holds.
                wanted = tools.constraints if tools.now.driven and tools.constraints else caller.constraints()
                return Step(tool, str(wanted), (tools.search if tool == "search" else tools.skills)(wanted))
            if tool == "neighbours":
                place = caller.place()
                return Step(tool, place.name, tools.neighbours(place))
            without_arguments = {"summary": tools.summary, "validate": tools.validate, "finish": tools.finish}
            return Step(tool, "", without_arguments[tool]())
        except InvalidCall as error:
            return Step(error.name if isinstance(error, UnknownTool) else tool, "", str(error), is_valid=False)

    def _fall_back(
        self, sentence: str, understood: Constraints, now: TripState, steps: list[Step], why: str
    ) -> Outcome:
        plain = Constraints(understood.start, understood.goal)
        outcome = self._outcome(sentence, plain, best_route(self.road_map, plain, now), now, steps)
        status: Status = "fallback" if outcome.roads else "unreachable"
        message = f"{why}. Plain search took over, {CAVEAT}. {outcome.message}"
        return replace(outcome, status=status, message=message, by_fallback=True)

    def _outcome(
        self, sentence: str, wanted: Constraints, roads: tuple[int, ...], now: TripState, steps: list[Step]
    ) -> Outcome:
        if not roads:
            return Outcome(sentence, "unreachable", self._why_not(wanted, now), wanted, tuple(steps))
        measures = self.road_map.measure(roads)
        message = f"{'Onward to' if now.driven else 'To'} {wanted.goal.name}: {measures}."
        names = tuple(self.road_map.junction_names(roads))
        return Outcome(sentence, "found", message, wanted, tuple(steps), roads, names, measures)

    def _why_not(self, wanted: Constraints, now: TripState) -> str:
        plain = Constraints(wanted.start, wanted.goal)
        start = self.road_map.city.road_name(now.driven[-1]) if now.driven else wanted.start.name
        if best_route(self.road_map, plain, now):
            cause = " as instructed, though it can by another way"
        else:
            is_cut_off = best_route(self.road_map, plain, now._replace(closed=frozenset()))
            cause = " while those roads are closed" if is_cut_off else ""
        return f"{wanted.goal.name} can't be reached from {start}{cause}."
