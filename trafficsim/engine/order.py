"""Keeping slots lane by lane, in driving order, as bodies come and go."""


from trafficsim.engine.codes import FAR_M, Body, Side
from trafficsim.engine.kernel import Record, indices, kernel, phase
from trafficsim.engine.meeting import meet
from trafficsim.engine.state import Concern, Traffic
from trafficsim.engine.worklist import has, note_if


@kernel
def transfer(traffic: Traffic, slot: int, lane: int) -> None:
    """Send a slot of `traffic.moved` to another lane. That lane's region takes it in."""
    car, region = traffic.moved[slot], traffic.region[0]
    _leave_lane(traffic, slot)
    car.lane, car.indicating = lane, Side.NONE
    joiner = traffic.joiners[region.number, region.joiners]
    joiner.slot, joiner.lane = slot, lane
    region.joiners += 1


@kernel
def leave_road(traffic: Traffic, slot: int) -> None:
    region = traffic.region[0]
    if has(traffic.sight.concerns[slot], Concern.LEAVES_LANE):  # it changed lane in its last tick
        for place in range(region.joiners):
            if traffic.joiners[region.number, place].slot == slot:
                region.joiners -= 1
                traffic.joiners[region.number, place] = traffic.joiners[region.number, region.joiners]
                break
    else:
        _leave_lane(traffic, slot)
    traffic.moved[slot].kind = Body.GONE


@kernel
def _leave_lane(traffic: Traffic, slot: int) -> None:
    traffic.lanes[traffic.moved[slot].lane].population -= 1
    traffic.region[0].population -= 1
    traffic.sight.concerns[slot] |= Concern.LEAVES_LANE.value


@phase
def put_in_order(traffic: Traffic) -> None:
    """From `traffic.moved` back to `traffic.bodies`. Those that stay in their lane keep their order."""
    region = traffic.region[0]
    staying, stayers = traffic.worklists[0], 0
    for slot in indices(region.first_slot, region.end_slot):
        stayers = note_if(not has(traffic.sight.concerns[slot], Concern.LEAVES_LANE), slot, staying, stayers)
    region.population += region.newcomers
    meet(traffic)
    joining, joiners = traffic.worklists[1], _count_slots(traffic)
    for index in range(stayers):
        body = traffic.moved[staying[index]]
        state = traffic.lanes[body.lane]
        if body.position_m > state.tail_m:  # it has passed one that forked off
            _insert(traffic, body)
        else:
            traffic.bodies[state.end] = body
            state.end, state.tail_m = state.end + 1, body.position_m
    for index in range(joiners):
        _insert(traffic, traffic.moved[joining[index]])
    for index in range(region.newcomers):
        _insert(traffic, traffic.newcomers[index])


@kernel
def _count_slots(traffic: Traffic) -> int:
    """Give each lane its first slot. Lists those that join this region's lanes in the second worklist."""
    region, first_slot, joiners = traffic.region[0], 0, 0
    for other in traffic.regions:
        first_slot += other.population * (other.number < region.number)
        for place in range(other.joiners):
            joiner = traffic.joiners[other.number, place]
            first_slot += joiner.lane < region.first_lane
            if region.first_lane <= joiner.lane < region.end_lane:
                traffic.lanes[joiner.lane].population += 1
                joiners = note_if(True, joiner.slot, traffic.worklists[1], joiners)
    for index in range(region.newcomers):
        traffic.lanes[traffic.newcomers[index].lane].population += 1
    region.first_slot = end_slot = first_slot
    for index in indices(region.first_lane, region.end_lane):
        state = traffic.lanes[index]
        state.first = state.end = end_slot
        state.tail_m = FAR_M  # until the survey, the front of the last one put back
        end_slot += state.population
    region.end_slot = end_slot
    return joiners


@kernel
def _insert(traffic: Traffic, body: Record) -> None:
    state = traffic.lanes[body.lane]
    place = state.end + 0
    state.end += 1
    while place > state.first and _is_behind(traffic.bodies[place - 1], body):
        traffic.bodies[place] = traffic.bodies[place - 1]
        place -= 1
    traffic.bodies[place] = body


@kernel
def _is_behind(one: Record, other: Record) -> bool:
    """Ties go by trip, so that the order doesn't depend on which region's joiners come first."""
    return bool(one.position_m < other.position_m or (one.position_m == other.position_m and one.trip > other.trip))
