"""The engine's vocabulary. Outside the engine each word appears as its name in lower case."""

from enum import IntEnum

NOTHING = -1  # in place of an index
UNANSWERED = -2  # in place of an action
FAR_M = 1e9  # in place of a distance
STANDING_MPS = 0.1  # any slower is standing still


class Action(IntEnum):
    """The things that a driver can choose. Their numbers are public, so a new one goes last."""

    FORWARD = 0
    LEFT = 1
    RIGHT = 2
    STOP = 3
    CHANGE_LEFT = 4
    CHANGE_RIGHT = 5
    FLASH = 6  # stop, and flash the lights to give way


class Turn(IntEnum):
    """A movement's label: one more than the action that takes it."""

    NONE = 0
    FORWARD = 1
    LEFT = 2
    RIGHT = 3


class Side(IntEnum):
    NONE = 0
    LEFT = 1
    RIGHT = 2


class Kind(IntEnum):
    ROAD = 0
    JUNCTION = 1
    PAVEMENT = 2
    KERB = 3


class RoadUser(IntEnum):
    CAR = 0
    BUS = 1
    RIDER = 2
    PEDESTRIAN = 3


class StopSign(IntEnum):
    NONE = 0
    AHEAD = 1
    HALTED = 2
    AWAITED = 3  # halted, and another driver is waiting for this one to go first


class Ahead(IntEnum):
    CLEAR = 0
    TRAFFIC = 1
    QUEUE = 2
    BLOCKED = 3


class Signal(IntEnum):
    NONE = 0
    GREEN = 1
    YELLOW = 2
    RED = 3


class Cause(IntEnum):
    """What was the case when a vehicle made a manoeuvre. A new one goes last."""

    NONE = 0
    ROUTE = 1
    WRONG_LANE = 2
    BLOCKED = 3
    FASTER_LANE = 4
    RED_LIGHT = 5
    YELLOW_LIGHT = 6
    JUNCTION_BUSY = 7
    MUST_YIELD = 8
    EXIT_FULL = 9
    NO_GAP = 10
    NEIGHBOUR_WAITING = 11
    QUEUE = 12
    VETO = 13
    STOP_SIGN = 14
    PEDESTRIAN = 15
    OWN_STOP = 16


class Source(IntEnum):
    """Who drove: the rows of the ledger."""

    DRIVER = 0
    CACHE = 1
    LATE = 2
    INVALID = 3
    SHIELD = 4
    WATCHDOG = 5
    FORK = 6  # a change that `trafficsim fork` made


class Urgency(IntEnum):
    """How much a vehicle needs its answer."""

    NONE = 0  # it is between decisions
    WANTED = 1  # it has asked, and its delay is running
    DUE = 2


class WhileLate(IntEnum):
    HOLD = 0
    SLOW = 1
    FALLBACK = 2


class TickStage(IntEnum):
    """How far a tick has got."""

    UNSTARTED = 0
    BETWEEN_TICKS = 1
    LOOKED_UP = 2
    ASKED = 3
    ANSWERED = 4
    CHANGED = 5  # between ticks, by a command, so it must be surveyed again


class Violation(IntEnum):
    RED_LIGHT = 0
    SOLID_LINE = 1
    WRONG_LANE = 2
    WRONG_WAY = 3
    FAILURE_TO_YIELD = 4
    NO_ENTRY = 5
    STOP_SIGN = 6
    BUS_LANE = 7


class Collision(IntEnum):
    KERB = 0
    OBSTACLE = 1  # or a wreck
    SIDE_SWIPE = 2
    REAR_END = 3
    JUNCTION = 4
    PEDESTRIAN = 5


class Status(IntEnum):
    """Where a trip stands."""

    WAITING = 0
    DRIVING = 1
    ARRIVED = 2
    CRASHED = 3
    REJECTED = 4


class Plate(IntEnum):
    """The kinds of number plate. They are bits, so that a road can bar several."""

    EVEN = 1
    ODD = 2
    EXEMPT = 4


ALL_PLATES = sum(Plate)


class Barring(IntEnum):
    """What a closed road, a plate rule or a map's edge did to a trip, beyond a detour."""

    NONE = 0
    CANCELLED = 1  # it had no route when it was to start
    GAVE_UP = 2  # it was left with none on the way
    PARKED = 3  # it starts or ends outside the zone instead
    LOST = 4  # a wrong turn on a map left it with no route
    REMOVED = 5  # by a script


class Control(IntEnum):
    FIXED = 0
    ACTUATED = 1
    MAX_PRESSURE = 2
    FOUR_WAY_STOP = 3
    DETECTORS = 4  # a map's own actuated program


class Room(IntEnum):
    """What a movement needs beyond its junction, or else the exit counts as full."""

    FOR_ONE = 0
    UNLESS_FLOWING = 1  # room for one, if a vehicle stands there or its light is about to turn
    FOR_TWO = 2  # into a roundabout, which must never fill up
    NONE = 3  # it is in nobody's way
    FOR_TWO_UNLESS_FLOWING = 4  # the same, if a vehicle stands there or on a road just after it


class Via(IntEnum):
    """What a trip has to pass."""

    JUNCTION = 0
    ROAD = 1
    GIVEN_ROAD = 2  # a road in the middle of a file's route. It is dropped when that route can't be kept to
    DROPPED = 3


class LaneRule(IntEnum):
    """How a trip picks the lane that it starts in."""

    BEST = 0  # the freest of those that suit its route
    FREE = 1  # the freest of all that it may use
    RANDOM = 2
    FIRST = 3  # the nearest to the kerb that it may use
    GIVEN = 4
    BEST_BY_SPEED = 5  # as BEST, but never outside a faster driver


class PlaceRule(IntEnum):
    """How a trip picks the place in its first lane."""

    BASE = 0  # with its rear at the lane's start
    GIVEN = 1
    RANDOM = 2
    FREE = 3  # the first gap from the lane's start
    RANDOM_FREE = 4
    LAST = 5  # as close behind the last vehicle as is safe
    STOP = 6  # at its first call


class SpeedRule(IntEnum):
    """How fast a trip starts. MAX and RANDOM give way to what is safe; the others wait until they are safe."""

    AVERAGE = 0  # of its lane's traffic
    LAST = 1  # as the last vehicle in its lane
    MAX = 2
    DESIRED = 3
    LIMIT = 4
    RANDOM = 5
    GIVEN = 6


class NavigatorKind(IntEnum):
    STATIC = 0
    LIVE = 1
    RANDOM = 2
    LLM = 3
    FUNCTION = 4
    LEARNED = 5  # it has no candidates, but a search of its own


class Guidance(IntEnum):
    """What decides a trip's route, beside the navigator."""

    NONE = 0
    TIMES_AT_DEPARTURE = 1  # even under `static`, as SUMO routes a trip
    INSTRUCTION = 2  # or a script's route, and never the navigator


class Occasion(IntEnum):
    """Why a vehicle reconsiders its route."""

    DEPARTURE = 0
    INCIDENT = 1
    JAM = 2
    ROUTINE = 3


class RoutePlan(IntEnum):
    KEEP = 0
    REPAIR = 1
    AFRESH = 2


class Body(IntEnum):
    VEHICLE = 0
    WRECK = 1
    OBSTACLE = 2
    GONE = 3  # arrived or towed, until the tick ends; or a pedestrian who isn't out
    WALKER = 4


class Claim(IntEnum):
    NONE = 0
    TO_WAITING_POINT = 1
    THROUGH = 2


def names(codes: type[IntEnum]) -> tuple[str, ...]:
    """Each code's word, indexed by its value."""
    return tuple(code.name.lower() for code in codes)


ACTIONS = names(Action)
CAUSES = names(Cause)
RUN_SOURCES = names(Source)[: Source.FORK]  # the rows that every ledger has
ACTION_COUNT = len(Action)
MANOEUVRES = ACTIONS[: Action.FLASH]  # those that differ in where the vehicle goes
