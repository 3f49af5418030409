"""Counting what the navigator did: its detours, the time that they promised to save, and herding."""

import math
from collections import Counter
from typing import Any

import numpy as np

from trafficsim.engine.jit.codes import NOTHING, Occasion, RoutePlan, Source, names
from trafficsim.engine.jit.kernel import Array, Records
from trafficsim.engine.network.graph import City
from trafficsim.policies.decisions.policy import ledger_shares

LEAST_HERD = 10  # a jam that fewer avoid says nothing of herding
LEDGER = ("navigator", "cache", "late", "invalid")


class RouteTally:
    def __init__(self) -> None:
        self.occasions, self.sources = np.zeros(len(Occasion), np.int64), np.zeros(len(Source), np.int64)
        self.plans = np.zeros((2, len(RoutePlan)), np.int64)  # at departure, and on the way
        self.quickest = 0  # choices of a candidate within a second of the quickest
        self.saved_ms = 0  # by the live times, when each route was taken
        self.avoiders = Counter[int]()  # for each jam, the vehicles that changed route over it
        self.onto = Counter[tuple[int, int]]()  # and those of them that took each new road

    def count_occasions(self, listed: Records) -> None:
        self.occasions += np.bincount(listed["occasion"], minlength=len(Occasion))

    def count_choices(self, listed: Records, found: Records, picks: Array, sources: Array) -> None:
        chosen, is_there = (
            found.take(np.arange(len(found)) * found.shape[1] + picks),
            np.arange(found.shape[1]) < listed["count"][:, None],
        )
        np.add.at(self.plans, ((listed["occasion"] != Occasion.DEPARTURE).astype(int), chosen["plan"]), 1)
        self.sources += np.bincount(sources, minlength=len(Source))
        least_s = np.where(is_there, found["time_s"], np.inf).min(axis=1)
        self.quickest += int(np.count_nonzero(chosen["time_s"] < least_s + 1))
        self.saved_ms += int((1000 * (found["time_s"][:, 0] - chosen["time_s"])).astype(np.int64).sum())
        if (avoids := (listed["jam"] != NOTHING) & (chosen["plan"] != RoutePlan.KEEP)).any():
            jams, roads = listed["jam"][avoids], chosen["new_roads"][avoids]
            self.avoiders.update(jams.tolist())
            jams = np.broadcast_to(jams[:, None], roads.shape)
            self.onto.update(zip(jams[roads != NOTHING].tolist(), roads[roads != NOTHING].tolist(), strict=True))

    def report(self, city: City, questions: int) -> dict[str, Any]:
        choices, (at_departure, on_the_way) = int(self.sources.sum()), self.plans.tolist()
        return {
            "consultations": dict(zip(names(Occasion), self.occasions.tolist(), strict=True)),
            "choices": choices,
            "other_routes_at_departure": sum(at_departure) - at_departure[RoutePlan.KEEP],
            "detours": sum(on_the_way) - on_the_way[RoutePlan.KEEP],
            "repairs": on_the_way[RoutePlan.REPAIR],
            "quickest_share": self.quickest / choices if choices else None,
            "expected_saving_s": self.saved_ms / 1000,
            "herding": self._herding(city),
            "route_questions": questions,
            "route_ledger": ledger_shares(self.sources, LEDGER),
        }

    def _herding(self, city: City) -> dict[str, Any] | None:
        """Of those that changed route over a jam, the share on the commonest new road; and the largest such herd."""
        herds = dict[int, tuple[int, int]]()
        for (jam, road), vehicles in self.onto.items():
            if self.avoiders[jam] >= LEAST_HERD:
                herds[jam] = max(herds.get(jam, (0, 0)), (vehicles, road))
        if not herds:
            return None
        jam = max(herds, key=lambda jam: (herds[jam], jam))
        return {
            "share": sum(vehicles for vehicles, _ in herds.values()) / sum(self.avoiders[jam] for jam in herds),
            "jam": city.road_name(jam),
            "onto": city.road_name(herds[jam][1]),
            "vehicles": herds[jam][0],
        }


def navigation_warnings(summary: dict[str, Any]) -> list[str]:
    warnings, report = [], summary["navigation"]
    if report and report["choices"] and (own := own_share(report["route_ledger"])) < 0.5:
        warnings.append(
            f"The navigator made only {math.floor(100 * own)}% of the choices of route. In the rest it had no usable "
            "answer in time, and the vehicle kept its route."
        )
    for number, trip in enumerate(summary["instructed_trips"], start=1):
        if trip["plan"] != "found":
            warnings.append(f"Instructed trip {number}: {trip['message']}")
        elif trip["constraints_held"] is False:
            warnings.append(f"Instructed trip {number} arrived, but not as instructed: it was forced off its route.")
    return warnings


def own_share(route_ledger: dict[str, float]) -> float:
    return min(route_ledger["navigator"] + route_ledger["cache"], 1)
