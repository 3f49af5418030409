"""What the critic and the replanning policy read. Each fact has the value that counts as 1, and is cut off there."""

from collections import namedtuple
from typing import Any

# Of a step, as of the last time that the travel times were worked out.
STEP_FACTS = {
    "free_s": 80,  # at the speed limits
    "length_m": 300,
    "limit_mps": 20,
    "lanes": 4,
    "exit_lanes": 4,  # those that allow its exit
    "turns_left": 1,
    "turns_right": 1,
    "arrives": 1,
    "has_light": 1,
    "green_share": 1,  # by the junction's plan
    "has_timetable": 1,  # its lights keep to fixed times
    "gives_way": 1,
    "delay_s": 150,  # by the live times
    "is_blocked": 1,
    "has_blockage": 1,  # in any of its exit's lanes
    "queue": 30,  # the vehicles in the emptiest of those lanes
    "fullness": 1,
    "flow": 40,  # how often that lane has been driven of late
    "fullness_beyond": 1,
    "delay_beyond_s": 150,
}
# Of a step in one vehicle's plan. The first two are all that a price knows.
CONTEXT_FACTS = {
    "sent": 40,  # the vehicles just sent by this step, for each of its lanes
    "sent_on_road": 40,  # and on its road, by any exit
    "has_context": 1,
    "ahead_s": 200,  # until the vehicle gets to it
    "nearness": 1,
    "after_left": 1,  # the turn of the step before
    "after_right": 1,
    "starts": 1,
    "queues_to_start": 1,
    "driven_share": 1,  # of the road that the vehicle is on
    "vehicles_ahead": 30,  # in its lane there
    "red_s": 60,  # by the timetable, when it would reach the line
    "green_left_s": 40,
    "green_age_s": 40,
}
PRICE_CONTEXT = 2
# Of a vehicle and its plan, for deciding whether to think again.
CHECK_FACTS = {
    "score": 1,
    "last_score": 1,
    "score_before": 1,
    "is_departure": 1,
    "is_incident": 1,
    "is_jam": 1,
    "left_s": 600,
    "steps_left": 30,
    "turns_left": 6,
    "worst_delay_s": 150,  # of any one step
    "over_least_s": 100,  # its plan's time, over a lower bound on any plan's
    "over_price_s": 60,
    "under_price_s": 60,
}


def _columns(facts: dict[str, int]) -> Any:
    return namedtuple("Columns", facts)(*range(len(facts)))


STEP, CONTEXT, CHECKED = map(_columns, (STEP_FACTS, CONTEXT_FACTS, CHECK_FACTS))
STEP_WIDTH, CONTEXT_WIDTH, CHECK_WIDTH = map(len, (STEP_FACTS, CONTEXT_FACTS, CHECK_FACTS))
