"""Reading and setting a running city's traffic lights."""

from functools import cached_property

import numpy as np

from trafficsim.engine.commands import SetPhase
from trafficsim.engine.jit.codes import names
from trafficsim.engine.jit.kernel import Array
from trafficsim.engine.junctions.signal_control import SetBy
from trafficsim.errors import InputError
from trafficsim.policies.signals.layout import describe_phases, phase_links, phase_rows, timings_s
from trafficsim.policies.signals.numbers import columns_of, live_phase_numbers
from trafficsim.runtime.simulation.arguments import whole_number
from trafficsim.runtime.simulation.reads import Reads
from trafficsim.runtime.simulation.tables import Table


class Lights(Reads):
    def signals(self) -> Table:
        """The rows of `junctions()` that have lights, with what those show, as columns."""
        engine, phases = self._engine, self._engine.city.green_phases
        lit = np.flatnonzero(phases.counts)
        rows = {name: column[lit] for name, column in self.junctions().items() if name != "has_signal"}
        present, lights = rows["phase"], engine.traffic.junctions[lit]
        is_green = (lights["green"] == phases.greens[phases.firsts[lit] + present]) & (lights["yellow"] == 0)
        return rows | {
            "phases": phases.counts[lit],
            "changing": ~is_green,
            "green_s": (engine.tick - lights["phase_start_tick"].astype(np.int64)) * is_green,
            "set_by": np.array(names(SetBy))[engine.traffic.signal_controls["set_by"][lit]],
            "failed": lights["failures"] > 0,
        }

    def phases(self, junction: str) -> Table:
        """A row for each green that a junction can show, with what it lets go and the traffic for it, as columns."""
        engine, city = self._engine, self._engine.city
        junctions = np.array([self._lit_junction(junction, "phases: junction")])
        numbers = live_phase_numbers(engine, junctions)
        rows, roads, lanes = (
            phase_rows(city, junctions)[0],
            self._names.roads,
            city.network.lanes[["road", "lanes_right"]],
        )
        ways = np.empty(len(rows), object)
        for phase, links in enumerate(phase_links(city, junctions[0])):
            ways[phase] = [
                (roads[lanes[each.lane][0]], int(lanes[each.lane][1]), roads[each.to_road]) for each in links
            ]
        return {
            "phase": np.arange(len(rows)),
            "description": np.array(describe_phases(city, junctions[0]), object),
            "ways": ways,
            **columns_of(numbers[rows]),
            "rating": engine.phase_ratings[rows] if len(engine.phase_ratings) else np.full(len(rows), np.nan),
        }

    def set_phase(
        self, junction: str, phase: int | None, *, yellow_s: int | None = None, min_green_s: int | None = None
    ) -> None:
        """Have a junction go to one of its `phases` and hold it. With None, its plan or controller takes over again.

        It first finishes its minimum green and shows yellow. Those times are the scenario's, unless given.
        """
        index = self._lit_junction(junction, "set_phase: junction")
        usual_s, given_s = self._timings_s[:, index].tolist(), {"yellow_s": yellow_s, "min_green_s": min_green_s}
        times_s = [
            usual if given is None else whole_number(given, f"set_phase: {name}")
            for usual, (name, given) in zip(usual_s, given_s.items(), strict=True)
        ]
        self._give(SetPhase(index, None if phase is None else whole_number(phase, "set_phase: phase"), *times_s))

    @cached_property
    def _timings_s(self) -> Array:
        return timings_s(self._run.scenario, self._engine.city)

    def _lit_junction(self, name: str, where: str) -> int:
        index, firsts = self._names.junction(name, where), self._engine.city.green_phases.firsts
        if firsts[index] == firsts[index + 1]:
            raise InputError(f"{where}: {name} has no lights that change. signals() lists the junctions that have.")
        return index
