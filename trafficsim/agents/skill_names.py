"""A model names and describes skills from their facts. Words that the facts don't bear out are asked for again."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

from trafficsim._util.progress import Progress
from trafficsim.agents.navigate.places import is_skill_name
from trafficsim.agents.skill_facts import COMPASS, SkillDescriber, SkillFacts, way_of
from trafficsim.engine.network.graph import City
from trafficsim.policies.routes.learned.skills import Skill
from trafficsim.scenarios.city.street_names import Key, key_of
from trafficsim.scenarios.schema.scenario import Scenario
from trafficsim.scheduler.client import ModelClient, Response, raise_outage
from trafficsim.scheduler.messages import Answer, Question

TRIES = 6  # the first is the model's likeliest words, and the others are samples
LONGEST_NAME, NAME_TOKENS = 48, 20
LEAST_DESCRIPTION_WORDS, LONGEST_DESCRIPTION, DESCRIPTION_TOKENS = 4, 300, 80
PATIENCE_S = 30.0  # with a model that can't be reached
LEGS_TOLD = 2  # a small model mixes up more
HEAVY_SENT = 10  # vehicles for each lane

# The examples are model-written. After a change, run benchmarks/skills.py.
NAMES = [
    ("east on Mill Lane. Ends in the docks zone", "Eastbound Docks Approach"),
    ("north on Column 21", "Column 21 North Run"),
    ("southwest on Boulevard de la Tour Vauban", "Vauban Southwest Link"),
    ("west on Row 23. Passes the airport zone", "Row 23 Westbound Dash"),
    ("south on an unnamed road", "Steady South Glide"),
    ("northeast on Mill Lane. Leaves Castle Museum", "Mill Lane Northeast Exit"),
    ("south on Column 19. Stays in the docks zone", "Column 19 Southbound Way"),
    ("northwest on an unnamed road", "Easy Northwest Sweep"),
]
DESCRIPTIONS = [
    (
        "east on Mill Lane. 800 m. Ends in the docks zone. Usually works, with delays up to 15 s, in light traffic",
        "Runs east along Mill Lane into the docks zone, and usually works in light traffic",
    ),
    (
        "north on Column 21, then left and west on Row 17. 600 m. Leaves Castle Museum. "
        "Nearly always works, with delays up to 40 s, in heavy traffic",
        "Runs north on Column 21 from Castle Museum, turns left onto Row 17, and nearly always works in heavy traffic",
    ),
    (
        "southwest on Rue Verte, then south on Quai Vauban, then further. 350 m. "
        "Sometimes works, with delays up to 5 s, in light traffic",
        "Follows Rue Verte southwest into Quai Vauban and beyond, and sometimes works with delays up to 5 s",
    ),
    (
        "west on Row 23. 1000 m. Stays in the airport zone. Usually works, with delays up to 25 s, in heavy traffic",
        "Goes straight west on Row 23 for 1000 m in the airport zone, and usually works in heavy traffic",
    ),
    (
        "south on an unnamed road, then right and west on an unnamed road. 450 m. "
        "Nearly always works, with delays up to 10 s, in light traffic",
        "Heads south, turns right to go west, and nearly always works with delays up to 10 s",
    ),
]
NAME_PREFIX = "Stretches of road that drivers like, each with a short name.\n\n" + "".join(
    f"Facts: {facts}.\nName: {name}\n\n" for facts, name in NAMES
)
DESCRIPTION_PREFIX = "Stretches of road that drivers like, each described in one sentence.\n\n" + "".join(
    f"Facts: {facts}.\nDescription: {description}.\n\n" for facts, description in DESCRIPTIONS
)
# A reply may have one of these only if its facts have. The first are the examples' own places.
_CHECKED = key_of("mill castle museum docks verte quai vauban airport zone always usually sometimes light heavy leaves")
_DIRECTION = re.compile(rf"({'|'.join(COMPASS)}|left|right)(?:bound|wards?|ern|erly)?")


def named_skills(
    client: ModelClient, scenario: Scenario, city: City, skills: Sequence[Skill], progress: Progress
) -> list[Skill]:
    """The skills in their order. One that had no name gets a name and a description, unless either is unusable."""
    if all(skill.name for skill in skills):
        return [*skills]
    describer = SkillDescriber(scenario, city)
    facts = {at: describer.facts(skill) for at, skill in enumerate(skills) if not skill.name}
    places = {key_of(place.name) for place in describer.directory.named}
    taken = {key_of(skill.name) for skill in skills}

    def claims_name(name: str, own: str) -> bool:
        key = key_of(name)
        is_short = is_skill_name(key) and len(name) <= LONGEST_NAME
        if is_usable := is_short and key not in taken and key not in places and keeps_to(name, own, places):
            taken.add(key)
        return is_usable

    def is_description(text: str, own: str) -> bool:
        is_sentence = len(key_of(text)) >= LEAST_DESCRIPTION_WORDS and len(text) <= LONGEST_DESCRIPTION
        has_own_names = all(word in own for word in re.findall(r"(?<=[a-z,] )[A-Z]\w+", text))
        return is_sentence and has_own_names and keeps_to(text, own, places)

    told = {at: name_facts(own) for at, own in facts.items()}
    names = _written(client, told, name_question, claims_name, "Naming skills", progress)
    told = {at: description_facts(skills[at], facts[at]) for at in names}
    texts = _written(client, told, description_question, is_description, "Describing skills", progress)
    words = {at: {"name": names[at], "description": f"{text}.", "named_by": client.name} for at, text in texts.items()}
    return [skill.model_copy(update=words.get(at)) for at, skill in enumerate(skills)]


def name_facts(facts: SkillFacts) -> str:
    """Only its main leg, since a small model would give one street's name the direction of another."""
    main = max(facts.legs, key=lambda leg: (bool(leg.street), round(leg.length_m)))
    return _one_line([main.course, *_areas(facts)])


def description_facts(skill: Skill, facts: SkillFacts) -> str:
    """The score is in words, which stay true for longer as it is scored again."""
    often = "Nearly always" if skill.score >= 0.9 else "Usually" if skill.score >= 0.6 else "Sometimes"
    traffic = "heavy" if skill.most_sent >= HEAVY_SENT else "light"
    works = f"{often} works, with delays up to {skill.most_delay_s:.0f} s, in {traffic} traffic"
    way = way_of(facts.legs[:LEGS_TOLD]) + ", then further" * (len(facts.legs) > LEGS_TOLD)
    return _one_line([way, f"{max(round(facts.length_m, -1), 10):.0f} m", *_areas(facts), works])


def _areas(facts: SkillFacts) -> list[str]:
    start, end, passed = facts.start_area, facts.end_area, " and ".join(facts.passed[:2])
    areas = {"Stays in": end} if facts.is_in_one_area else {"Leaves": start, "Passes": passed, "Ends in": end}
    return [f"{verb} {area}" for verb, area in areas.items() if area]


def _one_line(sentences: list[str]) -> str:
    """A map's names may hold anything."""
    return " ".join(". ".join(sentences).split())


def name_question(facts: str) -> Question:
    return Question(NAME_PREFIX, f"Facts: {facts}.\nName:", write_tokens=NAME_TOKENS)


def description_question(facts: str) -> Question:
    return Question(DESCRIPTION_PREFIX, f"Facts: {facts}.\nDescription:", write_tokens=DESCRIPTION_TOKENS)


def keeps_to(text: str, facts: str, places: set[Key]) -> bool:
    """Whether each direction, number, row, column and known place in a text is among the facts."""
    return text.isprintable() and _claims(key_of(text), places) <= _claims(key_of(facts), places)


def _claims(words: Key, places: set[Key]) -> set[Key]:
    spans = {words[first:end] for end in range(len(words) + 1) for first in range(end)}
    found = {span for span in spans if span in places or re.fullmatch(r"(row|column) \d+", " ".join(span))}
    found |= {(word,) for word in words if word in _CHECKED or re.search(r"\d", word)}
    found |= {("leaves",)} if "from" in words else set()
    headings = (word for word, then in pairwise([*words, ""]) if then != "zone")  # a zone may be called "west"
    return found | {(direction[1], "way") for word in headings if (direction := _DIRECTION.fullmatch(word))}


def _written(
    client: ModelClient,
    facts: dict[int, str],
    question: Callable[[str], Question],
    accepts: Callable[[str, str], bool],
    stage: str,
    progress: Progress,
) -> dict[int, str]:
    """The first words that are accepted for each of the facts, if there are any."""
    found: dict[int, str] = {}
    for attempt in range(TRIES):
        if not (left := [at for at in facts if at not in found]):
            break
        progress(stage, len(found), len(facts))
        # Two skills may have the same facts, so each has samples of its own.
        asked = [_framed(question(facts[at]), client)._replace(draw=attempt and attempt + TRIES * at) for at in left]
        raise_outage(responses := client.write(asked, retry=False, patience_s=PATIENCE_S))
        for at, response in zip(left, responses, strict=True):
            if accepts(text := _whole_words(response), facts[at]):
                found[at] = text
    progress(stage, len(facts), len(facts))
    return found


def _framed(question: Question, client: ModelClient) -> Question:
    hint = "" if client.terms.chooses else "Reply with the rest of the last line alone, as in the examples.\n"
    return question._replace(text=hint + question.text)


def _whole_words(response: Response[str]) -> str:
    is_whole = isinstance(response.outcome, Answer) and not response.outcome.reply.cut_off
    return " ".join((response.value or "").strip(' "“”.').split()) if is_whole else ""
