"""Answers kept on disk, so that no question is paid for twice."""

import hashlib
import json
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from filelock import FileLock

from trafficsim.errors import TrafficsimError
from trafficsim.scheduler.messages import Answer, Question, Reply

FORMAT = 1
_SCHEMA = f"""
BEGIN;
CREATE TABLE contexts (key BLOB PRIMARY KEY, model TEXT NOT NULL, prefix TEXT NOT NULL);
CREATE TABLE answers (
    context BLOB NOT NULL REFERENCES contexts,
    question TEXT NOT NULL,  -- JSON: [text, options, write_tokens, option_cue]
    reply TEXT NOT NULL,  -- JSON: [text, probabilities, prompt_tokens, completion_tokens]
    readable INTEGER NOT NULL,
    PRIMARY KEY (context, question)
) WITHOUT ROWID;
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Store:
    """One model's answers, in a file that threads and processes may share. The first stored answer wins."""

    def __init__(self, path: Path, model: str) -> None:
        self._path, self._model, self._lock = path, model, threading.Lock()
        with self._guarded():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(path, timeout=60, check_same_thread=False)
            try:
                self._prepare()
            except BaseException:
                self._database.close()
                raise

    def get(self, question: Question) -> Answer | None:
        with self._guarded():
            return self._select(question, from_store=True)

    def put(self, answers: Sequence[tuple[Question, Answer]]) -> list[Answer]:
        """Returns what the store now holds for each, which is another run's answer if that came first."""
        kept = []
        with self._guarded(), self._database:
            for question, answer in answers:
                context, key = self._key(question)
                reply = answer.reply
                stored = json.dumps([reply.text, reply.probabilities, reply.prompt_tokens, reply.completion_tokens])
                self._database.execute(
                    "INSERT OR IGNORE INTO contexts VALUES (?, ?, ?)", (context, self._model, question.prefix)
                )
                self._database.execute(
                    "INSERT OR IGNORE INTO answers VALUES (?, ?, ?, ?)", (context, key, stored, answer.readable)
                )
                kept.append(self._select(question, answer.from_store) or answer)
        return kept

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def _prepare(self) -> None:
        # SQLite doesn't wait for another process that is switching a new file to WAL.
        with FileLock(self._path.with_suffix(".lock")):
            (found,) = self._database.execute("PRAGMA user_version").fetchone()
            if found > FORMAT:
                raise TrafficsimError(f"The answer store {self._path} has format {found}, from a newer trafficsim.")
            if not found:
                self._database.execute("PRAGMA journal_mode = WAL")
                self._database.executescript(_SCHEMA)
        self._database.execute("PRAGMA synchronous = NORMAL")

    def _key(self, question: Question) -> tuple[bytes, str]:
        own = [question.text, question.options, question.write_tokens, question.option_cue]
        return _context_key(self._model, question.prefix), json.dumps(own)

    def _select(self, question: Question, from_store: bool) -> Answer | None:
        query = "SELECT reply, readable FROM answers WHERE context = ? AND question = ?"
        row = self._database.execute(query, self._key(question)).fetchone()
        if row is None:
            return None
        text, probabilities, *tokens = json.loads(row[0])
        return Answer(Reply(text, probabilities and tuple(probabilities), *tokens), bool(row[1]), from_store)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except (sqlite3.Error, OSError) as error:
            raise TrafficsimError(
                f"Can't use the answer store {self._path}: {error}. "
                "Move it away, or set TRAFFICSIM_CACHE to another folder."
            ) from error


@lru_cache(maxsize=64)
def _context_key(model: str, prefix: str) -> bytes:
    return hashlib.sha256(json.dumps([model, prefix]).encode()).digest()
