"""The decision table: one entry for each situation met so far."""

import numpy as np

from trafficsim.engine.codes import NOTHING
from trafficsim.engine.kernel import Record, entry_point, kernel
from trafficsim.engine.luck import scramble
from trafficsim.engine.state import CHOICE, ENTRY, Table

UNSEEN = 0  # entry 0 matches no situation, and marks an empty bucket


def new_table(capacity: int) -> Table:
    """`capacity` is a power of two."""
    table = Table(
        buckets=np.zeros(2 * capacity, np.int32),
        entries=np.zeros(capacity, ENTRY),
        answers=np.zeros(capacity, CHOICE),
        fallbacks=np.zeros(capacity, CHOICE),
    )
    table.entries["situation"][UNSEEN] = NOTHING
    return table


def grown(full: Table) -> Table:
    size = len(full.entries)
    table = new_table(4 * size)
    table.entries[:size], table.answers[:size], table.fallbacks[:size] = full.entries, full.answers, full.fallbacks
    _index(table, size)
    return table


@kernel
def look_up(table: Table, clock: Record, situation: int, view: int) -> int:
    """The situation's entry, which is added, unanswered, if it is new."""
    bucket = _bucket(table, situation, view)
    if table.buckets[bucket] == UNSEEN:
        if clock.entries == len(table.entries):
            clock.table_full = True
            return UNSEEN
        table.buckets[bucket] = clock.entries
        table.entries[clock.entries].situation, table.entries[clock.entries].surroundings = situation, view
        clock.entries += 1
    table.entries[table.buckets[bucket]].entered += 1
    return int(table.buckets[bucket])


@kernel
def _bucket(table: Table, situation: int, view: int) -> int:
    """The bucket that holds the situation, or the empty one where it belongs."""
    last = len(table.buckets) - 1
    bucket = scramble(situation + 31 * view) & last
    while table.buckets[bucket] != UNSEEN:
        entry = table.entries[table.buckets[bucket]]
        if entry.situation == situation and entry.surroundings == view:
            break
        bucket = (bucket + 1) & last
    return bucket


@entry_point
def _index(table: Table, entries: int) -> None:
    for index in range(UNSEEN + 1, entries):
        table.buckets[_bucket(table, table.entries[index].situation, table.entries[index].surroundings)] = index
