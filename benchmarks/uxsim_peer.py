"""A grid scenario in UXsim's C++ engine, vehicle by vehicle: the same streets, signals, trips and routes."""

import time

from cities import routes
from uxsim import World

from trafficsim.scenarios.assembly import Assembly


def updates_per_s(assembly: Assembly) -> float:
    """With its vehicle logs off, and without its first step, in which it works out routes."""
    scenario, network, names = assembly.scenario, assembly.city.network, assembly.city.junction_names
    quiet = {"print_mode": 0, "save_mode": 0, "show_progress": 0, "vehicle_logging_timestep_interval": -1}
    world = World(cpp=True, deltan=1, tmax=scenario.duration_s, duo_update_time=10**6, random_seed=0, **quiet)
    half_cycle_s = scenario.signals.green_s + scenario.signals.yellow_s
    for name, (x_m, y_m, phases) in zip(names, network.junctions[["x_m", "y_m", "phase_count"]].tolist(), strict=True):
        world.addNode(name, x_m, y_m, signal=[half_cycle_s] * 2 if phases else [0])
    ends, east_m = network.roads[["start", "end"]].tolist(), network.junctions["x_m"]
    links = [
        world.addLink(
            f"r{number}",
            names[start],
            names[end],
            length=scenario.grid.block_m,
            free_flow_speed=scenario.grid.speed_kmh / 3.6,
            jam_density_per_lane=1 / (scenario.vehicle.length_m + scenario.vehicle.min_gap_m),
            number_of_lanes=scenario.grid.lanes,
            signal_group=[int(east_m[start] != east_m[end] and network.junctions["phase_count"][end] > 0)],
        )
        for number, (start, end) in enumerate(ends)
    ]
    planned = routes(assembly)
    for depart_s, roads in planned:
        vehicle = world.addVehicle(names[ends[roads[0]][0]], names[ends[roads[-1]][1]], depart_s)
        vehicle.enforce_route([links[road] for road in roads])
    world.exec_simulation(until_t=1)
    began_s, last_s = time.perf_counter(), scenario.duration_s - 2  # at its very end it analyses the results
    world.exec_simulation(until_t=last_s)
    taken_s = time.perf_counter() - began_s
    # Time spent waiting to start counts too, which favours it.
    updates = sum(
        vehicle.travel_time if vehicle.state == "end" else max(last_s - depart_s, 0)
        for vehicle, (depart_s, _) in zip(world.VEHICLES.values(), planned, strict=True)
    )
    return float(updates / taken_s)
