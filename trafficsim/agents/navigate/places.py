"""Indexes the places that an instruction may name, and finds their names in a sentence."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from trafficsim.agents.navigate.roads import RoadMap
from trafficsim.errors import suggestion
from trafficsim.scenarios.city.places import PlaceNames
from trafficsim.scenarios.city.street_names import WORD, Key, StreetNames, key_of
from trafficsim.scenarios.schema.scenario import Scenario

_GRID_NAME = re.compile(r"x\d+y\d+")
_JOINING_WORDS = {"from", "to", "via", "and", "through", "avoid", "avoiding"}
SKILL_NAME_WORDS = range(2, 8)


class UnclearInstruction(Exception):
    """Raised with a question for whoever gave the instruction."""


class Place(NamedTuple):
    name: str
    kind: Literal["junction", "zone", "landmark", "street", "skill"]
    junctions: frozenset[int]
    roads: frozenset[int] = frozenset()  # a street's. To cross a street is not to use it
    path: tuple[int, ...] = ()  # a skill's roads, in order

    def lies_on(self, route: Sequence[int]) -> bool:
        """Whether a route has the whole of this skill."""
        return any(tuple(route[first : first + len(self.path)]) == self.path for first in range(len(route)))


class SkillPlace(NamedTuple):
    number: int
    score: float
    place: Place


class Mention(NamedTuple):
    text: str
    places: tuple[Place, ...]  # several if the name is ambiguous; none for a junction beyond the grid
    start: int  # in the sentence, with any "the" before it
    end: int


class Directory:
    def __init__(self, scenario: Scenario, road_map: RoadMap, skills: Sequence[SkillPlace] = ()) -> None:
        self._map, self._city, self.skills = road_map, road_map.city, skills
        place_names = PlaceNames.of(self._city, scenario.zones)
        self.named = [*_areas(scenario, place_names), *self._streets(scenario, place_names)]  # all but the junctions
        self._index: dict[Key, list[Place]] = defaultdict(list)
        for place in self.named:
            self._add(key_of(place.name), place)
        aliases = self._city.map_details.aliases if self._city.map_details else {}
        for name, junction in [*((name, at) for at, name in enumerate(self._city.junction_names)), *aliases.items()]:
            self._add(key_of(name), self.junction(junction))
        full_names = set(self._index)
        for place in self.named:  # "the station" may mean North Station, but "East Station" doesn't
            if place.kind == "landmark" and (short := key_of(place.name)[-1:]) not in full_names:
                self._add(("the", *short), place)
        own_names = set(self._index)  # a skill's never hides one of these
        for skill in skills:
            self.named.append(skill.place)
            for key in {key_of(skill.place.name), key_of(f"skill {skill.number}")} - own_names:
                if is_skill_name(key):
                    self._add(key, skill.place)
        self._most_words = max(map(len, self._index))

    def junction(self, junction: int) -> Place:
        return Place(self._city.junction_names[junction], "junction", frozenset([junction]))

    def mentions(self, sentence: str) -> list[Mention]:
        """Returns the names in a sentence, in order. Where names overlap, the longest wins."""
        found, words, first = [], list(WORD.finditer(sentence)), 0
        keys = [key_of(word[0]) for word in words]
        while first < len(words):
            for last in reversed(range(first, min(first + self._most_words + 1, len(words)))):
                key, start, end = sum(keys[first : last + 1], ()), words[first].start(), words[last].end()
                if key not in self._index and key[:1] == ("the",):
                    key = key[1:]
                if key in self._index or (not self._city.map_details and _GRID_NAME.fullmatch(" ".join(key))):
                    found.append(Mention(sentence[start:end], self._places_named(key, sentence[start:end]), start, end))
                    first = last
                    break
            first += 1
        return found

    def clarifying_question(self, text: str, places: tuple[Place, ...] = ()) -> str:
        """Returns the question to ask about an unknown or ambiguous name."""
        if places:
            names = self._city.junction_names
            choices = " or ".join(f"{place.name} (at {names[min(place.junctions)]})" for place in places)
            return f"Which do you mean by {text!r}: {choices}?"
        nearest = suggestion(re.sub(r"(?i)\Athe ", "", text), (place.name for place in self.named))
        return f"The map has no place called {text!r}.{nearest or ' Which place do you mean?'}"

    def only_place(self, mention: Mention) -> Place:
        if len(mention.places) != 1:
            raise UnclearInstruction(self.clarifying_question(mention.text, mention.places))
        return mention.places[0]

    def _places_named(self, key: Key, text: str) -> tuple[Place, ...]:
        """Returns the places with this key, preferring an exact match, since a map's ids may differ only in case."""
        places = self._index.get(key, [])
        return tuple([place for place in places if place.kind == "junction" and place.name == text] or places)

    def _add(self, key: Key, place: Place) -> None:
        if key and all((other.junctions, other.roads) != (place.junctions, place.roads) for other in self._index[key]):
            self._index[key].append(place)

    def _streets(self, scenario: Scenario, place_names: PlaceNames) -> Iterator[Place]:
        for street in StreetNames.of(scenario, self._city, place_names).streets.values():
            if own := [road for road in street.roads.tolist() if self._map.is_drivable[road]]:
                junctions = frozenset(ends[road] for road in own for ends in (self._map.starts, self._map.ends))
                yield Place(street.name, "street", junctions, frozenset(own))


def is_skill_name(key: Key) -> bool:
    """Whether a sentence can name a skill so. One word, or "A to B", would be found where no skill is meant."""
    return len(key) in SKILL_NAME_WORDS and _JOINING_WORDS.isdisjoint(key)


def _areas(scenario: Scenario, place_names: PlaceNames) -> Iterator[Place]:
    for number, landmark in enumerate(scenario.landmarks, start=1):
        junctions = place_names.zone(landmark.at, f"landmarks[{number}].at")
        yield Place(landmark.name, "landmark", frozenset(junctions.tolist()))
    for zone in scenario.zones:
        yield Place(zone.name, "zone", frozenset(place_names.zone(zone.name, "zones").tolist()))
