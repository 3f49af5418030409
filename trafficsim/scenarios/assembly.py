"""Everything that the engine needs, from a scenario."""

from dataclasses import dataclass
from functools import cache

from trafficsim.engine.engine import Engine, Trips
from trafficsim.engine.facts import MANOEUVRE_BITS
from trafficsim.engine.kernel import Records
from trafficsim.engine.network import City
from trafficsim.engine.state import Physics, Rules
from trafficsim.engine.table import grown, new_table
from trafficsim.scenarios.demand import build_trips
from trafficsim.scenarios.grid import build_grid
from trafficsim.scenarios.places import place_obstacles
from trafficsim.scenarios.schema import Demand, Grid, Scenario


@dataclass(frozen=True)
class Assembly:
    """Making one finds every error in a scenario, and needs no compiled code."""

    scenario: Scenario
    city: City
    obstacles: Records
    trips: Trips

    @classmethod
    def of(cls, scenario: Scenario) -> "Assembly":
        city = build_grid(scenario)
        obstacles = place_obstacles(scenario, city)
        return cls(scenario, city, obstacles, build_trips(scenario, city, obstacles))

    def engine(self, *, memory: bool = True, view: bool = False, per_vehicle: bool = False) -> Engine:
        """Without `memory` vehicles remember nothing, which spares situations that no driver would tell apart."""
        scenario, safety = self.scenario, self.scenario.safety
        # Whole numbers must become floats too, or the kernels would be compiled again for them.
        vehicle = {name: float(value) for name, value in scenario.vehicle}
        physics = Physics(**vehicle, emergency_brake_mps2=2 * vehicle["brake_mps2"])
        rules = Rules(
            seed=scenario.seed,
            memory_mask=(1 << MANOEUVRE_BITS * scenario.driver.memory) - 1 if memory else 0,
            with_view=view,
            per_vehicle=per_vehicle,
            **dict(safety),
        )
        return Engine(self.city, self.trips, self.obstacles, physics, rules, scenario.duration_s)


@cache
def compile_engine() -> None:
    """Compile every kernel, or load it from the cache, so that no run's timing includes that."""
    Assembly.of(Scenario(grid=Grid(size=[1, 2]), demand=Demand(initial_vehicles=1))).engine()
    grown(new_table(2))
