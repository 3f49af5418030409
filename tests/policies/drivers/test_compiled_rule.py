"""The compiled `rule` is the one in Python, and a run can't tell which of them answered."""

import numpy as np
import pytest

import trafficsim
from trafficsim.engine.decisions.table import new_table
from trafficsim.engine.engine import Engine
from trafficsim.engine.jit.codes import ACTIONS
from trafficsim.engine.perception.situation import FACTS, unpack
from trafficsim.policies.drivers.builtin import rule
from trafficsim.policies.drivers.compiled_rule import answer_by_rule
from trafficsim.runtime.api import make_run


def test_it_gives_rules_action_whatever_the_facts():
    rng, table = np.random.default_rng(0), new_table(1 << 14)
    count = len(table.entries)
    applies = rng.uniform(0.1, 0.7, count)  # with few facts, a situation gets to the last rules
    codes = {fact: rng.integers(1, len(fact.values), count) * (rng.random(count) < applies) for fact in FACTS}
    table.entries["facts"] = sum(code << fact.shift for fact, code in codes.items())
    for entry in range(count):
        answer_by_rule(table, entry)
    expected = [rule(unpack(facts)) for facts in table.entries["facts"].tolist()]
    assert set(expected) == set(ACTIONS)
    assert [ACTIONS[code] for code in table.answers["action"]] == expected
    assert (table.answers == table.fallbacks).all()


@pytest.mark.parametrize("table_size", [4096, 8])
def test_the_journal_is_as_if_python_had_been_asked(monkeypatch, table_size):
    def files():
        folder = trafficsim.run("mixed-traffic", driver="rule", duration_s=200).folder
        return [(folder / name).read_text() for name in ("journal.jsonl", "trips.csv", "ticks.csv")]

    monkeypatch.setattr("trafficsim.engine.engine.FIRST_TABLE_SIZE", table_size)
    compiled = files()
    monkeypatch.setattr(Engine, "use_answerer", lambda engine, answerer: None)
    assert files() == compiled


@pytest.mark.parametrize(
    ("settings", "is_compiled"),
    [
        ({}, True),
        ({"driver.fallback": "forward"}, False),
        ({"driver.share": 0.5, "driver.others": "dqn"}, False),
        ({"clock.delay_ticks": 1}, False),
    ],
)
def test_only_a_run_that_rule_alone_drives_at_once_has_it(settings, is_compiled):
    run = make_run("crossroads", settings, driver="rule")
    run.start()
    assert bool(run.engine.table.answerer) == is_compiled
