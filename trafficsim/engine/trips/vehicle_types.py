"""Each vehicle type's size and dynamics."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from trafficsim.engine.jit.codes import FAR_M, RoadUser
from trafficsim.engine.jit.kernel import Record, Records, kernel
from trafficsim.engine.jit.worklist import BLOCK
from trafficsim.engine.network.permissions import VehicleClass
from trafficsim.engine.state import VEHICLE_TYPE, Physics, Routes, Traffic

MOST_VEHICLE_TYPES = 256
EMERGENCY_FACTOR = 2  # times ordinary braking


class VehicleType(NamedTuple):
    road_user: RoadUser
    length_m: float
    speed_spread: float
    top_mps: float = FAR_M  # a pedestrian's usual speed
    min_gap_m: float = 0
    accel_mps2: float = 1
    brake_mps2: float = 1
    reaction_s: float = 1
    dawdle: float = 0
    starts_standing: bool = False
    cruise_mps: float = FAR_M  # it takes any higher limit as this one, as a cyclist does
    vehicle_class: int = 0  # a `VehicleClass`; with 0, a bus's or a car's, by its road user

    @property
    def class_bit(self) -> VehicleClass:
        usual = VehicleClass.BUS if self.road_user == RoadUser.BUS else VehicleClass.PASSENGER
        return VehicleClass(self.vehicle_class or usual)


def vehicle_type_table(vehicle_types: Sequence[VehicleType]) -> Records:
    table = np.zeros(len(vehicle_types), VEHICLE_TYPE)
    for name, column in zip(VehicleType._fields, zip(*vehicle_types, strict=True), strict=True):
        table[name] = column
    table["vehicle_class"] = [each.class_bit for each in vehicle_types]
    vehicles = table[table["road_user"] != RoadUser.PEDESTRIAN]
    table["emergency_brake_mps2"] = EMERGENCY_FACTOR * table["brake_mps2"]
    table["hardest_brake_mps2"], table["shortest_m"] = vehicles["brake_mps2"].max(), vehicles["length_m"].min()
    table["per_brake"], table["per_hardest_brake"] = 1 / table["brake_mps2"], 1 / table["hardest_brake_mps2"]
    return table


def worst_case(table: Records) -> Physics:
    """What to assume of a vehicle that is out of sight: the longest, the slowest to react and to brake."""
    vehicles = table[table["road_user"] != RoadUser.PEDESTRIAN]
    worst = {name: np.min if name.endswith("brake_mps2") else np.max for name in Physics._fields}
    return Physics(**{name: float(pick(vehicles[name])) for name, pick in worst.items()})


@kernel
def physics_of(traffic: Traffic, car: Record) -> Physics:
    return physics_in(traffic.vehicle_types[car.vehicle_type])


@kernel
def physics_in(vehicle_type: Record) -> Physics:
    return Physics(
        vehicle_type.length_m,
        vehicle_type.min_gap_m,
        vehicle_type.accel_mps2,
        vehicle_type.brake_mps2,
        vehicle_type.emergency_brake_mps2,
        vehicle_type.reaction_s,
        vehicle_type.dawdle,
        vehicle_type.speed_spread,
        vehicle_type.top_mps,
        vehicle_type.hardest_brake_mps2,
        vehicle_type.shortest_m,
        vehicle_type.per_brake,
        vehicle_type.per_hardest_brake,
    )


@kernel
def gather_physics(traffic: Traffic, place: np.uint64, own: Record) -> None:
    """Copy a vehicle type's dynamics to a place in the block's columns. A loop that looked it up wouldn't vectorise."""
    columns = traffic.block_physics
    columns[_at(0, place)], columns[_at(1, place)] = own.min_gap_m, own.accel_mps2
    columns[_at(4, place)], columns[_at(5, place)] = own.reaction_s, own.dawdle
    gather_brakes(traffic, place, own)


@kernel
def gather_brakes(traffic: Traffic, place: np.uint64, own: Record) -> None:
    traffic.block_physics[_at(2, place)], traffic.block_physics[_at(3, place)] = own.brake_mps2, own.per_brake


@kernel
def gathered_physics(traffic: Traffic, place: np.uint64, worst: Physics) -> Physics:
    """What following and braking need of the vehicle at this place in the block. The rest is the worst case's."""
    columns, brake_mps2 = traffic.block_physics, traffic.block_physics[_at(2, place)]
    return Physics(
        worst.length_m,
        columns[_at(0, place)],
        columns[_at(1, place)],
        brake_mps2,
        EMERGENCY_FACTOR * brake_mps2,
        columns[_at(4, place)],
        columns[_at(5, place)],
        worst.speed_spread,
        worst.top_mps,
        worst.hardest_brake_mps2,
        worst.shortest_m,
        columns[_at(3, place)],
        worst.per_hardest_brake,
    )


@kernel
def _at(column: int, place: Any) -> Any:
    return np.uint64(column * BLOCK) + place


@kernel
def class_of(routes: Routes, vehicle: Record) -> int:
    """The `VehicleClass` of a body or a trip."""
    return int(routes.vehicle_types[vehicle.vehicle_type].vehicle_class)


@kernel
def is_bus(traffic: Traffic, car: Record) -> bool:
    return bool(traffic.vehicle_types[car.vehicle_type].road_user == RoadUser.BUS)
