"""Answers kept on disk, so that no question is paid for twice."""

import hashlib
import json
import logging
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from trafficsim._util.paths import cache_folder
from trafficsim.errors import TrafficsimError
from trafficsim.scheduler.messages import Answer, Question, Reply

FORMAT = 1
KEYS_AT_ONCE = 500
ROWS_READ_AHEAD = 2000
LOCK_WAIT_S = 10.0
log = logging.getLogger("trafficsim")
_SCHEMA = f"""
BEGIN;
CREATE TABLE contexts (key BLOB PRIMARY KEY, model TEXT NOT NULL, prefix TEXT NOT NULL);
CREATE TABLE answers (
    context BLOB NOT NULL REFERENCES contexts,
    question TEXT NOT NULL,  -- JSON: [text, options, write_tokens, option_cue], then any reply_start, stop and template
    reply TEXT NOT NULL,  -- JSON: [text, probabilities, prompt_tokens, completion_tokens]
    readable INTEGER NOT NULL,
    PRIMARY KEY (context, question)
) WITHOUT ROWID;
PRAGMA user_version = {FORMAT};
COMMIT;
"""


def user_store() -> Path:
    return cache_folder() / "answers.sqlite"


class Store:
    """One model's answers, in a file that threads and processes may share. The first stored answer wins."""

    def __init__(self, path: Path, model: str, template_digest: str = "") -> None:
        """`template_digest` is for a chat template that the model's identity doesn't cover."""
        self._template_digest = template_digest
        self._path, self._model, self._lock = path, model, threading.Lock()
        self._read_ahead: dict[bytes, dict[str, list[Any]]] = {}
        self._unsaved: list[tuple[Question, Answer]] = []
        self._damaged: set[tuple[bytes, str]] = set()  # rows to replace
        self._was_locked = False
        with self._guarded():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(path, timeout=LOCK_WAIT_S, check_same_thread=False)
            self._database.text_factory = partial(str, errors="replace")  # so that one bad row spoils no query
            try:
                self._prepare()
            except BaseException:
                self._database.close()
                raise

    def has_answers(self) -> bool:
        with self._guarded():
            return bool(self._database.execute("SELECT 1 FROM contexts WHERE model = ?", [self._model]).fetchone())

    def get(self, question: Question) -> Answer | None:
        return self.get_all([question]).get(question)

    def get_all(self, questions: Iterable[Question]) -> dict[Question, Answer]:
        with self._guarded():
            return self._select(questions)

    def put(self, answers: Sequence[tuple[Question, Answer]]) -> list[Answer]:
        """Returns what the store now holds for each, which is another run's answer if that came first.

        While another program has the store locked, the answers wait in memory, since they are paid for.
        """
        with self._guarded():
            self._unsaved += answers
            if not self._save():
                return [answer for _, answer in answers]
            kept = self._select(question for question, _ in answers)
        return [kept.get(question, answer)._replace(from_store=answer.from_store) for question, answer in answers]

    def close(self) -> None:
        with self._lock, closing(self._database):
            with suppress(sqlite3.Error):  # a run must still be able to save its folder
                if self._unsaved:
                    self._set_wait(LOCK_WAIT_S)
                    self._save()
            if lost := len(self._unsaved):
                self._unsaved = []
                log.warning("The answer store %s couldn't be written. Answers lost: %s.", self._path, f"{lost:,}")

    def _save(self) -> bool:
        """Stores the unsaved answers, unless the store is locked. Returns whether it had any of them already."""
        contexts = {question.prefix: _context_key(self._model, question.prefix) for question, _ in self._unsaved}
        rows = [
            (contexts[question.prefix], _key(question, self._template_digest), _stored(answer.reply), answer.readable)
            for question, answer in self._unsaved
        ]
        try:
            with self._database:
                self._database.executemany(
                    "INSERT OR IGNORE INTO contexts VALUES (?, ?, ?)",
                    [(context, self._model, prefix) for prefix, context in contexts.items()],
                )
                if self._damaged:
                    self._database.executemany(
                        "DELETE FROM answers WHERE context = ? AND question = ?",
                        self._damaged & {row[:2] for row in rows},
                    )
                added = self._database.executemany("INSERT OR IGNORE INTO answers VALUES (?, ?, ?, ?)", rows).rowcount
        except sqlite3.OperationalError as error:
            if not _is_locked(error):
                raise
            if not self._was_locked:
                log.warning("Another program has locked the answer store %s. New answers wait for it.", self._path)
            self._set_wait(0)
            self._was_locked = True
            return False
        if self._was_locked:
            self._set_wait(LOCK_WAIT_S)
        self._unsaved, self._was_locked = [], False
        return added < len(rows)

    def _set_wait(self, wait_s: float) -> None:
        self._database.execute(f"PRAGMA busy_timeout = {round(1000 * wait_s)}")

    def _prepare(self) -> None:
        from filelock import FileLock  # slow to import, and every run imports this file

        # SQLite doesn't wait for another process that is switching a new file to WAL.
        with FileLock(self._path.with_suffix(".lock"), timeout=LOCK_WAIT_S):
            (found,) = self._database.execute("PRAGMA user_version").fetchone()
            if found > FORMAT:
                raise TrafficsimError(f"The answer store {self._path} has format {found}, from a newer trafficsim.")
            if not found:
                self._database.execute("PRAGMA journal_mode = WAL")
                self._database.executescript(_SCHEMA)
        self._database.execute("PRAGMA synchronous = NORMAL")

    def _select(self, questions: Iterable[Question]) -> dict[Question, Answer]:
        by_prefix: dict[str, dict[str, Question]] = {}
        for question in questions:
            by_prefix.setdefault(question.prefix, {})[_key(question, self._template_digest)] = question
        found = {}
        for prefix, by_key in by_prefix.items():
            context = _context_key(self._model, prefix)
            for key, (stored, readable) in self._rows(context, list(by_key)).items():
                if reply := _read_reply(by_key[key], stored):
                    found[by_key[key]] = Answer(reply, bool(readable), from_store=True)
                    continue
                if not self._damaged:
                    log.warning("The answer store %s has a damaged answer. Any such is asked for again.", self._path)
                self._damaged.add((context, key))
                self._read_ahead[context].pop(key, None)
        return found

    def _rows(self, context: bytes, keys: list[str]) -> dict[str, list[Any]]:
        """A query costs far more than a row, and a row never changes. So the first reads many, in case of need."""
        query = "SELECT question, reply, readable FROM answers WHERE context = ?"
        if context not in self._read_ahead:
            rows = self._database.execute(f"{query} LIMIT {ROWS_READ_AHEAD}", [context])
            self._read_ahead[context] = {key: row for key, *row in rows}
        known = self._read_ahead[context]
        found, others = {key: known[key] for key in keys if key in known}, [key for key in keys if key not in known]
        for first in range(0, len(others), KEYS_AT_ONCE):
            some = others[first : first + KEYS_AT_ONCE]
            rows = self._database.execute(f"{query} AND question IN ({', '.join('?' * len(some))})", [context, *some])
            found |= {key: row for key, *row in rows}
        return found

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        with _naming_the_store(self._path), self._lock:
            yield


def stored_models(path: Path) -> dict[str, int]:
    """How many answers each model's identity has."""
    if not path.exists():
        return {}
    with _opened(path) as database:
        query = "SELECT model, count(*) FROM contexts JOIN answers ON context = key GROUP BY model"
        return {str(model): count for model, count in database.execute(query)}


def forget_answers(path: Path, model: str) -> None:
    with _opened(path) as database:
        database.execute("DELETE FROM answers WHERE context IN (SELECT key FROM contexts WHERE model = ?)", [model])
        database.execute("DELETE FROM contexts WHERE model = ?", [model])


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    Store(path, "").close()  # which checks its format
    with _naming_the_store(path), closing(sqlite3.connect(path, timeout=LOCK_WAIT_S)) as database, database:
        yield database


@contextmanager
def _naming_the_store(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        cause = "another program has it locked. Close that" if _is_locked(error) else f"{error}. Move it away"
        raise TrafficsimError(
            f"Can't use the answer store {path}: {cause}, or set TRAFFICSIM_CACHE to another folder."
        ) from error


def _is_locked(error: Exception) -> bool:
    return isinstance(error, TimeoutError) or getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")


def _read_reply(question: Question, stored: Any) -> Reply | None:
    """None if the row is damaged."""
    try:
        text, shares, prompt_tokens, completion_tokens = json.loads(stored)
        if shares is not None:
            shares = tuple(shares)
            if not (len(shares) == len(question.options) and min(shares) >= 0 and 0.9 < sum(shares) < 1.1):
                return None
    except (ValueError, TypeError, OverflowError, RecursionError):
        return None
    are_counts = all(type(count) is int and 0 <= count < 2**53 for count in (prompt_tokens, completion_tokens))
    return Reply(text, shares, prompt_tokens, completion_tokens) if isinstance(text, str) and are_counts else None


def _key(question: Question, template_digest: str) -> str:
    """A question with neither `reply_start` nor `stop` has the key that it had before those existed."""
    is_plain = question.reply_start is None and question.stop is None
    form = question[2:5] if is_plain else (*question[2:7], template_digest)
    draw = [question.draw] if question.draw else []
    return f"[{json.dumps(question.text)}, {_form(*form, *draw)}"


@lru_cache(maxsize=64)
def _form(*form: object) -> str:
    """The rest of a key, which most questions share."""
    return json.dumps(form).removeprefix("[")


def _stored(reply: Reply) -> str:
    """pydantic writes numbers far faster, but refuses a text with half a character in it."""
    numbers = to_json([reply.probabilities, reply.prompt_tokens, reply.completion_tokens]).decode()
    return f"[{json.dumps(reply.text)},{numbers.removeprefix('[')}"


@lru_cache(maxsize=64)
def _context_key(model: str, prefix: str) -> bytes:
    return hashlib.sha256(json.dumps([model, prefix]).encode()).digest()
