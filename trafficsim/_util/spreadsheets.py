"""Escapes other people's text, so that a spreadsheet doesn't run it as a formula when it opens our CSV files."""

import re

from trafficsim._util.terminal import escape_controls

# Some spreadsheets start a new cell at a semicolon.
_BEFORE_A_FORMULA = re.compile(r"(?:^|(?<=;))(?=\t|\s*[=+\-@＝＋－＠])")
# SUMO's ids for the way back along a street, or routes. With no bracket, bar or quote, these can't call anything.
_REVERSE_ID = re.compile(r"-[\w#.:-]*(?: [\w#.:-]+)*")
_PLAIN = re.compile(r"\w[\w#.:-]*")  # as most ids are


def escape_formula(text: str) -> str:
    if _PLAIN.fullmatch(text):
        return text
    text = escape_controls(text)
    return text if _REVERSE_ID.fullmatch(text) else _BEFORE_A_FORMULA.sub("'", text)
