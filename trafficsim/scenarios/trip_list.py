"""Reading a list of trips, as people and spreadsheets save them."""

import csv
import io
import logging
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
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")


class ListedTrip(NamedTuple):
    depart_s: float
    origin: int
    stops: list[int]  # the junctions to pass, then the destination


def read_trip_list(path: Path, gazetteer: Gazetteer) -> list[ListedTrip]:
    """In order of departure; trips that leave together keep the file's order."""
    lines = io.StringIO(read_text(path, "the trip list")).readlines()
    skipped, delimiter, header = _find_header(path, lines)
    if unused := [column for column in header if column and column not in COLUMNS]:
        logging.getLogger("trafficsim").warning("%s: these columns aren't used: %s.", path, repr(unused)[1:-1])
    rows = list(_rows(path, lines, skipped, delimiter, header))
    decimal_mark = _decimal_mark([row.get("depart_s", "") for _, row in rows], delimiter)
    trips = []
    for line, row in rows:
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
        trips.append(ListedTrip(_seconds(row["depart_s"], decimal_mark, place), origin, stops))
    return sorted(trips, key=lambda trip: trip.depart_s)


def _rows(
    path: Path, lines: list[str], skipped: int, delimiter: str, header: list[str]
) -> Iterator[tuple[int, dict[str, str]]]:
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


def _decimal_mark(numbers: list[str], delimiter: str) -> str | None:
    """The one that the unmistakable numbers use. Files with semicolons come from where it is often a comma."""
    marks = {mark for text in numbers if not _MAYBE_THOUSANDS.fullmatch(text) for mark in ".," if mark in text}
    if not marks and delimiter != ";":
        return "."
    return marks.pop() if len(marks) == 1 else None


def _seconds(text: str, decimal_mark: str | None, place: str) -> float:
    if clock := re.fullmatch(r"(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)", text):
        return int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3])
    if (doubtful := _MAYBE_THOUSANDS.fullmatch(text)) and doubtful[1] != decimal_mark:
        raise InputError(
            f"{place}: depart_s {text!r} could be thousands or a decimal. "
            "Write thousands with no mark, or add a zero to the decimal."
        )
    if not re.fullmatch(r"\+?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,2})?", text):
        raise InputError(f"{place}: depart_s is {text!r}, but should be seconds from 0, or a time like 00:07:30.")
    return float(text.replace(",", "."))
