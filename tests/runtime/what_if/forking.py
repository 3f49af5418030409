"""Small runs to fork and to compare."""

import csv
import json
from pathlib import Path

import trafficsim
from trafficsim.runtime.what_if.fork import WhatIf, fork_run

TOWN = {"grid.size": [3, 3], "grid.block_m": 120, "demand.initial_vehicles": 40, "demand.trips_per_s": 0.5}
USUAL = {"driver": "rule", "duration_s": 60, "threads": 1}
RULE = "from trafficsim.policies.drivers.builtin import rule\n"


def made(settings=(), **options):
    return trafficsim.run("downtown", settings=TOWN | dict(settings), **USUAL | options).folder


def fork(folder, *what_if, permission=None, out=None, **more):
    return fork_run(folder, WhatIf(*what_if, **more), permission=permission, out=out, threads=1)


def summary_of(folder):
    return json.loads(Path(folder, "summary.json").read_text())


def rows_of(path):
    with Path(path).open() as file:
        return [*csv.DictReader(file)]


def replays(folder):
    saved, again = summary_of(folder), trafficsim.replay(folder).summary
    return all(saved[key] == again[key] for key in ("state_hash", "ledger", "trips"))
