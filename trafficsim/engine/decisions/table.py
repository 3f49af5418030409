"""The decision table: one entry for each situation met so far."""

import numpy as np

from trafficsim.engine.jit.codes import NOTHING, UNANSWERED, Body
from trafficsim.engine.jit.kernel import Array, Records, call_address, entry_point, indices, kernel, phase
from trafficsim.engine.jit.worklist import note_if
from trafficsim.engine.network.graph import Network
from trafficsim.engine.perception.view import pack_view
from trafficsim.engine.state import CHOICE, ENTRY, RECENT_ROWS, DecisionTable, Routes, Rules, Traffic

UNSEEN = 0  # entry 0 matches no situation, and marks an empty bucket
_HASH_FACTOR = 0x2545F4914F6CDD1D  # odd, with well mixed bits


def new_table(capacity: int) -> DecisionTable:
    """An empty table. `capacity` must be a power of two."""
    table = DecisionTable(
        buckets=np.zeros(8 * capacity, np.uint32),
        entries=np.zeros(capacity, ENTRY),
        answers=np.zeros(capacity, CHOICE),
        fallbacks=np.zeros(capacity, CHOICE),
        size=np.array([UNSEEN + 1]),
        answerer=0,
    )
    table.entries["facts"][UNSEEN] = NOTHING
    table.answers["action"] = UNANSWERED
    return table


def grown(full: DecisionTable) -> DecisionTable:
    size = len(full.entries)
    table = new_table(4 * size)._replace(size=full.size, answerer=full.answerer)
    table.entries[:size], table.answers[:size], table.fallbacks[:size] = full.entries, full.answers, full.fallbacks
    _rebuild_buckets(table, size)
    return table


@phase
def look_up(network: Network, traffic: Traffic, routes: Routes, table: DecisionTable, rules: Rules) -> None:
    """Find each deciding vehicle's entry, and list those that have none."""
    region, misses, unsure, count = traffic.region[0], 0, traffic.worklists[0], 0
    has_more = rules.with_view or rules.quote_mask != 0  # than facts and memory
    for index in indices(0, region.deciders):  # nearly all were met lately, and this loop has no branch
        slot = traffic.deciders[index]
        facts = traffic.plans.situation[slot] & rules.entry_facts_mask
        memory = traffic.sight.memory[slot] & rules.entry_memory_mask
        recent = traffic.recent[_mixed(facts, memory, 0, 0) % RECENT_ROWS]
        traffic.plans.entry[slot] = recent.entry
        count = note_if((recent.facts ^ facts) | (recent.memory ^ memory) != 0, slot, unsure, count)
    for slot in unsure[:count]:
        facts, view, quotes = traffic.plans.situation[slot] & rules.entry_facts_mask, 0, 0
        memory = traffic.sight.memory[slot] & rules.entry_memory_mask
        if rules.with_view:
            car = traffic.bodies[slot]
            if car.kind == Body.VEHICLE:
                view = pack_view(traffic.bodies, traffic.lanes, car, network.lanes[car.lane])
        if rules.quote_mask:
            quotes = routes.trips[traffic.bodies[slot].row].quotes
        entry = traffic.plans.entry[slot] = table.buckets[_bucket(table, facts, memory, view, quotes)]
        if entry == UNSEEN:
            miss = traffic.misses[misses]
            miss.slot, miss.facts, miss.memory, miss.surroundings, miss.quotes = slot, facts, memory, view, quotes
            misses += 1
        elif not has_more:
            recent = traffic.recent[_mixed(facts, memory, 0, 0) % RECENT_ROWS]
            recent.facts, recent.memory, recent.entry = facts, memory, entry
    is_alone = len(traffic.regions) == 1  # or else other threads are reading the table
    if table.answerer and is_alone and 0 < misses <= len(table.entries) - table.size[0]:
        misses -= _add_entries(table, traffic.misses[:misses], traffic.plans.entry, region.tick)
    region.misses = misses


@entry_point
def add_entries(table: DecisionTable, misses: Records, slot_entries: Array, tick: int) -> int:
    return _add_entries(table, misses, slot_entries, tick)


@phase
def _add_entries(table: DecisionTable, misses: Records, slot_entries: Array, tick: int) -> int:
    """Give the missed situations entries. Returns how many misses there was room for."""
    for index in range(len(misses)):
        miss, size = misses[index], table.size[0]
        bucket = _bucket(table, miss.facts, miss.memory, miss.surroundings, miss.quotes)
        if table.buckets[bucket] == UNSEEN:
            if size == len(table.entries):
                return index
            new = table.entries[size]
            new.facts, new.memory, new.surroundings = miss.facts, miss.memory, miss.surroundings
            new.quotes, new.met_tick = miss.quotes, tick
            table.buckets[bucket], table.size[0] = size, size + 1
            if table.answerer:
                call_address(table.answerer, (table, size))
        slot_entries[miss.slot] = table.buckets[bucket]
        table.entries[table.buckets[bucket]].waiting += 1
    return len(misses)


@kernel
def _bucket(table: DecisionTable, facts: int, memory: int, view: int, quotes: int) -> int:
    """The bucket that holds the situation, or the empty one where it belongs."""
    bucket = np.uint32(_mixed(facts, memory, view, quotes) & (len(table.buckets) - 1))
    while table.buckets[bucket] != UNSEEN:
        entry = table.entries[table.buckets[bucket]]
        differences = (entry.facts ^ facts) | (entry.memory ^ memory) | (entry.surroundings ^ view)
        if differences | (entry.quotes ^ quotes) == 0:
            break
        bucket = np.uint32((bucket + 1) & (len(table.buckets) - 1))
    return bucket  # type: ignore[return-value]


@kernel
def _mixed(facts: int, memory: int, view: int, quotes: int) -> int:
    mixed = (facts ^ memory << 33 ^ (view ^ quotes * _HASH_FACTOR) * _HASH_FACTOR) * _HASH_FACTOR
    return np.int64(np.uint64(mixed) >> np.uint64(37))  # type: ignore[return-value]


@entry_point
def _rebuild_buckets(table: DecisionTable, entries: int) -> None:
    for index in range(UNSEEN + 1, entries):
        entry = table.entries[index]
        table.buckets[_bucket(table, entry.facts, entry.memory, entry.surroundings, entry.quotes)] = index
