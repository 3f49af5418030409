"""Reading a list of trips, as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from trafficsim._files import read_text
from trafficsim.errors import InputError, suggestion
from trafficsim.scenarios.places import Gazetteer

REQUIRED = ("depart_s", "origin", "destination")
COLUMNS = (*REQUIRED, "via")
HEADER_WITHIN_LINES = 50


class ListedTrip(NamedTuple):
    depart_s: float
    origin: int
    stops: list[int]  # the junctions to pass, then the destination


def read_trip_list(path: Path, gazetteer: Gazetteer) -> list[ListedTrip]:
    """In order of departure; trips that leave together keep the file's order."""
    trips = []
    for line, row in _rows(path):
        place = f"{path}, line {line}"
        for column in REQUIRED:
            if not row.get(column):
                raise InputError(f"{place}: {column} is empty.")
        origin = gazetteer.junction(row["origin"], place)
        names = [*re.findall(r"[^\s,;]+", row.get("via", "")), row["destination"]]
        stops = [gazetteer.junction(name, place) for name in names]
        while stops and stops[0] == origin:
            del stops[0]
        if not stops:
            raise InputError(f"{place}: the trip starts and ends at {row['origin']}. For a round trip, give a via.")
        trips.append(ListedTrip(_seconds(row["depart_s"], place), origin, stops))
    return sorted(trips, key=lambda trip: trip.depart_s)


def _rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    lines = io.StringIO(read_text(path, "the trip list")).readlines()
    skipped, delimiter, header = _find_header(path, lines)
    reader = csv.reader(lines[skipped:], delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if any(cells[len(header) :]):
                raise InputError(f"{path}, line {skipped + reader.line_num}: there are more values than columns.")
            if any(cells):
                yield skipped + reader.line_num, dict(zip(header, cells, strict=False))
    except csv.Error as error:
        raise InputError(f"{path}, line {skipped + reader.line_num}: {error}.") from error


def _find_header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """The header's line number, the delimiter and the columns. A title may stand above it."""
    candidates = [
        (
            number,
            delimiter,
            [re.sub(r"[\s-]+", "_", cell.strip(" \"'\n\xa0").lower()) for cell in line.split(delimiter)],
        )
        for number, line in enumerate(lines[:HEADER_WITHIN_LINES], start=1)
        for delimiter in ",;\t|"
    ]
    number, delimiter, header = max(candidates, key=lambda found: len({*COLUMNS} & {*found[2]}), default=(1, ",", []))
    for column in COLUMNS:
        if column in REQUIRED and column not in header:
            hint = suggestion(column, header).replace("Did you mean", "Is it")
            raise InputError(
                f"{path}, line {number}: there is no column {column!r}.{hint} It needs {', '.join(REQUIRED)}."
            )
        if header.count(column) > 1:
            raise InputError(f"{path}, line {number}: there are two columns {column!r}.")
    return number, delimiter, header


def _seconds(text: str, place: str) -> float:
    if clock := re.fullmatch(r"(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)", text):
        return int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3])
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise InputError(f"{place}: depart_s {text!r} could be thousands or a decimal. Write it without the comma.")
    if not re.fullmatch(r"\+?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,2})?", text):
        raise InputError(f"{place}: depart_s is {text!r}, but should be seconds from 0, or a time like 00:07:30.")
    return float(text.replace(",", "."))
