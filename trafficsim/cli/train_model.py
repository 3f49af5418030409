"""`trafficsim train --task model`."""

import shlex
import sys
from contextlib import closing
from typing import Any

import typer

from trafficsim._util.interrupts import termination_as_ctrl_c
from trafficsim._util.paths import user_path
from trafficsim._util.terminal import escape_controls, progress_display
from trafficsim.cli import options
from trafficsim.cli.run import INTERRUPTED
from trafficsim.maps.formats import short_name

USUAL_STUDENT, USUAL_TEACHER = "HuggingFaceTB/SmolLM2-135M-Instruct", "rule"


def train_model(
    scenario: str,
    settings: dict[str, Any],
    recipe: dict[str, Any],
    *,
    model: str | None,
    teacher: str | None,
    out: str | None,
) -> None:
    from trafficsim.results.folder import claim_folder, release_folder, write_scenario
    from trafficsim.scenarios.loading import load_settings
    from trafficsim.scenarios.tuned_models import WORDING_FILE
    from trafficsim.training.language.recipe import ModelTraining

    params, interrupted = load_settings(ModelTraining, recipe).train, False
    with options.needing_train_extra():
        from trafficsim.training.language.trainer import ModelTrainer

    with termination_as_ctrl_c(), progress_display(True) as report:
        trainer = ModelTrainer(
            scenario,
            settings,
            params,
            model=model or settings.get("llm.model") or USUAL_STUDENT,
            teacher=teacher or USUAL_TEACHER,
            progress=report,
            command=options.command_line(),
        )
        with closing(trainer):
            if out is not None and trainer.resume(folder := user_path(out)):
                print(f"Going on after round {len(trainer.points)} of {params.rounds}.", file=sys.stderr)
            else:
                folder = claim_folder(out, short_name(scenario), "model")
            try:
                trainer.train(folder, lambda point: print(point, file=sys.stderr))
            except KeyboardInterrupt:
                interrupted = True
            finally:
                if trainer.points:
                    write_scenario(folder, trainer.scenario)
                else:
                    (folder / WORDING_FILE).unlink(missing_ok=True)
                    release_folder(folder)
    named = escape_controls(shlex.quote(str(folder)))
    if trainer.points:
        print(f"\n{trainer.points[-1]}.\nDrive with: trafficsim run --model {named}")
    if interrupted:
        print(
            "Interrupted." + f" To go on, repeat the command with --out {named}" * bool(trainer.points), file=sys.stderr
        )
        raise typer.Exit(INTERRUPTED)
