"""A learned navigator's skills as places, and the retrieval of those that fit a trip."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from trafficsim.agents.navigate.constraints import Constraints, TripState, best_route
from trafficsim.agents.navigate.places import Place, SkillPlace
from trafficsim.agents.navigate.roads import RoadMap
from trafficsim.scenarios.schema.scenario import Scenario

MOST_TRIED = 12  # each takes a search


def skills_of(scenario: Scenario, road_map: RoadMap) -> list[SkillPlace]:
    """Those that the scenario's navigator has for its city, the best first."""
    if not (scenario.navigator.is_learned and scenario.navigator.skills):
        return []
    from trafficsim.policies.routes.learned.weights import NavigatorWeights

    found = []
    for skill in NavigatorWeights.load(scenario.navigator.name).skills_in(road_map.city.network):
        junctions = frozenset(ends[road] for road in skill.roads for ends in (road_map.starts, road_map.ends))
        place = Place(" ".join(skill.title.split()), "skill", junctions, frozenset(skill.roads), tuple(skill.roads))
        found.append(SkillPlace(skill.number, skill.score, place))
    return found


def fitting_skills(
    road_map: RoadMap, skills: Sequence[SkillPlace], wanted: Constraints, now: TripState
) -> list[SkillPlace]:
    """Those that are open, not avoided, and so well on the way that the search would take each if it had no other."""

    def centre_m(place: Place) -> complex:
        return complex(np.mean(road_map.places_m[sorted(place.junctions)]))

    waypoints_m = [*map(centre_m, (wanted.start, *wanted.via, wanted.goal))]

    def detour_m(skill: SkillPlace) -> float:
        """As the crow flies."""
        start_m, end_m = road_map.places_m[[road_map.starts[skill.place.path[0]], road_map.ends[skill.place.path[-1]]]]
        legs_m = ((abs(start_m - one), abs(other - end_m), abs(other - one)) for one, other in pairwise(waypoints_m))
        return float(abs(end_m - start_m) + min(before + after - direct for before, after, direct in legs_m))

    def is_usable(skill: SkillPlace) -> bool:
        is_barred = any(road in now.closed or wanted.avoids(road_map, road) for road in skill.place.path)
        return not is_barred and all(other in road_map.onward[one] for one, other in pairwise(skill.place.path))

    nearest = sorted(filter(is_usable, skills), key=detour_m)[:MOST_TRIED]
    return [
        each for each in skills if each in nearest and each.place.lies_on(best_route(road_map, wanted, now, [each]))
    ]
