"""The manual's reference tables say what the code says."""

import json
import re
from pathlib import Path
from typing import get_args, get_origin

import pytest

import trafficsim
from trafficsim._input.validation import Table
from trafficsim.engine.jit.codes import Cause, names
from trafficsim.engine.perception.situation import FACTS
from trafficsim.policies.signals.facts import PHASE_FACTS
from trafficsim.policies.signals.function import ARGUMENTS
from trafficsim.scenarios.schema.city import Map
from trafficsim.scenarios.schema.scenario import Scenario
from trafficsim.studies.schema import Study
from trafficsim.training.hyperparameters import SignalTraining, Training
from trafficsim.training.language.recipe import ModelTraining

DOCS = Path(__file__).parents[1] / "docs"


def fact_rows(facts=FACTS):
    for fact in facts:
        values = ", ".join(f"`{value}`" for value in fact.values) if fact.values[0] else "bool"
        yield f"| `{fact.name}` | {values} | {fact.meaning} |"


def key_rows(schema=Scenario, table=""):
    for name, field in schema.model_fields.items():
        inner = get_args(field.annotation)[0] if get_origin(field.annotation) is list else field.annotation
        if name == "map":  # it has a page of its own
            continue
        if isinstance(inner, type) and issubclass(inner, Table):
            yield from key_rows(inner, f"{table}{name}.")
        else:
            default = (
                "required"
                if field.is_required()
                else "unset"
                if field.default is None
                else f"`{json.dumps(field.default)}`"
            )
            yield f"| `{table}{name}` | {default} | {field.description} |"


TABLES = {
    "drivers.md": fact_rows,
    "scenarios.md": key_rows,
    "maps.md": lambda: key_rows(Map, "map."),
    "compare.md": lambda: key_rows(Study),
    "learning.md": lambda: key_rows(Training),
    "tuning.md": lambda: key_rows(ModelTraining),
    "signals.md": lambda: [
        *key_rows(SignalTraining),
        *fact_rows(PHASE_FACTS),
        *(f"| `{name}` | {meaning} |" for name, meaning in ARGUMENTS.items()),
    ],
}


@pytest.mark.parametrize(("page", "rows"), TABLES.items())
def test_every_fact_and_key_has_its_row(page, rows):
    lines = (DOCS / page).read_text("utf-8").splitlines()
    assert [row for row in rows() if row not in lines] == []


def test_every_cause_is_listed():
    assert {*names(Cause)} <= {*re.findall(r"`(\w+)`", (DOCS / "drivers.md").read_text("utf-8"))}


def test_every_key_and_column_of_a_run_folder_is_explained():
    settings = {"buses.driver": "dqn", "output.trajectories_every_s": 60}
    settings |= {"output.intervals_s": 30, "metrics.warm_up_s": 1}
    result = trafficsim.run("mixed-traffic", driver="rule", duration_s=60, settings=settings)
    pages = "".join((DOCS / page).read_text("utf-8") for page in ("results.md", "intervals.md"))
    words = {*re.findall(r"\w+", " ".join(re.findall(r"`(.+?)`", pages)))}
    tables = [*(result.summary | {"groups": None}).values(), result.summary["groups"]["late"]]
    nested = [key for value in tables if isinstance(value, dict) for key in value]
    columns = [
        (result.folder / f"{name}.csv").read_text().partition("\n")[0]
        for name in ("trips", "ticks", "roads", "junctions", "trajectories", "intervals", "turns")
    ]
    assert {*result.summary, *nested, *",".join(columns).split(",")} - words == set()


@pytest.mark.parametrize("page", ["scenarios.md", "city.md", "road-users.md", "styles.md"])
def test_the_scenario_examples_run(page):
    examples = re.findall(r"```toml\n(.*?)```", (DOCS / page).read_text("utf-8"), re.S)
    Path("joined.toml").write_text("\n".join(examples), "utf-8")
    settings = {"demand.initial_vehicles": 50}
    assert examples and trafficsim.run("joined.toml", driver="rule", settings=settings).summary["trips"]["arrived"]


@pytest.mark.parametrize(
    "page",
    [
        "python.md",
        "steering.md",
        "traci.md",
        "navigators.md",
        "drivers.md",
        "styles.md",
        "learning.md",
        "signals.md",
        "intervals.md",
    ],
)
def test_the_python_examples_run(page):
    examples = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.S)
    assert examples
    for example in examples:
        exec(example, {})
