"""Writes tables of roads as GeoJSON, with flat properties whose types don't depend on their values."""

import json
from collections.abc import Iterable
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

from trafficsim._util.writing import writing
from trafficsim.engine.jit.kernel import Array
from trafficsim.engine.network.graph import City
from trafficsim.results.table_files import DEGREE_DECIMALS, Columns, values


def is_on_globe(city: City) -> bool:
    return bool(city.map_details and city.map_details.projection)


def write_geojson(path: Path, city: City, parts: Iterable[Columns]) -> None:
    """Each part has a row for every road, once or several times over. The city must be on the globe."""
    lines, encode = _lines(city), json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode
    with writing(path), path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        file.write('{"type": "FeatureCollection", "features": [')
        separator = "\n"
        for columns in parts:
            rows = zip(*(_typed(name, column) for name, column in columns.items()), strict=True)
            for line, row in zip(cycle(lines), rows):
                properties = encode(dict(zip(columns, row, strict=True)))
                file.write(f'{separator}{{"type": "Feature", "geometry": {line}, "properties": {properties}}}')
                separator = ",\n"
        file.write("\n]}\n")


def _typed(name: str, column: Array) -> list[Any]:
    """A reader takes a column with no decimal point for whole numbers, so a real one keeps its point."""
    cells = values(name, column)
    return [cell if cell is None else float(cell) for cell in cells] if column.dtype.kind == "f" else cells


def _lines(city: City) -> list[str]:
    """Returns each road's geometry as JSON: a line along its middle lane."""
    assert city.map_details and city.map_details.lane_degrees is not None
    lines, roads = city.map_details.lane_lines, city.network.roads[~city.network.roads["wrong_way"]]
    points = city.map_details.lane_degrees.round(DEGREE_DECIMALS)
    lanes = roads["first_lane"] + roads["lane_count"] // 2
    return [
        json.dumps({"type": "LineString", "coordinates": line.tolist()} if np.isfinite(line).all() else None)
        for line in (points[lines.firsts[lane] : lines.firsts[lane + 1]] for lane in lanes)
    ]
