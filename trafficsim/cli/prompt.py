"""`trafficsim prompt`."""

import json
from typing import Annotated

import typer

from trafficsim._util.terminal import escape_controls, progress_display
from trafficsim.cli import options


def prompt(
    scenario: options.Scenario = "downtown",
    navigator: options.Navigator = None,
    seed: options.Seed = None,
    duration: options.Duration = None,
    settings: options.Settings = None,
    count: Annotated[int, typer.Option(metavar="N", min=0, help="How many questions to show; 0 for all.")] = 10,
    as_json: Annotated[bool, typer.Option("--json", help="Print the prefix, options and questions as JSON.")] = False,
) -> None:
    """Show the exact questions that a model would get, without a model.

    The rule driver drives the scenario, and its commonest situations are put into words.
    """
    from trafficsim.policies.routes.prompter import RoutePrompter
    from trafficsim.runtime.making import make_run
    from trafficsim.runtime.runner import rehearse, routes_met

    with progress_display(True) as report:
        given = options.parse_settings(settings)
        run = make_run(
            scenario, given, driver="rule", seed=seed, duration_s=duration, navigator=navigator, progress=report
        )
        ranked, prompter = rehearse(run), run.manoeuvres.prompter
    shown = [(prompter.question(use.description), use.decisions) for use in ranked[: count or None]]
    choices = [] if run.scenario.llm.free_text else list(prompter.options)
    reply_start, routes = prompter.question("").reply_start, None
    has_persona_prefix = prompter.persona_prefix != prompter.prefix
    if met := routes_met(run):
        rater = RoutePrompter(run.scenario)
        texts = [*dict.fromkeys(rater.question(each).text for each in met)][: count or None]
        routes = {"prefix": rater.prefix, "options": rater.options, "questions": texts}

    if as_json:
        questions = [{"question": question.text, "decisions": decisions} for question, decisions in shown]
        whole = {"prefix": prompter.prefix, "options": choices, "questions": questions, "routes": routes}
        whole |= {"persona_prefix": prompter.persona_prefix} if has_persona_prefix else {}
        print(json.dumps(whole | ({} if reply_start is None else {"reply_start": reply_start}), indent=2))
        return
    print("=== Every question starts with this prefix ===", escape_controls(prompter.prefix), sep="\n")
    if has_persona_prefix:
        print("=== Or for a persona, with this one ===", escape_controls(prompter.persona_prefix), sep="\n")
    for number, (question, decisions) in enumerate(shown, start=1):
        print(f"=== Question {number} of {len(ranked):,}, which decided {decisions:,} vehicle-ticks ===")
        print(escape_controls(question.text), end="\n\n")
    if reply_start is not None:
        print("=== In the model's chat template, its reply is begun with ===", escape_controls(reply_start), sep="\n")
    if choices:
        print("=== The model chooses among ===", escape_controls(", ".join(map(repr, choices))), sep="\n")
    if routes:
        print("\n=== Every route question starts with this prefix ===", escape_controls(rater.prefix), sep="\n")
        print("=== Route questions ===", *map(escape_controls, texts), sep="\n")
