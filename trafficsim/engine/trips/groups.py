"""Groups of trips. Each has its own driver, its own entries in the table, and its own totals."""

import numpy as np

from trafficsim.engine.jit.kernel import Record, kernel
from trafficsim.engine.perception.situation import MEMORY_BITS
from trafficsim.engine.state import Rules, Traffic


@kernel
def group_of(car: Record) -> int:
    return int(car.memory >> MEMORY_BITS)


@kernel
def totals_for(traffic: Traffic, car: Record) -> Record:
    return traffic.totals[np.uint32(group_of(car))]


@kernel
def is_answered_per_vehicle(car: Record, rules: Rules) -> bool:
    return bool(rules.per_vehicle >> group_of(car) & 1)
