"""`trafficsim train --task navigator`."""

import shlex
import shutil
import sys
from typing import Any

import typer

from trafficsim._util.interrupts import termination_as_ctrl_c
from trafficsim._util.paths import user_path
from trafficsim._util.terminal import escape_controls, progress_display
from trafficsim.cli import options
from trafficsim.cli.run import INTERRUPTED
from trafficsim.maps.formats import short_name
from trafficsim.policies.routes.learned.weights import WEIGHTS_FILE
from trafficsim.results.folder import claim_folder, release_folder, write_scenario
from trafficsim.scenarios.loading import load_settings
from trafficsim.training.navigator.recipe import USUAL_SCENARIOS, NavigatorTraining


def train_navigator(
    scenario: str | None, settings: dict[str, Any], recipe: dict[str, Any], start: str | None, out: str | None
) -> None:
    """It goes on with a training that `out` has already."""
    if scenario is None:
        scenario, recipe = USUAL_SCENARIOS[0], {"train.also": [*USUAL_SCENARIOS[1:]]} | recipe
    params = load_settings(NavigatorTraining, recipe).train
    with options.needing_train_extra():
        from trafficsim.training.navigator.trainer import EXPERIENCE_FOLDER, GENERATIONS_FOLDER, NavigatorTrainer

    trainer = NavigatorTrainer(scenario, settings, params, start=start, command=options.command_line())
    if out and (user_path(out) / WEIGHTS_FILE).exists():
        trainer.resume(folder := user_path(out))
        print(f"Going on after generation {len(trainer.points)}.", file=sys.stderr)
    else:
        folder = claim_folder(out, short_name(scenario), "training")
    interrupted = False
    try:
        write_scenario(folder, trainer.scenario)
        with termination_as_ctrl_c(), progress_display(True) as report:
            trainer.train(folder, report, lambda point: print(point, file=sys.stderr))
    except KeyboardInterrupt:
        interrupted = True
    finally:
        if trainer.kept:
            usage = f"trafficsim run {shlex.quote(scenario)} --driver rule --navigator"
            print(escape_controls(f"\n{trainer.kept}\nUse with: {usage} {shlex.quote(str(folder / WEIGHTS_FILE))}"))
        else:
            for name in (EXPERIENCE_FOLDER, GENERATIONS_FOLDER):
                shutil.rmtree(folder / name, ignore_errors=True)
            release_folder(folder)
    if interrupted:
        going_on = f" To go on, give the same command with --out {shlex.quote(str(folder))}" * bool(trainer.kept)
        print(escape_controls(f"Interrupted.{going_on}"), file=sys.stderr)
        raise typer.Exit(INTERRUPTED)
