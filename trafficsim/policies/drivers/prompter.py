"""Turns situations into questions, by a wording and the scenario's settings."""

from collections.abc import Sequence
from functools import cache

from trafficsim.engine.jit.codes import ACTIONS, Action, RoadUser
from trafficsim.engine.perception.situation import BIT, FACTS, MASK, MOST_MANOEUVRES, QUOTE_BITS, unpack_memory
from trafficsim.engine.perception.view import unpack_view
from trafficsim.errors import InputError
from trafficsim.policies.decisions.policy import Observation
from trafficsim.policies.wording.schema import Example, load_wording
from trafficsim.scenarios.city.loading import has_bus_lanes, has_file_stops, has_four_way_stops
from trafficsim.scenarios.groups import TABLES, groups_of
from trafficsim.scenarios.schema.scenario import Scenario
from trafficsim.scheduler.messages import Question, Reply
from trafficsim.scheduler.replies import Reading, structured

LONGEST_QUOTE = 200  # characters, so that a prompt can't grow with the run
ACTION_TOKENS = 16  # allowed for the action and its label, when the model writes its whole reply


class Prompter:
    """A question is a pure function of the situation, so situations that read the same share one."""

    def __init__(self, scenario: Scenario, quotes: Sequence[str] = ()) -> None:
        """`quotes` are those of a finished run."""
        self.settings = settings = scenario.llm
        self.wording = wording = load_wording(settings.wording)
        self._manoeuvres, layout = scenario.driver.memory, wording.layout
        topics = _topics(scenario)
        examples = [example for example in wording.examples if topics.issuperset(example.topics)]
        if (settings.examples or 0) > len(examples):
            raise InputError(f"llm.examples is {settings.examples}, but {settings.wording} has {len(examples)}.")
        parts = [line.strip() for topic, line in wording.more_role.items() if topic in topics]
        parts += map(self._example, examples[: settings.examples])
        self._personas = [
            group.persona and layout.persona.replace("{persona}", group.persona) for group in groups_of(scenario)
        ]
        self.prefix, self.persona_prefix = (
            "".join(part + layout.between_examples for part in (role.strip(), *parts) if part)
            for role in (wording.role, wording.role_with_personas or wording.role)
        )
        if not (scenario.corrections.role_with_personas and any(self._personas)):
            self.persona_prefix = self.prefix

        # A tokeniser joins a space to the word after it, so a question never ends in one.
        self._action_cue, self._reason_cue = layout.action.rstrip(" "), layout.reason.rstrip(" ")
        space = layout.action.removeprefix(self._action_cue)
        words = {Action[action.upper()]: wording.actions[action] for action in ACTIONS if action in wording.actions}
        self._continuations = {action.value: space + each[0] for action, each in words.items()}
        self.offered = [action for action in words if action != Action.FLASH or "flashing" in topics]
        self.options = tuple(self._continuations[action] for action in self.offered)
        self._reader = wording.reader()
        self._facts_text = cache(lambda facts: self._sentences(FACTS.unpack(facts)))
        self._memory_text = cache(
            lambda memory, quotes: self._recollection(unpack_memory(memory), self._quoted(quotes))
        )
        self._example_memories: dict[str, set[str]] = {}  # by the words for their facts
        for example in examples[: settings.examples]:
            shown = example.situation(self._manoeuvres)
            self._example_memories.setdefault(self._sentences(vars(shown)), set()).add(self._recollection(shown.memory))
        self._quotes, self._quote_numbers = ["", *quotes], {"": 0}

    def describe(self, observation: Observation) -> str:
        """The situation in words: all of a question but the prefix and the cue."""
        facts, memory, view, quotes, group, _ = observation
        is_on_foot = facts & MASK.road_user == RoadUser.PEDESTRIAN * BIT.road_user
        picture = self._picture(view) if self.settings.view and not is_on_foot else ""
        opening = picture + self.wording.layout.situation + self._personas[group]
        return opening + self._memory_text(memory, quotes) + self._facts_text(facts)

    def in_words(self, observation: Observation) -> str:
        """Only the sentences for its memory and its facts."""
        return (self._memory_text(observation.memory, 0) + self._facts_text(observation.facts)).strip()

    def is_like_example(self, observation: Observation, *, with_memory: bool) -> bool:
        """Whether one of the examples shown reads the same."""
        facts, memory = self._facts_text(observation.facts), self._memory_text(observation.memory, 0)
        return memory in self._example_memories.get(facts, ()) if with_memory else facts in self._example_memories

    @property
    def quotes(self) -> list[str]:
        """The quoted reasons, in the order of their numbers, which start from 1."""
        return self._quotes[1:]

    def quote_number(self, reason: str) -> int:
        """Returns the number that a vehicle remembers in place of a reason's words, or 0 for none."""
        words = " ".join(reason.split())[:LONGEST_QUOTE]
        if words not in self._quote_numbers and len(self._quotes) < 1 << QUOTE_BITS:
            self._quote_numbers[words] = len(self._quotes)
            self._quotes.append(words)
        return self._quote_numbers.get(words, 0)

    def question(self, description: str) -> Question:
        settings = self.settings
        start = self._reason_cue if settings.reason_first else self._action_cue
        has_persona = any(self.wording.layout.situation + each in description for each in self._personas if each)
        prefix = self.persona_prefix if has_persona else self.prefix
        if self.wording.layout.chat:
            question = Question(prefix, description, reply_start=start.lstrip())
        else:
            question = Question(prefix, description + start)
        if settings.free_text:
            return question._replace(write_tokens=settings.reason_tokens + ACTION_TOKENS)
        if settings.reason_first:
            return question._replace(
                options=self.options, write_tokens=settings.reason_tokens, option_cue=self._action_cue
            )
        if self.wording.layout.chat and self.wording.layout.reply_start:
            question = question._replace(reply_start=self.wording.layout.reply_start)
        return question._replace(options=self.options)

    def read(self, question: Question, reply: Reply) -> Reading:
        if chosen := structured(question, reply):
            return Reading(self.offered[chosen.option], chosen.reason)
        if reply.probabilities is None:
            return self._reader.read(reply.text, reason_first=self.settings.reason_first)
        option = reply.probabilities.index(max(reply.probabilities))
        written = reply.text.removesuffix(question.option_cue + question.options[option])
        return Reading(self.offered[option], written.strip() or None)

    def reason_question(self, question: Question, action: int) -> Question:
        """Asks for the reason of an action that is already chosen, so that writing it can't change that."""
        more = self._continuations[action] + self.wording.layout.after_action + self._reason_cue
        asked = Question(
            question.prefix, question.text, (), self.settings.reason_tokens, reply_start=question.reply_start
        )
        if asked.reply_start is None:
            return asked._replace(text=asked.text + more)
        return asked._replace(reply_start=asked.reply_start + more)

    def _example(self, example: Example) -> str:
        layout, situation = self.wording.layout, example.situation(self._manoeuvres)
        action = layout.action + self.wording.actions[example.action][0] + layout.after_action
        reason = layout.reason + example.reason
        reply = reason + action if self.settings.reason_first else action + reason
        return layout.situation + self._recollection(situation.memory) + self._sentences(vars(situation)) + reply

    def _sentences(self, facts: dict[str, object]) -> str:
        return self.wording.layout.between_sentences.join(self.wording.say(facts))

    def _recollection(self, manoeuvres: Sequence[tuple[str, str]], reasons: Sequence[str] = ()) -> str:
        memory, sentences = self.wording.memory, []
        for age, (action, cause) in enumerate(manoeuvres):
            form = memory.earlier if age else memory.latest
            # A wording may be older than an action or a cause.
            done, because = memory.actions.get(action, action), memory.causes.get(cause, memory.causes["none"])
            sentences.append(form.replace("{action}", done).replace("{cause}", because))
            if reasons and reasons[age]:
                sentences.append(memory.quote.replace("{reason}", reasons[age]))
        return "".join(sentence + self.wording.layout.between_sentences for sentence in sentences if sentence)

    def _quoted(self, quotes: int) -> list[str]:
        return [self._quotes[(quotes >> QUOTE_BITS * age) % (1 << QUOTE_BITS)] for age in range(MOST_MANOEUVRES)]

    def _picture(self, view: int) -> str:
        cells = self.wording.view.cells
        rows = [" ".join(cells[cell.name.lower()] for cell in row) for row in unpack_view(view)]
        return "\n".join([self.wording.view.legend, *rows, ""])


def _topics(scenario: Scenario) -> set[str]:
    """What the model must be told of. A plain city's prompt has none, so its answers stay in the store."""
    has = {
        "buses": has_file_stops(scenario),  # whoever makes them, the example of a stop is a bus's
        "bus_lanes": has_bus_lanes(scenario),
        "four_way_stops": has_four_way_stops(scenario),
        "flashing": has_four_way_stops(scenario) if scenario.llm.flashing is None else scenario.llm.flashing,
    }
    kinds = {TABLES[group.road_user] for group in groups_of(scenario) if group.road_user in TABLES}
    return kinds | {topic for topic, is_so in has.items() if is_so}
