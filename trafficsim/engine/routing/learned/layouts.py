"""The learned navigator's arrays."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from trafficsim.engine.jit.kernel import Array, Records, by_pointer, record
from trafficsim.engine.routing.candidates import NEW_ROADS_NOTED
from trafficsim.engine.routing.learned.facts import CHECK_WIDTH, CONTEXT_WIDTH, STEP_WIDTH
from trafficsim.engine.routing.search import Router
from trafficsim.engine.state import STRETCH_RUNS

HORIZON = 12  # the steps that the critic scores in context. Later ones count at their prices
TIMELY_FACTOR = 2.0  # a trip is timely if it takes at most this many times its free-flow time
SKILL_STEPS, SKILLS_TRIED = 5, 2  # the most in a skill, and the most skills proposed from one road
EXIT_DIGIT_BITS = 4
PLANS = 4  # that one check may score


class Proposer(IntEnum):
    """Where a check's new plan came from."""

    NOBODY = 0  # the plan was kept
    ROUTER = 1
    SKILL = 2  # with the router's steps around it
    MODEL = 3


# A journal holds the bytes of these two, so they never change.
CHECK = record(
    exits=np.uint64,  # of the steps that are scored, the first lowest
    first_road=np.int32,
    searched=np.uint16,  # the steps that the router and the critic looked at
    saving_ds=np.int16,  # what the best other plan would save, in tenths of a second
    skill=np.int16,  # the first in the plan, or NOTHING
    skill_step=np.uint8,
    steps=np.uint8,
    scores=(np.uint8, HORIZON),  # in hundredths, as are the next
    own_scores=(np.uint8, 3),  # of the plan that it had: now, and at the two checks before
    worth_s=(np.int8, 2),  # of repairing and of planning afresh, over keeping, by the policy
    action=np.uint8,  # a `RoutePlan`
    proposer=np.uint8,
    by_threshold=np.uint8,
)
NEW_ROUTE = record(
    first_road=np.int32,
    new_roads=(np.int32, NEW_ROADS_NOTED),
    runs=np.uint8,
    route=(np.uint8, STRETCH_RUNS),
    spare=np.uint16,
)

STEP_STATE = record(
    free_s=np.float32,
    line_s=np.float32,  # to its stop line
    delay_s=np.float32,  # by the live times. The critic tells how much more or less to expect
    price_s=np.float32,
    cycle_s=np.float32,  # 0 without a timetable
    green_from_s=np.float32,
    green_s=np.float32,
    sent=np.float32,
    per_lane=np.float32,
    per_road_lane=np.float32,
    turn=np.uint8,
)
SKILL = record(
    most_delay_s=np.float32,  # it works while none of its steps has more than these two
    most_sent=np.float32,
    number=np.int16,
    count=np.uint8,
    exits=(np.uint8, SKILL_STEPS),
)
# The end of some steps in the search.
NODE = record(
    time_s=np.float32,
    penalty_s=np.float32,
    total_s=np.float32,  # those two and the prices of what is left
    road=np.int32,  # the one that it is about to enter
    parent=np.int32,
    skill=np.int16,
    depth=np.uint8,
    way=np.uint8,  # the exit from its parent's road
    turn=np.uint8,
)
# The vehicle that is being checked.
ASKER = record(
    tick=np.float32,
    ahead_s=np.float32,  # until it leaves
    slack_s=np.float32,  # until it is no longer timely
    share_left=np.float32,  # of its road
    vehicles_ahead=np.float32,
    fixed_lane=np.int32,  # if it is too late to leave that, or else NOTHING
    searched=np.int32,
    nodes=np.int32,
    is_departure=np.bool_,
    may_start_elsewhere=np.bool_,
    has_calls=np.bool_,  # or junctions to pass, before its last road
)
SCORED_PLAN = record(
    count=np.int32,  # of its steps
    turns=np.int32,
    time_s=np.float32,
    price_s=np.float32,
    penalty_s=np.float32,
    worst_delay_s=np.float32,
    worst_step=np.int32,
    skill=np.int16,
    skill_step=np.uint8,
    scores=(np.uint8, HORIZON),
)
LAST_SCORES = record(trip=np.int32, scores=(np.uint8, 2))
TUNING = record(
    chance_slope=np.float32,
    chance_bias=np.float32,
    exploring=np.float64,  # the share of checks whose action is drawn by lot
    forced=np.int32,  # unless it is NOTHING, this and the trip's number give each check's action
    beam=np.int32,
    by_threshold=np.bool_,
)
# What training is told of a check, and of each step of the plan that came of it.
CHECK_NOTE = record(
    facts=(np.float32, CHECK_WIDTH), own_s=np.float32, price_s=np.float32, ahead_s=np.float32, slack_s=np.float32
)
STEP_NOTE = record(
    facts=(np.float32, STEP_WIDTH + CONTEXT_WIDTH),
    free_s=np.float32,
    delay_s=np.float32,
    sent=np.float32,
    rest_s=np.float32,  # the prices of the steps after it
    step=np.int32,
)


@by_pointer
class Dense(NamedTuple):
    """A network with one hidden layer."""

    per_most: Array  # one over the value of each fact that counts as 1
    weights: Array  # (facts, hidden)
    biases: Array
    output_weights: Array  # (outputs, hidden), in seconds
    output_biases: Array


@by_pointer
class Planning(NamedTuple):
    critic: Dense  # it reads a step's facts, and then its context
    policy: Dense
    tuning: Records  # one row
    skills: Records  # by their first roads, the best first
    first_skills: Array  # for each road, and one more
    steps: Records  # (roads, exits and then the arrival)
    step_facts: Array
    step_sums: Array  # the hidden layer's inputs from those facts
    sent_on_roads: Array
    priced_links: Records
    backward: Router  # its links lead from each road to those before it, with the exit in `turn`
    last_scores: Records  # by the trip's number, modulo their count
    # Scratch.
    asker: Records
    context: Array
    check_facts: Array
    hidden: Array
    plans: Array  # the steps of the vehicle's own plan, the search's, a model's, and the fastest by the live times
    scored: Records  # for each of those
    nodes: Records
    beams: Array  # this level's nodes, and the next's
    is_on_own: Array
    # These are empty except in training.
    check_notes: Records
    step_notes: Records
