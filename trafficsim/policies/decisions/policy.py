"""Asking a policy for an answer, which may take time, and the ledger of who really gave it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, NamedTuple, Protocol, Self, TypeVar

from trafficsim._input.validation import Table
from trafficsim.engine.jit.codes import RUN_SOURCES, Source
from trafficsim.engine.jit.kernel import Array
from trafficsim.scheduler.backlog import Request
from trafficsim.scheduler.client import ModelClient
from trafficsim.scheduler.faults import Rejected, Unreachable


class Observation(NamedTuple):
    """All that an answer may depend on, packed. Only manoeuvres have `memory`, `view` and `quotes`."""

    facts: int
    memory: int = 0
    view: int = 0
    quotes: int = 0
    group: int = 0
    notices: int = 0  # those that the agent knows of: see `Notices`


class PolicyAnswer(Protocol):
    def with_source(self, source: Source) -> Self: ...

    def as_fields(self) -> dict[str, Any]:
        """Returns the fields for the journal. Values go by name, so that a release with more of them still reads it."""

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        """Raises a `ValueError` if they aren't an answer's."""


class TableAnswer(Table):
    """An answer whose fields go into the journal as they are."""

    source: Literal["driver", "cache", "late", "invalid"]

    def with_source(self, source: Source) -> Self:
        return self.model_copy(update={"source": source.name.lower()})

    def as_fields(self) -> dict[str, Any]:
        return self.model_dump(exclude_defaults=True)

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        return cls.model_validate(fields)


A = TypeVar("A", bound=PolicyAnswer)


@dataclass(eq=False, slots=True)
class Inquiry(Generic[A]):
    """A policy calls `give` or `fail`, at once or later."""

    observation: Observation
    fallback: A
    changes: list["Inquiry[A]"]  # it adds itself to this list when it changes
    waiting: float = 1  # how many wait for it
    answer: A | None = None
    is_settled: bool = False  # until then, a better answer may come
    error: Exception | None = None  # that ends the run
    request: Request | None = None  # the latest to a model

    def give(self, answer: A, *, is_settled: bool = True) -> None:
        if is_settled or answer != self.answer:
            self.answer, self.is_settled = answer, is_settled
            self.changes.append(self)

    def fail(self, fault: Exception | None = None) -> None:
        """The fallback answers: for now if the model can't be reached, and for good if it refused or made no sense."""
        if isinstance(fault, Unreachable):
            self.give(self.fallback.with_source(Source.LATE), is_settled=False)
        elif fault is None or isinstance(fault, Rejected):
            self.give(self.fallback.with_source(Source.INVALID))
        else:
            self.error = fault
            self.changes.append(self)


class Policy(Generic[A]):
    client: ModelClient | None = None  # of the model that it asks, if any

    def ask(self, inquiries: Sequence[Inquiry[A]]) -> None:
        raise NotImplementedError

    def poll(self) -> None:
        """Give the answers that have come since."""


class Models(dict[ModelClient, tuple[int, ...]]):
    """A run's models, each with the groups that it drives."""

    def of_group(self, group: int) -> ModelClient:
        """A group that a model drives asks that one about everything. Every other asks the first."""
        return next((client for client, groups in self.items() if group in groups), next(iter(self)))


def ledger_shares(amounts: Array, rows: Sequence[str] = RUN_SOURCES) -> dict[str, float | None]:
    """Each source's share of `amounts`, which are in the order of `Source`. None if nothing was decided."""
    total = amounts.sum()
    return {row: float(amount / total) if total else None for row, amount in zip(rows, amounts, strict=False)}
