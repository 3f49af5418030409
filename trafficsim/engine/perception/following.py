"""Car-following, and the facts that come from it."""

from trafficsim.engine.jit.codes import STANDING_MPS, Ahead
from trafficsim.engine.jit.kernel import indices, kernel
from trafficsim.engine.jit.random import Purpose, uniform
from trafficsim.engine.jit.worklist import has
from trafficsim.engine.movement.krauss import braked, following_speed, overshoots
from trafficsim.engine.perception.lane_choice import WORTHWHILE_MPS, expected_speed
from trafficsim.engine.perception.situation import BIT, MASK
from trafficsim.engine.state import Concern, Physics, Plans, Rules, Sight


@kernel
def follow(sight: Sight, plans: Plans, first: int, end: int, tick: int, physics: Physics, rules: Rules) -> None:
    """Plan the speeds of slots of one vehicle type. Three short loops run faster than one long one."""
    for slot in indices(first, end):
        keep_safe(sight, plans, slot, physics)
    for slot in indices(first, end):
        look_at_leader(sight, plans, slot, tick, physics)
    for slot in indices(first, end):
        dawdle(sight, plans, slot, tick, physics, rules)


@kernel
def keep_safe(sight: Sight, plans: Plans, slot: int, physics: Physics) -> None:
    """Keep this and the next two free of branches, so that loops over them vectorise."""
    gap_m = sight.leader_m[slot] - sight.position_m[slot]
    plans.speed_mps[slot] = following_speed(sight.speed_mps[slot], gap_m, sight.leader_mps[slot], physics)


@kernel
def look_at_leader(sight: Sight, plans: Plans, slot: int, tick: int, physics: Physics) -> None:
    position_m, speed_mps, desired_mps = sight.position_m[slot], sight.speed_mps[slot], sight.desired_mps[slot]
    gap_m, leader_mps, concerns = sight.leader_m[slot] - position_m, sight.leader_mps[slot], sight.concerns[slot]
    free_mps = min(speed_mps + physics.accel_mps2, desired_mps)
    possible_mps = plans.speed_mps[slot] = min(free_mps, plans.speed_mps[slot])

    free = has(concerns, Concern.FREE)
    near = overshoots(free_mps, plans.hold_m[slot] - position_m, physics) & (free | has(concerns, Concern.HALF_WAY))
    solid = sight.facts[slot] & MASK.solid_line != 0
    ahead = (free & (possible_mps < free_mps)) * (Ahead.TRAFFIC.value + (leader_mps < STANDING_MPS))
    moving = speed_mps >= STANDING_MPS
    plans.situation[slot] = sight.facts[slot] | moving * BIT.moving | ahead * BIT.ahead
    # A driver glances at the next lane every other tick, and keeps looking while it is faster.
    glances = has(concerns, Concern.SAW_FASTER_LANE) | ((tick + sight.trip[slot]) & 1 == 0)
    held_up = expected_speed(gap_m, leader_mps, desired_mps) + WORTHWHILE_MPS <= desired_mps
    content = near | solid | ~(glances & held_up)
    sight.concerns[slot] = concerns & ~(content * Concern.MAY_OVERTAKE.value) | near * Concern.APPROACHING.value


@kernel
def dawdle(sight: Sight, plans: Plans, slot: int, tick: int, physics: Physics, rules: Rules) -> None:
    draw = uniform(rules.seed, sight.trip[slot], tick, Purpose.DAWDLE)
    plans.speed_mps[slot] = dawdled(plans.speed_mps[slot], sight.speed_mps[slot], draw, physics)


@kernel
def dawdled(possible_mps: float, speed_mps: float, draw: float, physics: Physics) -> float:
    """Krauss's random slowing, which never takes hard braking."""
    slowed_mps = possible_mps - physics.dawdle * min(physics.accel_mps2, possible_mps) * draw
    return max(slowed_mps, min(possible_mps, braked(speed_mps, physics)))
