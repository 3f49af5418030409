"""Writes a study's report: one self-contained page, with its figures and tables beside it."""

import base64
import json
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import jinja2

from trafficsim._util.terminal import escape_controls
from trafficsim._util.writing import write_whole
from trafficsim.results.record import package_versions
from trafficsim.studies import measures, tables
from trafficsim.studies.city.tables import overview
from trafficsim.studies.comparison import Comparison
from trafficsim.studies.plan import CONTROLS, StudyArm, point_text
from trafficsim.studies.report import congestion, plots
from trafficsim.studies.report.city import CityReport
from trafficsim.studies.report.csv_files import write_csv_files
from trafficsim.studies.schema import CONTROLLER, NAVIGATOR
from trafficsim.studies.text_table import TextTable, all_as_latex, as_latex

REPORT_FILE = "report.html"
SITUATIONS_SHOWN = 5
MOST_MAPS = 9


def write_report(comparison: Comparison, command: str) -> None:
    folder = comparison.folder.path
    write_csv_files(comparison)
    write_whole(folder / "comparison.json", json.dumps(comparison.as_data(), indent=2, default=str) + "\n")
    (folder / "figures").mkdir(exist_ok=True)
    names = ("*-[0-9]*", "scores", "differences", "ledger", "congestion")
    for stale in {
        path for name in names for suffix in plots.SUFFIXES for path in folder.glob(f"figures/{name}.{suffix}")
    }:
        stale.unlink()
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda shown: escape_controls(shown) if type(shown) is str else shown,
        extensions=["jinja2.ext.do"],
        trim_blocks=True,
        lstrip_blocks=True,
    )
    shown: list[TextTable] = []  # the page lists each table as it draws it, so LaTeX gets the same
    page = pages.get_template("report.html.jinja").render(_contents(comparison), command=command, shown=shown)
    write_whole(folder / REPORT_FILE, page)
    _write_latex(folder, shown)


def _write_latex(folder: Path, shown: list[TextTable]) -> None:
    write_whole(folder / "table.tex", all_as_latex(shown))
    (folder / "tables").mkdir(exist_ok=True)
    for stale in folder.glob("tables/[0-9]*-*.tex"):
        stale.unlink()
    for number, table in enumerate(shown, start=1):
        words = re.sub(r"[^a-z0-9]+", "-", table.title.lower())[:60].strip("-")
        write_whole(folder / "tables" / f"{number:02}-{words}.tex", as_latex(table))


def _saved_figure(folder: Path, name: str, draw: Callable[[Path], None]) -> str:
    """Returns the figure as an address that holds all of it."""
    stem = folder / "figures" / name
    for suffix in plots.SUFFIXES:  # a hard link would be written through
        stem.with_suffix(f".{suffix}").unlink(missing_ok=True)
    draw(stem)
    return "data:image/svg+xml;base64," + base64.b64encode(stem.with_suffix(".svg").read_bytes()).decode()


def _contents(comparison: Comparison) -> dict[str, Any]:
    plan, ranked = comparison.plan, [arm for _, arm in comparison.ranking()]
    arms = ranked + [arm for name in plan.unswept for arm in plan.arms if arm.condition and arm.driver == name]
    models = [arm for arm in arms if arm.is_model]
    others = [arm for arm in ranked if arm.driver not in (plan.baseline, *CONTROLS)]
    paying = [arm for arm in arms if arm in plan.paying_arms]
    means, intervals = partial(tables.means, comparison), partial(tables.intervals, comparison)
    differences = partial(tables.differences, comparison)

    def figure(name: str, draw: Callable[[Comparison, Any, Path], None], subject: Any) -> str:
        return _saved_figure(comparison.folder.path, name, partial(draw, comparison, subject))

    def with_swept(build: Callable[..., TextTable], title: str, shown: Any) -> list[TextTable]:
        return [build(title, ranked, shown), build(f"{title}, under the sweeps", arms[len(ranked) :], shown)]

    def by_place(name: str, title: str, labelled: list[tuple[StudyArm, str]]) -> list[tuple[str, str, TextTable]]:
        maps = [roads for each in labelled[:MOST_MAPS] if (roads := congestion.roads_of(comparison, *each))]
        return [(title, figure(name, congestion.plot_congestion, maps), congestion.bottlenecks(maps))] if maps else []

    has_rivals = not comparison.is_about_the_city  # a plot of one driver would say nothing
    drivers = [(arm, arm.driver) for arm in ranked if has_rivals and arm.driver not in CONTROLS]
    delay_maps = by_place("congestion", "By driver", drivers)
    for number, swept in enumerate(plan.sweeps, start=1):
        if plan.baseline in swept.arms and (swept.changes_the_city or {NAVIGATOR, CONTROLLER} & {*swept.keys}):
            cities = [*zip(swept.arms[plan.baseline], map(point_text, swept.points), strict=True)]
            delay_maps += by_place(f"congestion-{number}", f"{plan.baseline}, by {' and '.join(swept.keys)}", cities)

    rates = [*measures.SAFETY, *measures.SMOOTHNESS]
    city = CityReport(comparison, partial(_saved_figure, comparison.folder.path))
    return {
        "plan": plan,
        "is_about_the_city": comparison.is_about_the_city,
        "overview": overview(comparison.effects),
        "changes": city.changes(),
        "corridors": [] if comparison.effects else city.corridors_by_driver(),
        "scenario": plan.unswept[plan.baseline].scenario,
        "paid": comparison.paid,
        "warnings": comparison.warnings(),
        "notes": comparison.notes(),
        "headline": tables.headline(comparison),
        "scores_figure": has_rivals and figure("scores", plots.plot_scores, ranked),
        "differences_figure": others and figure("differences", plots.plot_differences, others),
        "ledger_figure": has_rivals
        and figure("ledger", plots.plot_ledger, ranked + [arm for arm in models if arm.condition]),
        "ledger": with_swept(means, "Shares of vehicle-ticks", measures.LEDGER),
        "task": with_swept(intervals, "The task", measures.TASK),
        "task_differences": with_swept(differences, f"Less {plan.baseline}'s", measures.TASK),
        "safety": with_swept(intervals, "For each 1,000 km", rates),
        "safety_differences": with_swept(differences, f"Less {plan.baseline}'s, for each 1,000 km", rates),
        "counts": with_swept(means, "In a run", measures.COUNTS),
        "sweeps": [
            (
                tables.sweep(comparison, swept),
                (has_rivals or len(swept.points) > 2) and figure(f"sweep-{number}", plots.plot_sweep, swept),
                tables.before_and_after(comparison, swept),
            )
            for number, swept in enumerate(plan.sweeps, start=1)
        ],
        "congestion": delay_maps,
        "navigators": tables.navigators(comparison),
        "signals": tables.signals(comparison),
        "groups": tables.groups(comparison),
        "agreement": means("The model, the rule and the examples", models, measures.AGREEMENT),
        "reasons": means("Reasons", models, measures.REASONS + measures.JUDGED * bool(plan.study.judge)),
        "cost": tables.cost(comparison, paying),
        "speed": means("Speed", paying, measures.SPEED),
        "situations": [_situations(comparison, arm) for arm in models if comparison.runs(arm)],
        "drivers": _drivers(comparison),
        "packages": package_versions(),
    }


def _situations(comparison: Comparison, arm: StudyArm) -> dict[str, Any]:
    met = comparison.situations(arm)
    differing = sorted((each for each in met if each.differences), key=lambda each: -each.differences)
    vetoed = sorted((each for each in met if each.vetoes), key=lambda each: -each.vetoes)
    return {"arm": arm, "differing": differing[:SITUATIONS_SHOWN], "vetoed": vetoed[:SITUATIONS_SHOWN]}


def _drivers(comparison: Comparison) -> TextTable:
    rows = []
    for name, arm in comparison.plan.unswept.items():
        driver, llm = arm.scenario.driver, arm.scenario.llm
        examples = "all" if llm.examples is None else llm.examples
        asking = f"{llm.wording} wording, {examples} examples, memory {driver.memory}, temperature {llm.temperature:g}"
        identity = (", ".join(comparison.identities(arm)) or driver.name) + comparison.taught_by(arm)
        rows.append([name, identity, asking if arm.is_model else "", driver.fallback])
    return TextTable("The drivers", ["Name", "What drove", "How it was asked", "Fallback"], rows, 4)
