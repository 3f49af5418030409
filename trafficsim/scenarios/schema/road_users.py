"""The keys for who is on the road, and how they find their way: cars, buses, riders, pedestrians and personas."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from trafficsim._input.typed_toml import word_key
from trafficsim._input.validation import Added, Table
from trafficsim.engine.trips.styles import Style
from trafficsim.errors import check_word
from trafficsim.scenarios.schema.city import WEEK_S, OneLine, RoadName

RoadUserName = Literal["car", "bus", "rider", "pedestrian"]


class Vehicle(Table):
    length_m: float = Field(default=5, ge=2, le=20, description="Bumper to bumper")
    min_gap_m: float = Field(default=2.5, ge=0.5, le=10, description="Kept to the vehicle ahead when standing")
    accel_mps2: float = Field(default=2.6, ge=0.5, le=10, description="Acceleration")
    brake_mps2: float = Field(default=4.5, ge=1, le=10, description="Ordinary braking; emergency braking is twice this")
    reaction_s: float = Field(default=1, ge=1, le=5, description="The time gap kept when following; at least a tick")
    dawdle: float = Field(default=0.5, ge=0, le=1, description="Krauss's random slowing, as a share of acceleration")
    speed_spread: float = Field(
        default=0.1, ge=0, le=0.4, description="Standard deviation of desired speed over the limit"
    )


def _driver() -> Any:
    return Field(default=None, description="Their driver; if unset, `driver.name`")


class Buses(Vehicle):
    length_m: float = Field(default=12, ge=2, le=20, description="Bumper to bumper")
    accel_mps2: float = Field(default=1.2, ge=0.5, le=10, description="Acceleration")
    brake_mps2: float = Field(default=4, ge=1, le=10, description="Ordinary braking")
    speed_spread: float = Field(default=0, ge=0, le=0.4, description="As in `[vehicle]`")
    top_speed_kmh: float = Field(default=80, ge=5, le=150, description="Whatever the limit")
    driver: str | None = _driver()


class BusStop(Table):
    road: RoadName = Field(description="The junctions that its road runs from and to, or a map's id for it")
    position_m: float | None = Field(default=None, description="Where the bus's front halts; if unset, the middle")
    dwell_s: int | None = Field(default=None, ge=1, le=3600, description="In place of the line's")


class BusLine(Table):
    name: str = Field(pattern=r"\S", description="For messages")
    route: list[str] = Field(min_length=2, description="Its first junction, each where it turns, and its last")
    every_s: int = Field(ge=1, le=WEEK_S, description="The time between buses")
    from_s: int = Field(default=0, ge=0, le=WEEK_S, description="When the first one leaves")
    dwell_s: int = Field(default=20, ge=1, le=3600, description="How long a bus stands at each stop")
    both_ways: bool = Field(default=False, description="As many run back, with a stop opposite each")
    stops: list[BusStop] = []


class Riders(Vehicle):
    length_m: float = Field(default=2.2, ge=2, le=20, description="Bumper to bumper")
    min_gap_m: float = Field(default=1.5, ge=0.5, le=10, description="Kept to the vehicle ahead when standing")
    accel_mps2: float = Field(default=3, ge=0.5, le=10, description="Acceleration")
    top_speed_kmh: float = Field(default=40, ge=5, le=150, description="Whatever the limit")
    trips_per_s: float = Field(default=0, ge=0, le=1000, description="Rounds that start, evenly spaced")
    drops: int = Field(default=3, ge=1, le=100, description="In each round, on the way to random junctions")
    dwell_s: int = Field(default=20, ge=1, le=3600, description="How long a drop takes")
    zone: str | None = Field(default=None, description="Where rounds start and drop; if unset, anywhere")
    driver: str | None = _driver()


class Pedestrians(Table):
    trips_per_s: float = Field(default=0, ge=0, le=1000, description="Walks that start, evenly spaced")
    zone: str | None = Field(default=None, description="Where walks start and end; if unset, anywhere")
    farthest_m: float = Field(default=450, gt=0, le=5000, description="Between a walk's two junctions, in a line")
    speed_kmh: float = Field(default=4.8, ge=1, le=20, description="Their mean speed")
    speed_spread: float = Field(default=0.15, ge=0, le=0.4, description="Its standard deviation over that")
    size_m: float = Field(default=0.5, ge=0.2, le=1, description="Across the shoulders")
    driver: str | None = _driver()


class Persona(Table):
    name: str = Field(pattern=r"^\w[\w -]{0,39}$", description="Its group in the results: letters, digits and spaces")
    share: float = Field(ge=0, le=1, description="Of the trips of its kind")
    road_user: RoadUserName = Field(default="car", description="`car`, `bus`, `rider` or `pedestrian`")
    text: OneLine = Field(default="", description="Goes into each of its questions")
    driver: str | None = Field(default=None, description="If unset, that of its kind")
    model: str | None = Field(default=None, min_length=1, description="Or a model of its own, in place of `llm.model`")
    style: Annotated[Style, Added] = Style()

    @model_validator(mode="after")
    def _has_one_driver(self) -> Self:
        if self.model is not None and self.driver not in (None, "llm"):
            raise ValueError(f"it has a model, so its driver can't be {self.driver}.")
        if self.road_user == "pedestrian" and self.style != Style():
            raise ValueError("a pedestrian has no driving style.")
        return self


class StylePolicy(Table):
    name: str = Field(default="none", description="Who sets styles: `none`, `llm`, `random` or `FILE.py:FUNCTION`")
    late_after_s: int = Field(
        default=90, ge=1, le=WEEK_S, description="A trip is running late once it has stood, or waited to start, so long"
    )


LEARNED = "learned"
NAVIGATORS = ("static", "live", "random", "llm", LEARNED)


class Navigator(Table):
    name: str = Field(
        default="static",
        description="`static`, `live`, `random`, `llm`, `learned`, `FILE.safetensors` or `FILE.py:FUNCTION`",
    )
    share: Annotated[float, Added] = Field(
        default=1, ge=0, le=1, description="The share of trips that have it. The rest go as under `static`"
    )
    every_s: int = Field(default=180, ge=20, le=WEEK_S, description="With no news, a vehicle thinks again this often")
    candidates: int = Field(
        default=3, ge=2, le=4, description="The most routes that `random`, `llm` and a function choose among"
    )
    least_saving_s: float = Field(default=20, ge=0.01, description="`live` changes route to save at least this")
    least_saving_share: float = Field(default=0.2, ge=0, lt=1, description="And at least this share of what is left")
    check_s: Annotated[int, Added] = Field(
        default=60, ge=20, le=WEEK_S, description="In place of `every_s`, how often a learned one scores each plan"
    )
    beam: Annotated[int, Added] = Field(default=3, ge=1, le=32, description="How many steps its search goes on with")
    replanning: Annotated[Literal["learned", "threshold"], Added] = Field(
        default="learned", description="What says when it plans again: its policy, or fixed thresholds on the score"
    )
    skills: Annotated[bool, Added] = Field(
        default=True, description="Whether it uses any skills that it has for the city"
    )
    model_proposes: Annotated[bool, Added] = Field(
        default=False, description="Whether it also scores the route that `llm` would take"
    )

    @property
    def is_learned(self) -> bool:
        return self.name == LEARNED or self.name.lower().endswith(".safetensors")

    @property
    def asks_a_model(self) -> bool:
        return self.name == "llm" or (self.is_learned and self.model_proposes)

    @field_validator("name")
    @classmethod
    def _is_known(cls, name: str) -> str:
        if ".py:" in name or name.startswith("sandbox:") or name.endswith("()"):  # the last was passed from Python
            return name
        if name.lower().endswith(".safetensors"):
            return name
        check_word(word_key(name), NAVIGATORS, "a navigator, FILE.safetensors or FILE.py:FUNCTION")
        return word_key(name)


class InstructedTrip(Table):
    instruction: str = Field(pattern=r"\S", max_length=500, description="A sentence, as for `trafficsim navigate`")
    depart_s: int = Field(default=0, ge=0, le=WEEK_S, description="When it leaves")
    origin: str | None = Field(default=None, description="A junction, if the sentence names no start")
    destination: str | None = Field(default=None, description="A junction, if the sentence names no goal")
