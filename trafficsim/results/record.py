"""Holds all that a run's summary and its folder are made from, with the versions of what made it."""

import platform
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, NamedTuple

from trafficsim._input.files import read_bytes, read_text
from trafficsim._input.validation import Place
from trafficsim._util.paths import user_path
from trafficsim.engine.engine import Engine
from trafficsim.engine.recording.passages import Passages
from trafficsim.maps.formats import ending_of, format_of
from trafficsim.policies.decisions.decision import Decision
from trafficsim.policies.drivers.llm import LlmDriver
from trafficsim.policies.drivers.prompter import Prompter
from trafficsim.policies.drivers.review import Findings
from trafficsim.policies.kinds import groups_by_model
from trafficsim.policies.wording.schema import wording_path
from trafficsim.results.counts import CountStations
from trafficsim.results.journal import Journal
from trafficsim.results.trajectories import Trajectories
from trafficsim.scenarios import loading
from trafficsim.scenarios.assembly import Assembly
from trafficsim.scenarios.schema.road_users import LEARNED
from trafficsim.scenarios.schema.scenario import Scenario
from trafficsim.scenarios.tuned_models import Tuning

FORMAT = 1
NAVIGATOR_COPY = f"navigator{loading.WEIGHTS_SUFFIX}"
_COPY_NAMES = {"file": "map", "additional": "additional", "trips": "demand", "od": "od"}  # by their keys
_COPY_NAMES |= {"places_file": "places", "plans_file": "given-plans", "fixed_trips": "fixed-trips", "counts": "counts"}
# Those that take part in moving a vehicle or choosing its action.
PACKAGES = ("trafficsim", "numpy", "numba", "llvmlite", "onnxruntime", "tokenizers")


@dataclass
class Timing:
    """The wall time that each stage of a run took."""

    setup_s: float = 0.0
    compile_s: float = 0.0
    loop_s: float = 0.0
    reasons_s: float = 0.0

    @contextmanager
    def add(self, name: str) -> Iterator[None]:
        began = time.perf_counter()
        try:
            yield
        finally:
            setattr(self, name, getattr(self, name) + time.perf_counter() - began)

    def report(self, engine: Engine) -> dict[str, Any]:
        return {**asdict(self), "vehicle_updates": int(engine.totals["ledger_ticks"].sum())}


class InputFile(NamedTuple):
    """A file that the scenario refers to, as it was when the run began."""

    key: Place  # where the scenario names it
    copy_name: str
    content: bytes
    is_for_the_record: bool = False  # as code and shipped weights are. A saved scenario doesn't point to such a copy


@dataclass
class RunRecord:
    name: str
    scenario: Scenario
    inputs: list[InputFile]
    engine: Engine
    journal: Journal
    decisions: dict[str, Decision[Any]]  # by name, on or off
    llms: list[LlmDriver]  # one for each model
    timing: Timing
    assembly: Assembly
    trajectories: Trajectories | None = None
    count_stations: CountStations | None = None
    instructed_trips: Callable[[], list[dict[str, Any]]] = list
    tunings: dict[str, Tuning] = field(default_factory=dict)  # by name, for each model that was tuned
    unanswered: int = 0
    missed_deadlines: int | None = None
    audit: dict[str, Any] | None = None
    review: Findings | None = None
    # For a fork, whose model may never have been opened: the original's wording, and its lines of questions.jsonl.
    prompter: Prompter | None = None
    recorded_questions: Sequence[dict[str, Any]] = ()
    cut_short_by: Exception | None = None  # of reasons or the audit

    @property
    def passages(self) -> Passages | None:
        """Each road that each vehicle has driven, if `output.intervals_s` is set."""
        return self.engine.recorder.passages if self.engine.recorder else None

    @property
    def llm(self) -> LlmDriver | None:
        """The driver of `llm.model` if that drives or finds the way, or else the first persona's."""
        return self.llms[0] if self.llms else None


def city_files(scenario: Scenario) -> dict[Place, tuple[Path, str]]:
    """Returns the map's and the demand's files, each with the name of its copy in a run folder."""
    data, files = scenario.model_dump(include={"map", "demand", *_COPY_NAMES}), {}
    for place in loading.city_file_places(data):
        path, number = user_path(loading.value_at(data, place)), "".join(f"-{int(index) + 1}" for index in place[2:])
        name = _COPY_NAMES.get(str(place[0])) or _COPY_NAMES[str(place[1])]
        files[place] = path, f"{name}{number}{ending_of(path) or '.csv'}"
    return files


def has_includes(scenario: Scenario, place: Place, path: Path) -> bool:
    """Whether one of `city_files` takes in other files. Its copy then has their content, in place of their names."""
    is_sumo = "additional" in place or ("trips" in place and format_of(path) == "sumo")
    if not (is_sumo and scenario.corrections.whole_route_files):
        return False
    from trafficsim.maps.sumo.contents import may_include

    return may_include(path)


def read_inputs(scenario: Scenario, folder: Path | None = None) -> list[InputFile]:
    """For the scenario of a run folder, drivers' files are that `folder`'s copies."""
    inputs = []
    for place, (path, copy_name) in city_files(scenario).items():
        content = read_bytes(path, "the map's file") if ending_of(path) else read_text(path, "the demand").encode()
        if has_includes(scenario, place, path):
            from trafficsim.maps.sumo.contents import with_includes

            content = with_includes(path)
        inputs.append(InputFile(place, copy_name, content))
    if groups_by_model(scenario):
        text = read_text(wording_path(scenario.llm.wording), "the wording")
        inputs.append(InputFile(("llm", "wording"), "wording.toml", text.encode()))
    for place, (path, copy_name) in driver_files(scenario).items():
        content = read_bytes(folder / copy_name if folder else path, "the driver")
        inputs.append(InputFile(place, copy_name, content, is_for_the_record=copy_name.endswith(".py.txt")))
    if scenario.navigator.name == LEARNED:  # a later release may ship other skills under the same numbers
        from trafficsim.policies.routes.learned.weights import SHIPPED_NAVIGATOR

        content = read_bytes(SHIPPED_NAVIGATOR, "the weights")
        inputs.append(InputFile(("navigator", "name"), NAVIGATOR_COPY, content, is_for_the_record=True))
    return inputs


def driver_files(scenario: Scenario) -> dict[Place, tuple[Path, str]]:
    """Returns the files of code and of weights, each with the name of its copy in a run folder."""
    return {
        place: (user_path(file), _role(place) + (loading.WEIGHTS_SUFFIX if file == name else ".py.txt"))
        for place, name in named_drivers(scenario).items()
        if (file := loading.driver_file(name))
    }


def named_drivers(scenario: Scenario) -> dict[Place, str]:
    data = scenario.model_dump()
    return {place: name for place in loading.driver_places(data) if (name := loading.table_at(data, place)[place[-1]])}


def _role(place: Place) -> str:
    table, key = place[:2]
    if isinstance(key, int):
        return f"persona-{key + 1}"
    return key.replace("name", "driver") if table == "driver" else str(table)


@cache
def package_versions() -> dict[str, str | None]:
    versions = {name: _version(name) for name in PACKAGES}
    return {"python": platform.python_version(), "machine": platform.machine(), **versions}


def _version(name: str) -> str | None:
    try:
        return version(name)
    except PackageNotFoundError:
        return None
