"""The decision table: one entry for each situation met so far."""

import numpy as np

from trafficsim.engine.codes import NOTHING, UNANSWERED
from trafficsim.engine.kernel import entry_point, kernel, phase
from trafficsim.engine.network import Network
from trafficsim.engine.state import CHOICE, ENTRY, Routes, Rules, Table, Traffic
from trafficsim.engine.view import look_around

UNSEEN = 0  # entry 0 matches no situation, and marks an empty bucket
_SPREAD = 0x2545F4914F6CDD1D  # odd, with well mixed bits


def new_table(capacity: int) -> Table:
    """`capacity` is a power of two."""
    table = Table(
        buckets=np.zeros(8 * capacity, np.uint32),
        entries=np.zeros(capacity, ENTRY),
        answers=np.zeros(capacity, CHOICE),
        fallbacks=np.zeros(capacity, CHOICE),
    )
    table.entries["situation"][UNSEEN] = NOTHING
    table.answers["action"] = UNANSWERED
    return table


def grown(full: Table) -> Table:
    size = len(full.entries)
    table = new_table(4 * size)
    table.entries[:size], table.answers[:size], table.fallbacks[:size] = full.entries, full.answers, full.fallbacks
    _index(table, size)
    return table


@phase
def look_up(network: Network, traffic: Traffic, routes: Routes, table: Table, rules: Rules) -> None:
    """Find each deciding vehicle's entry; a new one is added, unanswered. After `table_full`, run it again."""
    clock = traffic.clock[0]
    for index in range(clock.deciders):
        slot = traffic.deciders[index]
        car, situation = traffic.bodies[slot], traffic.plans.situation[slot]
        view = look_around(traffic, car, network.lanes[car.lane]) if rules.with_view else 0
        quotes = routes.trips[car.trip].quotes if rules.quote_mask else 0
        bucket = _bucket(table, situation, view, quotes)
        if table.buckets[bucket] == UNSEEN:
            if clock.entries == len(table.entries):
                clock.table_full = True
                return
            table.buckets[bucket] = clock.entries
            new = table.entries[clock.entries]
            new.situation, new.surroundings, new.quotes = situation, view, quotes
            clock.entries += 1
        entry = table.buckets[bucket]
        if entry >= clock.answered:
            table.entries[entry].waiting += entry != car.entry
        car.entry = entry


@kernel
def _bucket(table: Table, situation: int, view: int, quotes: int) -> int:
    """The bucket that holds the situation, or the empty one where it belongs."""
    last = len(table.buckets) - 1
    bucket = (situation ^ (view ^ quotes * _SPREAD) * _SPREAD) * _SPREAD >> 37 & last
    while table.buckets[bucket] != UNSEEN:
        entry = table.entries[table.buckets[bucket]]
        if entry.situation == situation and entry.surroundings == view and entry.quotes == quotes:
            break
        bucket = (bucket + 1) & last
    return bucket


@entry_point
def _index(table: Table, entries: int) -> None:
    for index in range(UNSEEN + 1, entries):
        entry = table.entries[index]
        table.buckets[_bucket(table, entry.situation, entry.surroundings, entry.quotes)] = index
