"""The ways in which a model fails to reply, and that a run can outlive. Any other error ends it."""

from trafficsim.errors import TrafficsimError

LONGEST_MESSAGE = 300


class Unreachable(TrafficsimError):
    """A fault that may pass. With `pause_s`, every question would fail, and for at least that long."""

    def __init__(self, message: str, pause_s: float | None = None) -> None:
        super().__init__(message)
        self.pause_s = pause_s


class Denied(Unreachable):
    """A wrong key or model, say. Before the first answer that is a mistake; after it, an outage."""

    def __init__(self, message: str, pause_s: float | None = 0) -> None:
        super().__init__(message, pause_s)


class Rejected(TrafficsimError):
    """Some question in the batch is unacceptable, and always will be."""


def one_line(text: str, longest: int = LONGEST_MESSAGE) -> str:
    """Somebody else's words, fit for a message."""
    printable = "".join(letter if letter.isprintable() else " " for letter in text[: 10 * longest])
    return " ".join(printable.split())[:longest]
