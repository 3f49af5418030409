"""What a feed can show: a run as it is made, or a finished one again."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from pydantic import BaseModel

from trafficsim._input.secrets import secret_in
from trafficsim._input.validation import Table
from trafficsim._util.progress import Progress
from trafficsim.errors import InputError, TrafficsimError
from trafficsim.policies.drivers.llm import LlmDriver
from trafficsim.policies.drivers.prompter import Prompter
from trafficsim.policies.drivers.reasons import reply_fields
from trafficsim.policies.kinds import groups_by_model
from trafficsim.policies.routes.decision import RouteChoices
from trafficsim.results.folder import QUESTIONS_FILE, write_folder
from trafficsim.results.folder_reader import read_lines
from trafficsim.results.record import NAVIGATOR_COPY
from trafficsim.results.summary import summarise
from trafficsim.runtime.replay import Replay
from trafficsim.runtime.run import Run
from trafficsim.scenarios.groups import model_settings
from trafficsim.scenarios.loading import load_settings
from trafficsim.scenarios.schema.scenario import Scenario
from trafficsim.scheduler.client import ModelClient
from trafficsim.scheduler.settings import ModelSettings, Redis, Server
from trafficsim.scheduler.store import user_store

if TYPE_CHECKING:
    from trafficsim.policies.routes.learned.skills import Skill


class SourceSpec(BaseModel):
    """A live run has its scenario, and `folder` is where it will be saved. A finished run has only its folder."""

    folder: str
    name: str = ""
    scenario: dict[str, Any] | None = None
    threads: int | None = None
    addresses: dict[str, Any] = {}  # for a finished run, the settings of `_ModelAddresses` that the user gave


class _ModelAddresses(Table):
    server: Server = Server()
    redis: Redis = Redis()


class LiveSource:
    """A run that is being made. `llms` go by number, and `models` has that number for each group that one drives."""

    def __init__(self, spec: SourceSpec, progress: Progress, check_cancelled: Callable[[], None]) -> None:
        self._folder, self._is_saved = Path(spec.folder), False
        scenario = Scenario.model_validate(spec.scenario)
        self._run = run = Run(
            spec.name, scenario, threads=spec.threads, progress=progress, check_cancelled=check_cancelled
        )
        try:
            run.start(folder=self._folder, paced=False)
        except BaseException:
            run.close()
            raise
        self.engine, self.scenario, self.llms = run.engine, run.scenario, dict(enumerate(run.record.llms))
        self.models = {group: number for number, llm in self.llms.items() for group in llm.groups}
        self.prompter = self.llms[0].prompter if self.models else None
        self.decisions, self.plans = run.decisions, run.record.journal.plans

    @cached_property
    def skills(self) -> "list[Skill]":
        learned = cast(RouteChoices, self.decisions[RouteChoices.name]).learned
        return learned.weights.skills_in(self.engine.city.network) if learned and learned.weights else []

    @property
    def is_over(self) -> bool:
        return self._run.ending.is_over

    def earliest_end_s(self) -> int:
        return self._run.ending.next_stop_s()

    def step(self) -> None:
        self._run.step(1)

    def rewind(self) -> None:
        raise TrafficsimError("A live run can't go back.")

    def reply_to(self, model: int, description: str) -> dict[str, Any] | None:
        """Returns the reply as questions.jsonl has it, or None if there is none yet."""
        return reply_fields(self.llms[model], description) if description in self.llms[model].exchanges else None

    def connect(self, model: int) -> LlmDriver:
        return self.llms[model]

    def model_status(self) -> dict[str, Any]:
        if not (clients := [llm.client for llm in self.llms.values()]):
            return {}
        outage = next((each.health.outage for each in clients if each.health.outage), None)
        return {
            "waiting": self._run.manoeuvres.unanswered,
            "calls": sum(each.meter.calls for each in clients),
            "latency_s": clients[0].meter.last_latency_s,
            "outage": outage and str(outage),
        }

    def finish(self) -> None:
        """Writes the reasons and saves the run, after its last tick."""
        self._run.follow_up()
        self._save()

    def close(self) -> None:
        self._run.close()
        self._save()

    def _save(self) -> None:
        if not self._is_saved:
            write_folder(self._folder, self._run.record, summarise(self._run.record))
            self._is_saved = True


class ReplaySource:
    """A finished run, with the attributes of a `LiveSource`. A model is in `llms` only once it is connected."""

    def __init__(self, spec: SourceSpec, progress: Progress, check_cancelled: Callable[[], None]) -> None:
        self._replay = replay = Replay(spec.folder, progress, threads=spec.threads)
        self._progress, self._check_cancelled, self._resources = progress, check_cancelled, ExitStack()
        self.engine, self.scenario = replay.engine, replay.scenario
        self.decisions, self.plans = replay.decisions, replay.journal.plans
        self.llms: dict[int, LlmDriver] = {}
        self._given = load_settings(_ModelAddresses, spec.addresses)
        self._drove = [replay.recorded["model"], *replay.recorded["other_models"]]
        shares = zip(groups_by_model(self.scenario).values(), self._drove, strict=False)
        self.models = {group: number for number, (groups, _) in enumerate(shares) for group in groups}
        self.prompter = Prompter(self.scenario, replay.journal.quotes) if self.models else None
        self._replies = {(line["model"], line["question"]): line for line in read_lines(replay.folder / QUESTIONS_FILE)}

    @cached_property
    def skills(self) -> "list[Skill]":
        """From the folder's own copy of the navigator, which a replay can do without."""
        from trafficsim.policies.routes.learned.weights import NavigatorWeights

        with suppress(InputError):
            return NavigatorWeights.load(self._replay.folder / NAVIGATOR_COPY).skills_in(self.engine.city.network)
        return []

    @property
    def is_over(self) -> bool:
        return self._replay.is_over

    def earliest_end_s(self) -> int:
        return self._replay.earliest_end_s()

    def step(self) -> None:
        self._replay.advance(self.engine.tick + 1)

    def rewind(self) -> None:
        self._replay.rewind()
        self.engine, self.decisions = self._replay.engine, self._replay.decisions

    def reply_to(self, model: int, description: str) -> dict[str, Any] | None:
        assert self.prompter
        return self._replies.get((self._drove[model]["name"], self.prompter.question(description).text))

    def connect(self, model: int) -> LlmDriver:
        if model not in self.llms:
            client = ModelClient(
                _at_safe_address(model_settings(self.scenario, [*groups_by_model(self.scenario)][model]), self._given),
                store=user_store() if self.scenario.driver.cache else None,
                progress=self._progress,
                check_cancelled=self._check_cancelled,
            )
            self._resources.callback(client.close)
            self.llms[model] = LlmDriver(self.prompter or Prompter(self.scenario), client)
        if (identity := self.llms[model].client.terms.identity) != self._drove[model].get("identity"):
            raise TrafficsimError(f"The model here is {identity}, and not the one that drove.")
        return self.llms[model]

    def model_status(self) -> dict[str, Any]:
        return {}

    def finish(self) -> None:
        self._replay.check()

    def close(self) -> None:
        self._resources.close()


RunSource = LiveSource | ReplaySource


def _at_safe_address(settings: ModelSettings, given: _ModelAddresses) -> ModelSettings:
    """A folder may be somebody else's, so a key or a password goes only to an address that the user gave."""
    from trafficsim.scheduler.streams.connection import PASSWORD_VARIABLE  # slow to import

    if given.server.url or given.redis.url:
        server = settings.server.model_copy(update={"url": given.server.url or settings.server.url})
        return settings._replace(server=server, redis=given.redis)
    flag, url, variable = "--server", str(settings.server.url or ""), settings.server.key_variable
    if settings.redis.url:
        flag, url, variable = "--redis", str(settings.redis.url), PASSWORD_VARIABLE
    if url and secret_in(variable):
        raise TrafficsimError(f"To send your {variable} to the run's address, start the viewer with {flag} {url}")
    return settings
