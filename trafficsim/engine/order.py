"""Keeping slots lane by lane, in driving order, as bodies come and go."""

from trafficsim.engine.codes import Body, Side
from trafficsim.engine.kernel import Record, kernel, phase
from trafficsim.engine.state import Concern, Traffic
from trafficsim.engine.worklist import has, note_if


@kernel
def transfer(traffic: Traffic, slot: int, lane: int) -> None:
    """Move a slot of `traffic.moved` to another lane."""
    car, clock = traffic.moved[slot], traffic.clock[0]
    traffic.lanes[car.lane].population -= 1
    traffic.lanes[lane].population += 1
    car.lane, car.indicating = lane, Side.NONE
    traffic.sight.concerns[slot] |= Concern.LEAVES_LANE.value
    clock.joiners = note_if(True, slot, traffic.joiners, clock.joiners)


@kernel
def leave_road(traffic: Traffic, slot: int) -> None:
    body = traffic.moved[slot]
    traffic.lanes[body.lane].population -= 1
    body.kind = Body.GONE
    traffic.sight.concerns[slot] |= Concern.LEAVES_LANE.value


@phase
def put_in_order(traffic: Traffic) -> None:
    """From `traffic.moved` back to `traffic.bodies`. Those that stay in their lane keep their order."""
    clock = traffic.clock[0]
    before = clock.bodies
    for slot in range(before, before + clock.newcomers):
        traffic.lanes[traffic.moved[slot].lane].population += 1
        clock.joiners = note_if(True, slot, traffic.joiners, clock.joiners)
    bodies = 0
    for index in range(len(traffic.lanes)):
        state = traffic.lanes[index]
        state.first = state.end = bodies
        bodies += state.population
    staying, stayers = traffic.worklists[0], 0
    for slot in range(before):
        stayers = note_if(not has(traffic.sight.concerns[slot], Concern.LEAVES_LANE), slot, staying, stayers)
    last_m, last_lane, place = 0.0, len(traffic.lanes), -1
    for index in range(stayers):
        body = traffic.moved[staying[index]]
        state, follows = traffic.lanes[body.lane], body.lane == last_lane
        place = max(place + 1, state.first)
        if follows & (body.position_m > last_m):  # it has passed one that forked off
            _insert(traffic, body)
        else:
            last_m, last_lane = body.position_m, body.lane
            traffic.bodies[place] = body
            state.end = place + 1
    for index in range(clock.joiners):
        if traffic.moved[traffic.joiners[index]].kind != Body.GONE:
            _insert(traffic, traffic.moved[traffic.joiners[index]])
    clock.bodies, clock.newcomers, clock.joiners = bodies, 0, 0


@kernel
def _insert(traffic: Traffic, body: Record) -> None:
    state = traffic.lanes[body.lane]
    place = state.end + 0
    state.end += 1
    while place > state.first and traffic.bodies[place - 1].position_m < body.position_m:
        traffic.bodies[place] = traffic.bodies[place - 1]
        place -= 1
    traffic.bodies[place] = body
