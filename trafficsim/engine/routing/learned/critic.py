"""The critic: how long a step will take, and the chance of a timely arrival after it."""

from math import exp, sqrt

import numpy as np

from trafficsim.engine.jit.codes import NOTHING, Turn
from trafficsim.engine.jit.kernel import Array, Record, indices, kernel, phase
from trafficsim.engine.routing.learned.facts import CONTEXT, CONTEXT_WIDTH, STEP_WIDTH
from trafficsim.engine.routing.learned.layouts import HORIZON, Planning
from trafficsim.engine.state import EXIT_BITS, ONCE_MORE, Routes

NEAR_S = 30.0
LEAST_SPREAD_S = 20.0  # the doubt about a plan's time grows with the root of that time and this
QUICKEST_SHARE = 0.95  # of its free-flow time, which no step is expected to beat
UNITS_PER_S = 1024  # the hidden units are summed as integers, since a sum of floats can't be vectorised


@kernel
def state_of(planning: Planning, step: int) -> Record:
    return planning.steps[np.uint32(step >> EXIT_BITS), np.uint32(step & (ONCE_MORE - 1))]


@kernel
def put_context(planning: Planning, column: int, value: float) -> None:
    planning.context[column] = min(value * planning.critic.per_most[STEP_WIDTH + column], 1.0)


@kernel
def put_sent(planning: Planning, step: int) -> None:
    own = state_of(planning, step)
    put_context(planning, CONTEXT.sent, own.sent * own.per_lane)
    put_context(planning, CONTEXT.sent_on_road, planning.sent_on_roads[step >> EXIT_BITS] * own.per_road_lane)


@kernel
def expected_s(planning: Planning, step: int, free_s: float) -> float:
    """The time that a step will take in the present `context`."""
    critic, context, total = planning.critic, planning.context, np.int32(0)
    sums = planning.step_sums[np.uint32(step >> EXIT_BITS), np.uint32(step & (ONCE_MORE - 1))]
    for unit in indices(0, len(sums)):
        value = sums[unit]
        for column in indices(0, CONTEXT_WIDTH):
            value += critic.weights[np.uint64(STEP_WIDTH) + column, unit] * context[column]
        value = value if value > np.float32(0) else np.float32(0)
        total = np.int32(total + np.int32(value * critic.output_weights[0, unit] * np.float32(UNITS_PER_S)))
    more_s = total / UNITS_PER_S + critic.output_biases[0]
    return float(max(free_s + state_of(planning, step).delay_s + more_s, QUICKEST_SHARE * free_s))


@phase
def step_time_s(planning: Planning, routes: Routes, step: int, ahead_s: float, last_turn: int) -> float:
    """The time of a step that the asker begins `ahead_s` from now. `last_turn` is NONE for its first."""
    own, asker, is_first = state_of(planning, step), planning.asker[0], last_turn == Turn.NONE
    share_left, starts = asker.share_left if is_first else 1.0, is_first and asker.is_departure
    into_s, is_green = 0.0, False
    if own.cycle_s:
        into_s = asker.tick + ahead_s + share_left * own.line_s - own.green_from_s
        into_s -= own.cycle_s * np.floor(into_s / own.cycle_s)
        is_green = into_s < own.green_s
    put_sent(planning, step)
    put_context(planning, CONTEXT.has_context, 1.0)
    put_context(planning, CONTEXT.ahead_s, ahead_s)
    put_context(planning, CONTEXT.nearness, NEAR_S / (NEAR_S + ahead_s))
    put_context(planning, CONTEXT.after_left, 1.0 * (last_turn == Turn.LEFT))
    put_context(planning, CONTEXT.after_right, 1.0 * (last_turn == Turn.RIGHT))
    put_context(planning, CONTEXT.starts, 1.0 * starts)
    queues = starts and routes.origins[step >> EXIT_BITS].first_waiting != NOTHING
    put_context(planning, CONTEXT.queues_to_start, 1.0 * queues)
    put_context(planning, CONTEXT.driven_share, 1.0 - share_left)
    put_context(planning, CONTEXT.vehicles_ahead, 1.0 * is_first * asker.vehicles_ahead)
    put_context(planning, CONTEXT.red_s, (not is_green) * (own.cycle_s - into_s))
    put_context(planning, CONTEXT.green_left_s, is_green * (own.green_s - into_s))
    put_context(planning, CONTEXT.green_age_s, is_green * into_s)
    return expected_s(planning, step, own.free_s - (1 - share_left) * own.line_s)


@kernel
def chance_of(planning: Planning, time_s: float, price_s: float) -> float:
    """The chance that the asker is timely, if it is expected to arrive in `time_s` by a plan of this price."""
    spare = (planning.asker[0].slack_s - time_s) / sqrt(price_s + LEAST_SPREAD_S)
    return 1 / (1 + exp(-planning.tuning[0].chance_slope * spare - planning.tuning[0].chance_bias))


@phase
def score_plan(planning: Planning, routes: Routes, which: int, note: int) -> None:
    """Fill in one of `scored`, whose `count` is set. Unless `note` is NOTHING, fill that row of `step_notes` too."""
    steps, plan, time_s = planning.plans[which], planning.scored[which], float(planning.asker[0].ahead_s)
    plan.price_s = plan.penalty_s = plan.worst_delay_s = plan.worst_step = plan.turns = 0
    for index in range(plan.count):
        own = state_of(planning, steps[index])
        plan.price_s += own.price_s
        plan.turns += own.turn > Turn.FORWARD
        if index < plan.count - 1:
            plan.penalty_s += routes.router.links[steps[index] >> EXIT_BITS, steps[index] % ONCE_MORE].penalty_s
    rest_s, last_turn = float(plan.price_s), Turn.NONE.value
    for index in range(min(plan.count, HORIZON)):
        own, takes_s = state_of(planning, steps[index]), step_time_s(planning, routes, steps[index], time_s, last_turn)
        time_s, rest_s, last_turn = time_s + takes_s, rest_s - own.price_s, max(own.turn, Turn.FORWARD.value)
        plan.scores[index] = int(100 * chance_of(planning, time_s + rest_s, plan.price_s) + 0.5)
        if takes_s - own.free_s > plan.worst_delay_s:
            plan.worst_delay_s, plan.worst_step = takes_s - own.free_s, index
        if note != NOTHING:
            _note_step(planning, planning.step_notes[note, index], steps, index, rest_s)
    plan.time_s = time_s + rest_s


@kernel
def _note_step(planning: Planning, note: Record, steps: Array, index: int, rest_s: float) -> None:
    step, own = steps[index], state_of(planning, steps[index])
    for column in range(STEP_WIDTH):
        note.facts[column] = planning.step_facts[step >> EXIT_BITS, step % ONCE_MORE, column]
    for column in range(CONTEXT_WIDTH):
        note.facts[STEP_WIDTH + column] = planning.context[column]
    note.free_s = own.free_s - (index == 0) * (1 - planning.asker[0].share_left) * own.line_s
    note.delay_s, note.sent, note.rest_s, note.step = own.delay_s, own.sent * own.per_lane, rest_s, step
