"""Everything that the engine needs, from a scenario."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from trafficsim._spool import RowSpool
from trafficsim.engine.codes import WhileLate
from trafficsim.engine.engine import Engine
from trafficsim.engine.facts import MANOEUVRE_BITS, QUOTE_BITS
from trafficsim.engine.kernel import Records
from trafficsim.engine.network import City
from trafficsim.engine.state import Physics, Rules
from trafficsim.engine.table import grown, new_table
from trafficsim.engine.trips import Trips
from trafficsim.scenarios.demand import build_trips
from trafficsim.scenarios.grid import build_grid
from trafficsim.scenarios.places import place_obstacles
from trafficsim.scenarios.schema import Demand, Grid, Scenario


@dataclass(frozen=True)
class EngineOptions:
    """What depends on the kind of driver."""

    memory: bool = True  # without it there are fewer situations, for drivers that wouldn't tell them apart
    quotes: bool = False
    view: bool = False
    per_vehicle: bool = False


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

    def engine(self, options: EngineOptions | None = None, *, threads: int = 1, spool: Path | None = None) -> Engine:
        """Finished trips and past ticks go to nameless files in the folder `spool`, or the system's."""
        options = options or EngineOptions()
        scenario, driver, clock = self.scenario, self.scenario.driver, self.scenario.clock
        # Whole numbers must become floats too, or the kernels would be compiled again for them.
        vehicle = {name: float(value) for name, value in scenario.vehicle}
        physics = Physics(**vehicle, emergency_brake_mps2=2 * vehicle["brake_mps2"])
        rules = Rules(
            seed=scenario.seed,
            memory_mask=(1 << MANOEUVRE_BITS * driver.memory) - 1 if options.memory else 0,
            quote_mask=(1 << QUOTE_BITS * driver.memory) - 1 if options.quotes else 0,
            with_view=options.view,
            per_vehicle=options.per_vehicle,
            timed=clock.mode != "lockstep" or driver.decision_interval > 1,
            delay_ticks=clock.wait_ticks,
            decision_interval=driver.decision_interval,
            while_late=WhileLate[clock.while_late.upper()].value,
            **dict(scenario.safety),
        )
        return Engine(
            self.city,
            self.trips,
            self.obstacles,
            physics,
            rules,
            ticks=scenario.duration_s,
            threads=threads,
            new_shelf=lambda dtype: RowSpool(dtype, spool),
        )


@cache
def compile_engine() -> None:
    """Compile every kernel, or load it from the cache, so that no run's timing includes that."""
    Assembly.of(Scenario(grid=Grid(size=[1, 2]), demand=Demand(initial_vehicles=1))).engine()
    grown(new_table(2))
