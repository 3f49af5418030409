"""Reads a user's file as bytes, text, TOML or JSON, with errors that name the file."""

import codecs
import json
import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from trafficsim._input.validation import dotted, plain_number
from trafficsim.errors import InputError

MEGABYTE = 1_000_000
MOST_BYTES = 250 * MEGABYTE
# A few names in a file of ASCII fit many code pages, so each one added makes the others less sure.
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp1252", "cp1251", "cp1250", "cp932", "gb18030", "cp950", "cp949"),
)
_PLAIN_ASCII = re.compile(rb"[\t\n\r -~]+")
_LONG_ASCII = re.compile(rb"(?<=[\t-\r -~]{12})[\t-\r -~]{36,}(?=[\t-\r -~]{12})")  # it would drown a few names


def check_size(size: int, path: Path, what: str) -> None:
    if size > MOST_BYTES:
        raise InputError(f"Can't read {what} {path}: it is over the limit of {MOST_BYTES // MEGABYTE} MB.")


def read_bytes(path: Path, what: str) -> bytes:
    try:
        with path.open("rb") as file:
            check_size(os.fstat(file.fileno()).st_size, path, what)
            content = b"".join(islice(iter(lambda: file.read(MEGABYTE), b""), MOST_BYTES // MEGABYTE + 1))
    except OSError as error:
        raise InputError(f"Can't read {what} {path}: {error.strerror}.") from error
    check_size(len(content), path, what)  # a pipe has no size to ask for
    return content


def read_text(path: Path, what: str) -> str:
    """The file's text, in whichever of `ENCODINGS` chardet finds, with Unix line endings."""
    content = read_bytes(path, what)
    with suppress(UnicodeDecodeError):
        if (encoding := _encoding_of(content)) and "\0" not in (text := content.decode(encoding)):
            return text.replace("\r\n", "\n").replace("\r", "\n")
    raise InputError(f"Can't read {what} {path}: it isn't text, or is cut off. Save it as plain text in UTF-8.")


def _encoding_of(content: bytes) -> str | None:
    if _PLAIN_ASCII.fullmatch(content):
        return "ascii"
    import chardet  # slow to import

    sample = _LONG_ASCII.sub(b" ", content)
    found = chardet.detect(
        sample, max_bytes=MOST_BYTES, include_encodings=ENCODINGS, no_match_encoding=None, compat_names=False
    )
    return found["encoding"]


def read_toml(path: Path, what: str) -> dict[str, Any]:
    return parse_toml(read_text(path, what), path)


def parse_toml(text: str, path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text, parse_float=plain_number)
    except tomllib.TOMLDecodeError as error:
        hint = ""
        if "end of document" in str(error):
            last_line = text.rstrip().count("\n") + 1
            hint = f" It ends at line {last_line}; is it cut off?"
        elif "Unescaped" in str(error) or "hex value" in str(error):
            hint = " Write a path with / between its folders."
        raise InputError(f"{path} isn't valid TOML: {error}.{hint}") from error
    except (RecursionError, ValueError):
        raise InputError(f"{path} has lists nested too deeply, or a number with too many digits.") from None


def read_json(path: Path, what: str) -> Any:
    try:
        return json.loads(read_text(path, what))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is cut off or damaged ({error}).") from None


def numbered_lines(path: Path) -> Iterator[tuple[int, bytes]]:
    """The lines of a JSON Lines file that aren't blank, each with its number."""
    try:
        with path.open("rb") as file:
            for number, line in enumerate(file, start=1):
                if line := line.removeprefix(codecs.BOM_UTF8).strip():
                    yield number, line
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from error


@contextmanager
def reading_line(path: Path, number: int) -> Iterator[None]:
    """Turns an error in parsing a line into an `InputError` that names the line."""
    try:
        yield
    except ValidationError as error:
        problem = error.errors()[0]
        cause = f"{dotted(problem['loc'])}: {problem['msg']}".removeprefix(": ")
    except KeyError as error:
        cause = f"{error} is missing"
    except (ValueError, TypeError, RecursionError) as error:
        cause = str(error).removesuffix(".")
    else:
        return
    raise InputError(f"{path}, line {number}, is cut off or damaged ({cause}).")
