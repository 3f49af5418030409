"""The embedded model's questions and written tokens a second, against release 1 and llama.cpp, by CPU time.

The questions are those of a run of `downtown` with an empty store. Each of its batches goes to today's code and to
release 1's in turn, each in a process of its own on one thread, so that a change in the machine's load meets both.
"""

import json
import os
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple, Protocol

import llama_cpp_peer
from figures import Figure

from trafficsim import TrafficsimError
from trafficsim._util.progress import silent
from trafficsim.runtime.making import make_run
from trafficsim.scheduler.embedded.checkpoint import locate
from trafficsim.scheduler.embedded.model import EmbeddedModel
from trafficsim.scheduler.messages import Question, Reply

PROJECT, RELEASE_1 = Path(__file__).parents[1], "e21963e"
MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
OURS, RELEASE, LLAMA_CPP = "ours", "release 1", "llama.cpp"
CHOOSING, TOGETHER = "cold questions", "tokens of the run's reasons"
LATER = "cold questions after a kept prefix"
ONE_BY_ONE, PROSE = "tokens of one reason at a time", "tokens of new prose"
LONE_REASONS = 8
PROSE_QUESTION = Question("", "A short history of traffic lights.\n\nThe first traffic light", write_tokens=64)
# It uses only what release 1 had too. It answers a line of questions with a line of replies and the CPU time.
WORKER = """
import asyncio, json, sys, time
from trafficsim.scheduler.embedded.model import EmbeddedModel
from trafficsim.scheduler.messages import Question
model = EmbeddedModel(sys.argv[1], threads=1)
for line in sys.stdin:
    questions = [Question(prefix, text, tuple(options), *rest) for prefix, text, options, *rest in json.loads(line)]
    began_s = time.process_time()
    replies = asyncio.run(model.reply(questions, 0))
    print(json.dumps([[reply[:4] for reply in replies], time.process_time() - began_s]), flush=True)
"""


class Rival(Protocol):
    def reply(self, questions: Sequence[Question]) -> tuple[list[Reply], float]: ...


class Worker:
    """The embedded model of the project in a folder. It has been converted, but isn't loaded until it is asked."""

    def __init__(self, project: Path, cache: Path) -> None:
        variables = (
            os.environ | llama_cpp_peer.ONE_THREAD | {"TRAFFICSIM_CACHE": str(cache), "PYTHONPATH": str(project)}
        )
        command, place = [sys.executable, "-c", WORKER, MODEL], {"cwd": project, "env": variables, "text": True}
        subprocess.run(
            command, input='[["", "Go", [" left", " right"]]]', stdout=subprocess.DEVNULL, check=True, **place
        )
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **place)

    def reply(self, questions: Sequence[Question]) -> tuple[list[Reply], float]:
        print(json.dumps([question[:5] for question in questions]), file=self._process.stdin, flush=True)
        if not (line := self._process.stdout.readline()):
            raise TrafficsimError("A model's process has ended.")
        replies, cpu_s = json.loads(line)
        return [Reply(text, shares and tuple(shares), *tokens) for text, shares, *tokens in replies], cpu_s

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()


class Timed(NamedTuple):
    questions: Sequence[Question]
    replies: list[Reply]
    cpu_s: float


class Contest(EmbeddedModel):
    """A run's model, which puts each batch to every rival, and gives our replies."""

    def __init__(self, rivals: dict[str, Rival]) -> None:
        super().__init__(MODEL)
        self.rivals, self.batches = rivals, defaultdict[tuple[str, str], list[Timed]](list)

    def warm_up(self, questions: Sequence[Question]) -> None:
        """Loading and the prefix are to count."""

    async def reply(self, questions: Sequence[Question], attempt: int) -> list[Reply]:
        return self.ask(CHOOSING if questions[0].options else TOGETHER, questions)

    def ask(self, task: str, questions: Sequence[Question]) -> list[Reply]:
        for name, rival in self.rivals.items():
            self.batches[name, task].append(Timed(questions, *rival.reply(questions)))
        return self.batches[OURS, task][-1].replies

    def replies(self, name: str, task: str) -> dict[Question, Reply]:
        batches = self.batches[name, task]
        return {key: reply for each in batches for key, reply in zip(each.questions, each.replies, strict=True)}

    def rate(self, name: str, task: str) -> float:
        counts = (
            1 if task in (CHOOSING, LATER) else reply.completion_tokens for reply in self.replies(name, task).values()
        )
        return sum(counts) / sum(batch.cpu_s for batch in self.batches[name, task])

    def figure(self, name: str, task: str, least: float) -> Figure:
        ours, theirs = self.rate(OURS, task), self.rate(name, task)
        return Figure(f"the model's {task} a second, times {name} ({ours:.3g} and {theirs:.3g})", ours / theirs, least)


def figures(folder: Path) -> Iterator[Figure]:
    with ExitStack() as stack:
        projects = {OURS: PROJECT} | ({RELEASE: release} if (release := unpacked_release(folder)) else {})
        rivals = {name: stack.enter_context(closing(Worker(path, folder / name))) for name, path in projects.items()}
        contest = Contest(rivals)
        with closing(make_run("downtown", model_object=contest, store=folder / "answers.sqlite", threads=1)) as run:
            run.start()
            run.step()
            run.follow_up()
        with closing(Worker(PROJECT, folder / OURS)) as later:  # only its first batch would differ
            first, *rest = contest.batches[OURS, CHOOSING]
            contest.batches[OURS, LATER] = [Timed(first.questions, *later.reply(first.questions)), *rest]
            contest.batches[RELEASE, LATER] = contest.batches[RELEASE, CHOOSING]  # which keeps none
        if missing := llama_cpp_peer.missing():
            print(f"llama.cpp is skipped, for want of {' and '.join(missing)}.", file=sys.stderr)
        else:
            peer = rivals[LLAMA_CPP] = stack.enter_context(
                closing(llama_cpp_peer.LlamaCpp(locate(MODEL, silent), folder))
            )
            questions = sorted(contest.replies(OURS, CHOOSING))  # so that it too computes shared words only once
            contest.batches[LLAMA_CPP, CHOOSING].append(Timed(questions, *peer.reply(questions)))
        reasons = sorted(contest.replies(OURS, TOGETHER))
        for question in reasons[:: len(reasons) // LONE_REASONS]:
            contest.ask("reading the prompt", [question._replace(write_tokens=1)])
            contest.ask(ONE_BY_ONE, [question])
        contest.ask("reading the prompt", [PROSE_QUESTION._replace(write_tokens=1)])
        contest.ask(PROSE, [PROSE_QUESTION])
    yield from compared(contest)


def compared(contest: Contest) -> Iterator[Figure]:
    if RELEASE in contest.rivals:
        yield contest.figure(RELEASE, CHOOSING, least=2)
        tasks = CHOOSING, TOGETHER, ONE_BY_ONE, PROSE
        yield from (contest.figure(RELEASE, task, least=1) for task in (LATER, *tasks[1:]))
        ours, theirs = (
            [reply for task in tasks for reply in contest.replies(name, task).values()] for name in (OURS, RELEASE)
        )
        changed = sum(one != other for one, other in zip(ours, theirs, strict=True))
        yield Figure(f"the model's replies that differ from release 1's in any bit, of {len(ours)}", changed, most=0)
    if LLAMA_CPP in contest.rivals:
        yield from (contest.figure(LLAMA_CPP, task, least=1) for task in (CHOOSING, ONE_BY_ONE))
        yield contest.figure(LLAMA_CPP, PROSE, least=0.8)
        ours, theirs = (contest.replies(name, CHOOSING) for name in (OURS, LLAMA_CPP))
        same = sum(reply.text.split()[0] == theirs[question].text.strip() for question, reply in ours.items())
        yield Figure(f"the share of {len(ours)} answers that llama.cpp begins alike", same / len(ours), least=0.9)


def unpacked_release(folder: Path) -> Path | None:
    try:
        archive = subprocess.run(
            ["git", "archive", RELEASE_1, "trafficsim"], cwd=PROJECT, capture_output=True, check=True
        )
    except (OSError, subprocess.CalledProcessError):
        print(f"Release 1 is skipped, since git has no commit {RELEASE_1} here.", file=sys.stderr)
        return None
    (release := folder / "source").mkdir()
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=release, check=True)
    return release
