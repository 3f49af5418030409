"""The tables that compare drivers, navigators and signal controllers."""

from collections.abc import Callable, Sequence

from trafficsim.scenarios.groups import groups_of
from trafficsim.scenarios.schema.city import PLAN
from trafficsim.studies import measures
from trafficsim.studies.comparison import Comparison
from trafficsim.studies.measures import COLLISIONS, OWN, OWN_ROUTES, SUCCESS, TRIP_TIME, VETOES, VIOLATIONS, Measure
from trafficsim.studies.plan import CONTROLS, StudyArm, StudyPlan, SweptArms, point_text, value_text
from trafficsim.studies.schema import CONTROLLER, NAVIGATOR
from trafficsim.studies.text_table import TextTable


def headline(comparison: Comparison) -> TextTable:
    plan = comparison.plan
    rows = [
        [str(rank or "-"), _name(comparison, arm), *_scores(comparison, arm, plan.baseline_for(arm), comparison.own)]
        for rank, arm in comparison.ranking()
    ]
    title = plan.name + ", each driver's own vehicles" * comparison.is_mixed
    return TextTable(title, ["#", "Driver", *_headings(plan.baseline)], rows, 2)


def sweep(comparison: Comparison, swept: SweptArms) -> TextTable:
    """Tabulates a sweep. Each row's differences are from the same driver, unswept."""
    rows = []
    for name, point, arm in swept:
        values = [value_text(value, key) for key, value in point.items()]
        rows.append([_name(comparison, arm), *values, *_scores(comparison, arm, comparison.plan.unswept[name])])
    labels = ["Driver", *swept.keys]
    return TextTable(" and ".join(swept.keys), [*labels, *_headings("unswept")], rows, len(labels))


def means(comparison: Comparison, title: str, arms: Sequence[StudyArm], shown: Sequence[Measure]) -> TextTable:
    rows = [[arm.label, *_means(comparison, arm, shown)] for arm in arms]
    return TextTable(title, ["Driver", *_titles(shown)], rows)


def intervals(comparison: Comparison, title: str, arms: Sequence[StudyArm], shown: Sequence[Measure]) -> TextTable:
    rows = [[arm.label, *_intervals(comparison, arm, shown), *_means(comparison, arm, [OWN])] for arm in arms]
    return TextTable(title, ["Driver", *_titles([*shown, OWN])], rows)


def differences(comparison: Comparison, title: str, arms: Sequence[StudyArm], shown: Sequence[Measure]) -> TextTable:
    rows = [
        [arm.label, *_differences(comparison, arm, baseline, shown), *_means(comparison, arm, [OWN])]
        for arm in arms
        if (baseline := comparison.plan.baseline_for(arm)) is not arm
    ]
    return TextTable(title, ["Driver", *_titles([*shown, OWN])], rows)


def groups(comparison: Comparison) -> TextTable:
    rows = [
        [
            arm.label,
            group.name,
            arm.driver if group.is_own else group.model or group.driver,
            *_intervals(comparison, arm, [each.under(f"groups.{group.name}") for each in measures.BY_GROUP]),
            *_means(comparison, arm, [OWN.under(f"groups.{group.name}")]),
        ]
        for arm in comparison.plan.arms
        if len(its_groups := groups_of(arm.scenario)) > 1
        for group in its_groups
    ]
    return TextTable("By group", ["Run", "Group", "Driven by", *_titles([*measures.BY_GROUP, OWN])], rows, 3)


def before_and_after(comparison: Comparison, swept: SweptArms) -> TextTable:
    """Tabulates each driver in the changed city, less the same driver in the study's own."""
    shown, unswept = measures.BEFORE_AND_AFTER, comparison.plan.unswept
    rows = [
        [name, point_text(point), *_differences(comparison, arm, unswept[name], shown)]
        for name, point, arm in swept
        if arm is not unswept[name] and swept.changes_the_city
    ]
    title = f"Before and after: the change from {comparison.plan.name}"
    return TextTable(title, ["Driver", ", ".join(swept.keys), *_titles(shown)], rows, 2)


def navigators(comparison: Comparison) -> TextTable:
    """Tabulates the navigators. Time saved is the mean trip under `static`, less the navigator's."""
    plan, rows = comparison.plan, []
    twins = {arm: plan.static_twin(arm) for arm in plan.arms if arm.scenario.navigator.name != "static"}
    for arm in (arm for name in plan.unswept for arm in plan.arms if arm.driver == name):
        if arm in twins or arm in twins.values():
            twin, navigator = twins.get(arm), arm.scenario.navigator.name
            saved = _differences(comparison, twin, arm, [TRIP_TIME]) if twin else [""]
            routing = _intervals(comparison, arm, measures.NAVIGATION) + _means(comparison, arm, [OWN_ROUTES])
            cells = _intervals(comparison, arm, [TRIP_TIME]) + saved + [cell * (arm in twins) for cell in routing]
            rows.append([_label_without(plan, arm, NAVIGATOR), navigator, *cells])
    headings = [TRIP_TIME.heading, "Saved a trip (s)", *_titles([*measures.NAVIGATION, OWN_ROUTES])]
    return TextTable("Navigators", ["Driver", "Navigator", *headings], rows, 2)


def signals(comparison: Comparison) -> TextTable:
    """Tabulates the signal controllers. Differences are from the city's own plans."""
    plan, rows, shown = comparison.plan, [], measures.SIGNALS
    twins = {arm: plan.plan_twin(arm) for arm in plan.arms if arm.scenario.signals.controller != PLAN}
    for arm in (arm for name in plan.unswept for arm in plan.arms if arm.driver == name):
        if arm in twins.values() or (arm in twins and arm.driver not in CONTROLS):
            twin, controller = twins.get(arm), arm.scenario.signals.controller
            change = _differences(comparison, arm, twin, [TRIP_TIME]) if twin else [""]
            own = _means(comparison, arm, [measures.OWN_GREENS]) if arm in twins else [""]
            cells = _intervals(comparison, arm, [TRIP_TIME]) + change + _intervals(comparison, arm, shown) + own
            rows.append([_label_without(plan, arm, CONTROLLER), controller, *cells])
    headings = [TRIP_TIME.heading, f"From {PLAN}", *_titles([*shown, measures.OWN_GREENS])]
    return TextTable("Signal controllers", ["Driver", "Controller", *headings], rows, 2)


def cost(comparison: Comparison, arms: Sequence[StudyArm]) -> TextTable:
    rows = [
        [arm.label if place == 0 else "", way, *_means(comparison, arm, shown)]
        for arm in arms
        for place, (way, shown) in enumerate(measures.COST.items())
    ]
    return TextTable("The cost of a run", ["Driver", "", "Calls", "Tokens", "Money"], rows, 2)


def _label_without(plan: StudyPlan, arm: StudyArm, key: str) -> str:
    others = plan.departures(arm.driver, {name: value for name, value in arm.condition.items() if name != key})
    return ", ".join([arm.driver, *(f"{name}={value_text(value, name)}" for name, value in others.items())])


def _headings(reference: str) -> list[str]:
    rates = _titles([VIOLATIONS, VETOES, COLLISIONS, OWN])
    return [SUCCESS.heading, f"From {reference}", TRIP_TIME.heading, f"From {reference}", *rates]


def _scores(
    comparison: Comparison, arm: StudyArm, reference: StudyArm, of: Callable[[Measure], Measure] = lambda each: each
) -> list[str]:
    cells = []
    for measure in map(of, (SUCCESS, TRIP_TIME)):
        change = "" if arm is reference else measure.difference(comparison.difference(arm, reference, measure))
        cells += [measure.interval(comparison.estimate(arm, measure)), change]
    return cells + _means(comparison, arm, [*map(of, (VIOLATIONS, VETOES, COLLISIONS)), OWN])


def _titles(shown: Sequence[Measure]) -> list[str]:
    return [measure.heading for measure in shown]


def _means(comparison: Comparison, arm: StudyArm, shown: Sequence[Measure]) -> list[str]:
    return [measure.mean(comparison.estimate(arm, measure)) for measure in shown]


def _intervals(comparison: Comparison, arm: StudyArm, shown: Sequence[Measure]) -> list[str]:
    return [measure.interval(comparison.estimate(arm, measure)) for measure in shown]


def _differences(comparison: Comparison, arm: StudyArm, reference: StudyArm, shown: Sequence[Measure]) -> list[str]:
    return [measure.difference(comparison.difference(arm, reference, measure)) for measure in shown]


def _name(comparison: Comparison, arm: StudyArm) -> str:
    runs, seeds = comparison.runs(arm), len(comparison.plan.study.seeds)
    name = arm.driver + comparison.taught_by(arm)
    return name if runs == seeds else f"{name} ({runs} of {seeds} seeds)"
