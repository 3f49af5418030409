"""Everything that changes during a run, as a named tuple of arrays."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from trafficsim.engine.jit.codes import ACTION_COUNT, Collision, Source, Violation
from trafficsim.engine.jit.kernel import Array, Records, by_pointer, record
from trafficsim.engine.routing.search import Router


class Physics(NamedTuple):
    """A vehicle type's dynamics. A kernel's `physics` is the worst case of all types, and `own` is a driver's."""

    length_m: float
    min_gap_m: float
    accel_mps2: float
    brake_mps2: float
    emergency_brake_mps2: float
    reaction_s: float
    dawdle: float
    speed_spread: float
    top_mps: float
    hardest_brake_mps2: float  # of any vehicle, and so of its leader
    shortest_m: float
    per_brake: float  # one over each brake, since dividing is slow
    per_hardest_brake: float


@by_pointer
class Rules(NamedTuple):
    seed: int
    shield: bool
    watchdog: bool
    memory_mask: int
    # These two masks tell entries apart. An older journal knows fewer facts, and some drivers ignore memory.
    entry_facts_mask: int
    entry_memory_mask: int
    cause_count: int  # an older journal knows fewer, and any later one is remembered as NONE
    quote_mask: int  # 0 unless memory quotes the driver's reasons
    with_view: bool  # the 7x7 view is part of a situation
    groups: int
    is_mixed: bool  # there are vehicles other than cars, or bus lanes
    has_stop_signs: bool
    per_vehicle: int  # a bit for each group whose `Traffic.orders` Python fills each tick, in place of table answers
    timed: bool  # a vehicle may go a tick without a new answer
    delay_ticks: int
    decision_interval: int
    while_late: int
    wreck_s: int
    stall_s: int
    strikes: int
    handover_s: int
    stalls_to_ban: int
    keeps_left: bool = False
    has_styles: bool = False
    counts_conduct: bool = False
    asks_ahead: bool = False


# The table has each group's type, and then the types that a map's files give.
VEHICLE_TYPE = record(
    **dict.fromkeys(Physics._fields, np.float64),
    cruise_mps=np.float64,
    vehicle_class=np.uint32,
    road_user=np.uint8,
    starts_standing=np.bool_,
)

# One thread's part of the city: a run of junctions, with the roads that lead to them and all that is on those.
REGION = record(
    number=np.int64,
    first_junction=np.int64,
    end_junction=np.int64,
    first_road=np.int64,
    end_road=np.int64,
    first_lane=np.int64,
    end_lane=np.int64,
    first_movement=np.int64,
    end_movement=np.int64,
    first_outlet=np.int64,  # the lanes that its movements lead to lie within these
    last_outlet=np.int64,
    first_slot=np.int64,
    end_slot=np.int64,
    population=np.int64,  # as vehicles leave their lanes; it doesn't count those that join one
    tick=np.int64,
    stage=np.int64,
    next_row=np.int64,  # the first trip that isn't due yet
    entrant_tick=np.int64,  # the last when it noted an `ENTRANT`
    is_asking=np.bool_,  # it can't go on until Python has answered
    # The lengths of its lists.
    newcomers=np.int64,
    deciders=np.int64,
    misses=np.int64,
    requests=np.int64,
    stalled=np.int64,
    crossers=np.int64,
    joiners=np.int64,
    leavers=np.int64,
    irregulars=np.int64,
    crashes=np.int64,
    busy_origins=np.int64,
    walking=np.int64,
    walked_off=np.int64,
    parked=np.int64,
    passages=np.int64,
    apart=(np.int64, 16),  # keeps threads off each other's cache lines
)

BODY = record(
    position_m=np.float64,
    speed_mps=np.float64,
    length_m=np.float32,
    speed_factor=np.float32,  # its desired speed over the limit
    lane=np.uint32,  # unsigned indices spare numba's test for negative ones
    movement=np.int32,  # the one that it claimed, else its route's from this lane; NOTHING on its last road
    came_by=np.int32,  # the last movement, where its rear may still be
    trip=np.int32,
    row=np.int32,  # its trip's, in `Routes.trips`
    memory=np.int32,  # with its group above it
    until_tick=np.int32,  # when the watchdog hands it back, or a blockage goes; 0 for one that stays
    halt=np.int32,  # see `halts`; 0 while it moves
    concerns=np.uint8,  # the `Concern` bits that follow from its lane and route
    kind=np.uint8,
    claim=np.uint8,
    vehicle_type=np.uint8,
    action=np.uint8,
    source=np.uint8,
    arriving=np.uint8,  # 1 on its last road; arithmetic on a bool would be compiled to a branch
    indicating=np.uint8,  # the side where it waits to be let in
)

# A wish to change lane or claim a movement, which the shield weighs against the others.
REQUEST = record(
    order=np.int64,
    slot=np.int32,
    lane=np.int32,  # NOTHING for a claim
    movement=np.int32,
    partner=np.int32,  # the slot to swap lanes with
    granted=np.bool_,  # for a lane change
    cuts_off=np.bool_,  # the claim ignores somebody's right of way
)

# What others need to know of a lane. Positions are rear bumpers, in its own coordinates, or FAR_M.
LANE_STATE = record(
    first=np.uint32,  # its slots are first..end. If it has none, they may be any two that are equal
    end=np.uint32,
    tail_m=np.float64,  # the last body in it
    tail_mps=np.float64,
    overhang_m=np.float64,  # a vehicle that has reached its next lane, but whose rear hasn't forked off
    overhang_mps=np.float64,
    incoming_m=np.float64,  # how far short of it the front of the next vehicle committed to it is
    incoming_mps=np.float64,
    promised_m=np.float64,  # the room that vehicles committed to it will take
)

# These are apart, so that the rest fits one cache line. `population` counts those who come and go in this tick.
LANE_CONTENTS = record(population=np.int32, has_blockage=np.bool_)

MOVEMENT_STATE = record(
    rear_m=np.float64,  # of the last vehicle that has claimed it, as of `claimed_tick`
    rear_mps=np.float32,
    claimed_tick=np.int32,
    waiting_tick=np.int32,  # when a vehicle last had a claim to its waiting point
)

JUNCTION_STATE = record(
    claimed=np.int64,  # movements' bits: a quick test that spares most looks at conflicts
    clearing=np.int64,  # those with a vehicle that needs to get out from its waiting point
    buttons=np.int64,  # the signal groups that pedestrians wait for
    green=np.int64,
    yellow=np.int64,
    phase=np.int32,
    phase_start_tick=np.int32,
    phase_end_tick=np.int32,
    failures=np.int32,  # its lights are dark while there are any
    last_occupant=np.int32,
    is_four_way_stop=np.bool_,
    has_crossings=np.bool_,
)

# A junction's lights, when they are told which green to show. Its phases are numbered among its `GreenPhases`.
SIGNAL_CONTROL = record(
    green=np.int64,  # of the phase that it shows, or is changing to
    wanted_green=np.int64,  # of the one that it goes to as soon as it may
    phase=np.int32,  # NOTHING if it was taken off its plan between two greens
    wanted=np.int32,
    wanted_plan_phase=np.int32,
    yellow_s=np.int32,
    min_green_s=np.int32,
    switches=np.int32,
    decisions=np.int32,  # its controller's
    decided_tick=np.int32,
    set_by=np.uint8,
    has_controller=np.bool_,
    is_off_plan=np.bool_,
    is_changing=np.bool_,
)

# On a map, the hindmost vehicle that needs to get into a lane, and has nobody in it to make room.
ENTRANT = record(rear_m=np.float64, speed_mps=np.float64, spare_m=np.float64, tick=np.int32)

# The vehicle that has halted at a lane's stop sign. `trip` is NOTHING if none has.
TURN = record(trip=np.int32, since_tick=np.int32, movement=np.int32, can_go=np.bool_, flashes=np.bool_)

# A stretch of pavement or a crossing, walked one way. The half of a crossing is where it lies over one road.
WAY = record(
    from_m=np.complex128,
    to_m=np.complex128,
    length_m=np.float64,
    junction=np.int32,  # NOTHING on a pavement, and then the rest are unused
    road_in=np.int32,
    road_out=np.int32,
    starts_over_road_in=np.bool_,
    signal_group=np.int8,  # that of the traffic alongside; NOTHING at a zebra crossing
)
WALK = record(leg=np.int32, end_leg=np.int32)  # into `Pavements.legs`
# For each road, the last tick when a pedestrian did each thing at the crossing over its start, and over its end.
HALF = record(waited_tick=np.int32, stepped_tick=np.int32, walked_tick=np.int32)

# A wreck or road works on the schedule. `reached_m` is 0 until it is in its lane.
BLOCKAGE = record(
    rear_m=np.float64,
    front_m=np.float64,
    reached_m=np.float64,
    lane=np.int32,
    from_tick=np.int32,
    until_tick=np.int32,
    kind=np.uint8,
)

# A lane's totals so far. A vehicle in a junction counts for the lane that it came from.
LANE_USE = record(ticks=np.int64, mm=np.int64, passed=np.int64)
STANDING_SHIFT = 32  # `ticks` counts those spent standing again, this far up, so that one addition does for both

LANE_FUEL = record(fuel_ml=np.float64, co2_g=np.float64)
FUEL_TYPE = record(first_rate=np.int64, co2_g_per_ml=np.float64)  # a vehicle type's, in `Log.rates_ml`

# One road of one vehicle's trip, with the way through the junction at its end. Each time is the end of the tick in
# which that happened, or NOTHING if it hasn't.
PASSAGE = record(
    trip=np.int32,
    leg=np.int32,  # 1 on its first road
    road=np.int32,
    entered_s=np.int32,
    passed_s=np.int32,  # its stop line, or the trip's end: when the road's count went up
    left_s=np.int32,
    fuel_ml=np.float32,
)
PASSAGES_HELD = 1 << 14  # by a region, before Python stores them

# Part of a body that swept through a junction this tick, in its movement's coordinates.
OCCUPANT = record(front_m=np.float64, slot=np.int32, movement=np.int32, previous=np.int32)

JOINER = record(slot=np.uint32, lane=np.uint32)  # the slot is one of `Traffic.moved`
CRASH = record(junction=np.int32, one=np.int32, other=np.int32, kind=np.uint8)
MISS = record(facts=np.int64, surroundings=np.int64, quotes=np.int64, memory=np.int32, slot=np.uint32)
# Where vehicles join a road from outside, or stop on it.
ORIGIN = record(
    first_waiting=np.int32,  # the rows of the trips that queue to start on it
    last_waiting=np.int32,
    last_held=np.int32,  # the queue has been held up as far as this row, and those trips wait for these lanes
    held_lanes=np.int32,
    busy_tick=np.int32,  # the last when a vehicle might join it
    stopped_tick=np.int32,  # the last when one stood at a stop from a map's file
    call_tick=np.int32,  # the last when one had a call to make on it, or later
)

# A junction to pass. It is reached by this road if that is open, or with NOTHING, by any. A dwell is a call on that.
# `along` is a share of the lane. With another `kind` than JUNCTION, only this road will do.
VIA = record(
    junction=np.int32,
    road=np.int32,
    along=np.float32,
    dwell_s=np.int32,
    until_s=np.int32,  # it dwells at least until this long after the trip's departure
    bay_m=np.uint8,  # it may call behind others, with half of its length within this much before the place
    lane=np.uint8,  # to call in, from the right. Only a stop from a map's file has one; others are at the kerb
    parks=np.bool_,
    kind=np.uint8,
)

# How a trip from a map's file starts and ends.
ENDS = record(
    depart_m=np.float32,  # from the lane's end if it is negative
    depart_mps=np.float32,
    arrival_along=np.float32,  # a share of its last lane
    last_road=np.int32,  # if it is sent to end on another, it drives all of that
    speed_factor=np.float32,
    undriven_s=np.float32,  # at its limit, the parts of its first and last roads that it leaves out
    lane=np.uint8,  # from the right
    lane_rule=np.uint8,
    place_rule=np.uint8,
    speed_rule=np.uint8,
)

MOST_CANDIDATES = 4
STRETCH_RUNS = 29
EXIT_BITS = 3  # a run is a byte: the exit, and above that how many more times to take it
ONCE_MORE = 1 << EXIT_BITS
# What a vehicle needs at each junction comes first, to be in one cache line.
TRIP = record(
    distance_m=np.float64,  # to the start of its lane while it is driving
    destination=np.int32,
    next_via=np.int32,  # into `Routes.vias`: the junctions that it has yet to pass
    end_via=np.int32,
    run=np.uint8,  # the stretch of route that is left: see `routing`
    runs=np.uint8,
    route=(np.uint8, STRETCH_RUNS),
    claimed_against=np.uint8,  # the yellow or red that it has committed on, or NONE
    call_m=np.float32,  # where it is to call on this road; 0 if nowhere
    number=np.int32,
    reversing_until_tick=np.int32,  # see `smoothness`
    reversing_action=np.uint8,
    group=np.uint8,
    plate=np.uint8,
    barring=np.uint8,
    status=np.uint8,
    vehicle_type=np.uint8,
    halts=np.int32,  # these three count its waits that are over: see `halts`
    waiting_s=np.int32,
    road_waiting_s=np.int32,  # since it entered its road
    dwelt_s=np.int32,  # in its present halt
    style=np.int32,  # into `Styles.rows`
    style_lane=np.int32,  # one more than the lane where it last looked that up
    own_speed_factor=np.float32,  # without a style
    start_delay_s=np.float32,  # kept here, in the same cache line
    label=np.int32,  # into `Trips.names`, or NOTHING
    depart_s=np.float64,
    free_flow_s=np.float64,
    quotes=np.int64,  # the reason for each manoeuvre in its memory, as a number
    quote=np.int32,  # and for its present action
    entry=np.uint32,  # its situation, since when, and when it last had one
    entered_tick=np.int32,
    seen_tick=np.int32,
    next_ask_tick=np.int32,
    open_batch=np.int32,  # these four are for asking ahead: see `outlook`
    landed_batch=np.int32,
    batch_lands_tick=np.int32,
    early_entry=np.uint32,
    origin=np.int32,
    road=np.int32,  # its first
    next_waiting=np.int32,
    start_tick=np.int32,
    end_tick=np.int32,
    violation_tick=np.int32,  # its latest
    strike_tick=np.int32,
    strikes=np.int32,
    vetoes=np.int32,
    violations=np.int32,
    missed_turns=np.int32,
    fallback_ticks=np.int32,
    walk=np.int32,  # a pedestrian's slot, or NOTHING
    dwell_s=np.int32,  # what is left of that call
    call=np.int32,  # its via
    ends=np.int32,  # into `Routes.ends`, or NOTHING
    later_calls=np.uint16,  # on this road
    entry_lanes=np.uint16,  # a bit for each lane that it may start in; 0 until that is worked out
    stops_made=np.int32,
    missed_stops=np.int32,
    bus_lane_road=np.int32,  # where it last misused one
    is_calling=np.bool_,
    is_parking=np.bool_,
    guidance=np.uint8,
    was_diverted=np.bool_,  # by a bar, since it last consulted its navigator
    signs_seen=np.int64,  # the bits of the unannounced closures that it knows of
    detours=np.int32,  # that its navigator chose
    diversions=np.int32,  # that a bar forced on it
    lane_ends_m=np.float32,  # on a map, the position at which its lane stops serving its route
    heard_of=np.int32,  # the last jammed road that it has consulted about
    # Its latest consultation, for the record.
    consulted_tick=np.int32,
    options=(np.int16, MOST_CANDIDATES),  # each candidate's facts, or NOTHING
    occasion=np.uint8,
    chosen=np.int8,  # NOTHING until it is settled
    chosen_by=np.uint8,
)

# A driver's answer: an action, or NOTHING and running sums of the actions' probabilities.
CHOICE = record(action=np.int8, source=np.uint8, cumulative=(np.float32, ACTION_COUNT), quote=np.int32)

ENTRY = record(
    facts=np.int64,
    memory=np.int32,  # with the group above it
    stalls=np.int32,
    surroundings=np.int64,  # the packed 7x7 view, or 0
    quotes=np.int64,
    waiting=np.int64,  # roughly how many vehicles were in it before it had an answer
    decisions=np.int64,  # these two are the sums of the regions' counts, as of Python's last look
    vetoes=np.int64,
    banned=np.bool_,
    is_wanted=np.bool_,  # by some vehicle, while it had no answer
    is_due=np.bool_,
    met_tick=np.int32,
)

# A situation that a region has looked up lately, in the row that its hash gives. `facts` is NOTHING if there is none.
RECENT = record(facts=np.int64, memory=np.int32, entry=np.uint32)
RECENT_ROWS = 4096

# One group's running totals in one region. Each tick's row of the history is a copy.
TOTALS = record(
    requested=np.int64,
    driving=np.int64,
    arrived=np.int64,
    crashed=np.int64,
    rejected=np.int64,
    crossings=np.int64,
    missed_turns=np.int64,
    vetoes=np.int64,
    handovers=np.int64,
    action_changes=np.int64,
    reversals=np.int64,
    unavoidable_reds=np.int64,
    speeding_ticks=np.int64,  # these six are reported only if the rules say so: see `conduct`
    hard_braking_ticks=np.int64,
    yellow_entries=np.int64,
    following_ticks=np.int64,
    close_ticks=np.int64,
    headway_ms=np.int64,
    violations=(np.int64, len(Violation)),
    collisions=(np.int64, len(Collision)),
    ledger_ticks=(np.int64, len(Source)),
    ledger_mm=(np.int64, len(Source)),  # whole numbers, so that the order of adding doesn't matter
    longest_standstill_s=np.int64,
    longest_standstill_lane=np.int64,
    longest_standstill_end_tick=np.int64,
)


STYLE_VARIANTS = 8  # the drivers in one context are spread over this many rows
STYLE = record(
    speed_factor=np.float32,
    headway_s=np.float32,
    gap_margin_s=np.float32,
    yellow=np.float32,
    overtaking=np.float32,
    gain_mps=np.float32,  # the least for which it changes lane, by its `overtaking`
)

# A copy of what a trip's style needs each tick. It holds only for this trip on this lane, counted from 1.
# `per_headway` is one over its headway, or 0 if that is the least.
SETTLED_STYLE = record(trip=np.int32, lane=np.uint32, style=np.int32, per_headway=np.float32)


@by_pointer
class Styles(NamedTuple):
    """The driving styles so far. The first row is the ordinary one."""

    rows: Records
    size: int
    contexts: Array  # each road's; empty unless a policy sets styles
    first_rows: Array  # (groups, contexts, on time and late)
    late_after_s: int


@by_pointer
class Batches(NamedTuple):
    """The situations that are asked about ahead, batch after batch, and in each by rising facts."""

    spans: Array  # (batches, first and end)
    facts: Array
    entries: Array


@by_pointer
class DecisionTable(NamedTuple):
    """The situations met so far, and their answers. `buckets` is an open-addressed index into the other three."""

    buckets: Array
    entries: Records
    answers: Records
    fallbacks: Records
    size: Array  # one number: how many entries there are
    answerer: int  # the address of a compiled driver, which answers each new entry at once; or 0


@by_pointer
class Pavements(NamedTuple):
    """Where pedestrians walk. Each keeps one slot for the whole run, and those come before the vehicles'."""

    ways: Records
    legs: Array  # each walk's ways, end to end
    walks: Records
    halves: Records  # (roads, 2)


@by_pointer
class Routes(NamedTuple):
    trips: Records
    vias: Records
    ends: Records
    vehicle_types: Records
    pavements: Pavements
    origins: Records
    router: Router
    seed: int
    has_bars: bool  # at some time in the run
    is_map: bool


@by_pointer
class Sight(NamedTuple):
    """What each slot's driver has before it. In columns, so that the arithmetic on them is vectorised."""

    position_m: Array
    speed_mps: Array
    desired_mps: Array
    leader_m: Array  # the rear of whatever is ahead in its lane
    leader_mps: Array
    trip: Array
    facts: Array  # the facts that need no arithmetic
    concerns: Array  # `Concern` bits
    memory: Array


@by_pointer
class Plans(NamedTuple):
    """Each slot's intentions for this tick. The shield narrows them, and motion carries them out."""

    situation: Array
    speed_mps: Array
    hold_m: Array  # the position that it won't pass
    entry: Array
    urgency: Array


@by_pointer
class Log(NamedTuple):
    """What a run that records notes as it goes. Otherwise `address` is 0, and the arrays are empty."""

    address: int  # of `log_tick`
    passages: Records  # a list for each region of those that are over
    open_passages: Records  # by the trip's row; `leg` is 0 where there is none
    fuel_ml: Array  # burnt in each of those. It is apart, since every tick touches it
    fuel_types: Records
    rates_ml: Array
    lane_fuels: Records
    movement_counts: Array


class Concern(IntEnum):
    """Bits for why a slot needs more than car-following."""

    FREE = 1  # a vehicle with no claim
    HALF_WAY = 2  # a vehicle with a claim to its waiting point
    MAY_NEED_LANE = 4
    MAY_OVERTAKE = 8
    APPROACHING = 16
    LEFT_WOULD_DO = 32  # its route could be driven from the lane to its left
    RIGHT_WOULD_DO = 64
    SAW_FASTER_LANE = 128
    CUT_IN = 256  # a neighbour is moving in ahead of it
    LEAVES_LANE = 512
    HAS_WISH = 1024  # a stop or a bus lane comes before its route
    WISHES_LEFT = 2048
    WISHES_RIGHT = 4096
    CLAIMS_NOTHING = 8192  # its claim is on a movement that has no light and no conflict, so others may get ahead of it
    HAS_CLAIM = 16384


@by_pointer
class Traffic(NamedTuple):
    """The state as one region's thread sees it. A thread writes only to its own part of each shared array.

    There are two exceptions: a junction notes what is coming to the lanes beyond it, and the first region applies
    every region's crashes and bans.
    """

    regions: Records
    barrier: Array
    bodies: Records
    moved: Records  # the bodies after motion, before they are put back in order
    sight: Sight
    plans: Plans
    orders: Records
    lanes: Records
    lane_contents: Records
    movements: Records
    junctions: Records
    used_lanes: Array  # 1 for each whose state isn't an empty lane's. A tick passes over the others
    used_junctions: Array
    signal_controls: Records
    blockages: Records
    lane_uses: Records
    turns: Records
    entrants: Records
    vehicle_types: Records
    styles: Styles
    settled_styles: Records  # by the trip's row
    batches: Batches
    log: Log
    # A list for each region, which the others read.
    joiners: Records  # the bodies that have a new lane
    leavers: Array  # the slots that may have had their rear in a junction during the tick
    stalled: Array  # the entries whose answer has just stalled a vehicle
    walked_off: Array  # the pedestrians who have come to another region's crossing
    crashes: Records
    parked: Records  # the bodies that are calling off the road
    # The region's own.
    region: Records  # one row of `regions`
    totals: Records  # a row for each group
    history: Records  # (ticks, groups): the totals after each of the last ticks, as a ring
    decisions: Array  # for each entry, the vehicle-ticks decided in it
    vetoes: Array  # and the vetoes of its driver's answer
    newcomers: Records  # vehicles let on this tick
    deciders: Array  # the slots that have a situation
    walking: Array  # the slots of its pedestrians
    crossers: Array  # the slots that have a claim
    irregulars: Array  # the slots that aren't vehicles, overlap their leader, or ask to be let in
    last_joiners: Array  # for each block of lanes: see `order`
    worklists: Array  # (3, slots), for each phase's own use
    braking_mps: Array  # for one block of slots
    block_physics: Array  # and the same block's dynamics, in columns: see `vehicle_types`
    recent: Records
    misses: Records
    requests: Records
    occupants: Records
    listed_places: Array  # the used lanes, or junctions, of one block
    lit_junctions: Array
    busy_origins: Array  # roads with trips waiting
