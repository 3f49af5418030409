"""`trafficsim train`."""

import shlex
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from trafficsim._util.paths import user_path
from trafficsim._util.terminal import escape_controls, progress_display
from trafficsim.cli import options
from trafficsim.cli.run import INTERRUPTED
from trafficsim.cli.train_model import train_model
from trafficsim.errors import InputError, suggestion
from trafficsim.maps.formats import short_name

if TYPE_CHECKING:
    from trafficsim.training.signals import SignalTrainer
    from trafficsim.training.trainer import Trainer

TRAIN_TABLE = "train."
TASKS = ("driving", "signals", "navigator", "model")
Settings = dict[str, Any]


def train(
    context: typer.Context,
    scenario: options.Scenario = "driving-school",
    task: Annotated[str, typer.Option(metavar="NAME", help="driving, signals, navigator or model.")] = "driving",
    seed: options.Seed = None,
    steps: Annotated[
        int | None, typer.Option(metavar="N", help="Vehicle-ticks; a navigator's generations; or else its steps.")
    ] = None,
    teacher: Annotated[
        str | None, typer.Option("--from", metavar="RUN_DIR", help="Start from a run's answers, or a navigator's file.")
    ] = None,
    reward: Annotated[
        str | None, typer.Option(metavar="FILE.py:FUNCTION", help="In place of the default. It may start with sandbox:")
    ] = None,
    reward_from_model: Annotated[
        bool, typer.Option("--reward-from-model", help="Shape the reward by llm.model's action probabilities.")
    ] = False,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="The language model to tune, or that shapes the reward.")
    ] = None,
    taught_by: Annotated[
        str | None,
        typer.Option("--teacher", metavar="DRIVER_OR_MODEL", help="Whose answers it learns; by default rule."),
    ] = None,
    settings: options.Settings = None,
    out: Annotated[str | None, typer.Option(metavar="DIR", help="By default a new folder in runs/.")] = None,
) -> None:
    """Train a driver, a signal controller, a navigator or a language model, and save its weights and learning curve."""
    from trafficsim.results.folder import claim_folder, release_folder, write_scenario

    if task not in TASKS:
        raise InputError(f"--task {task}: use {', '.join(TASKS[:-1])} or {TASKS[-1]}.{suggestion(task, TASKS)}")
    if task == "signals" and (teacher or reward):
        raise InputError("--from and --reward are for driving. A signal controller learns to shorten the mean trip.")
    if reward_from_model and task != "driving":
        raise InputError("--reward-from-model is for driving.")
    given = options.parse_settings(settings) | options.given({"seed": seed, "train.steps": steps})
    recipe = {key: given.pop(key) for key in list(given) if key.startswith(TRAIN_TABLE)}
    if task == "model":
        if teacher or reward:
            raise InputError("--from and --reward are for --task driving. A model learns from its --teacher.")
        train_model(scenario, given, recipe, model=model, teacher=taught_by, out=out)
        return
    if taught_by or (model and not reward_from_model and task != "navigator"):
        raise InputError("--model and --teacher are for --task model.")
    given |= options.given({"llm.model": model})
    if task == "navigator":
        from trafficsim.cli.train_navigator import train_navigator

        if reward:
            raise InputError("--reward is for driving. A navigator learns to shorten each trip.")
        is_named = getattr(context.get_parameter_source("scenario"), "name", "") != "DEFAULT"
        train_navigator(scenario if is_named else None, given, recipe, teacher, out)
        return
    if task == "signals":
        trainer, file = _signal_trainer(scenario, given, recipe)
        kept, usage = "did best", f"Use with: trafficsim run {shlex.quote(scenario)} --driver rule --signals"
    else:
        trainer, file = _driving_trainer(scenario, given, recipe, teacher, reward, reward_from_model)
        kept, usage = "earned most", "Drive with: trafficsim run --driver"
    folder, interrupted = claim_folder(out, short_name(scenario), "training"), False
    try:
        with progress_display(True) as report:
            trainer.train(folder, report, lambda point: print(point, file=sys.stderr))
    except KeyboardInterrupt:
        interrupted = True
    finally:
        write_scenario(folder, trainer.scenario) if trainer.kept else release_folder(folder)
    if trainer.kept:
        print(f"\nKept the weights that {kept}. {str(trainer.kept).strip()}")
        print(escape_controls(f"{usage} {shlex.quote(str(folder / file))}"))
    if interrupted:
        print("Interrupted.", file=sys.stderr)
        raise typer.Exit(INTERRUPTED)


def _signal_trainer(scenario: str, settings: Settings, recipe: Settings) -> "tuple[Trainer | SignalTrainer, str]":
    from trafficsim.scenarios.loading import load_settings
    from trafficsim.training.hyperparameters import SignalTraining
    from trafficsim.training.signals import WEIGHTS_FILE, SignalTrainer

    params = load_settings(SignalTraining, recipe).train
    return SignalTrainer(scenario, settings, params, command=options.command_line()), WEIGHTS_FILE


def _driving_trainer(
    scenario: str, settings: Settings, recipe: Settings, teacher: str | None, reward: str | None, is_shaped: bool
) -> "tuple[Trainer, str]":
    from trafficsim.rl._sandboxed_reward import load_reward
    from trafficsim.scenarios.loading import load_settings
    from trafficsim.training.hyperparameters import Training
    from trafficsim.training.shaping import ModelShaping

    with options.needing_train_extra():
        from trafficsim.training.trainer import WEIGHTS_FILE, Trainer

    trainer = Trainer(
        scenario,
        settings,
        load_settings(Training, recipe).train,
        reward=load_reward(reward) if reward else None,
        teacher=user_path(teacher) if teacher else None,
        shaping=ModelShaping if is_shaped else None,
        command=options.command_line(),
    )
    return trainer, WEIGHTS_FILE
