"""Prints the reports of `fork` and `diff` in the terminal."""

import textwrap
from typing import Any

from rich.table import Table

from trafficsim._util.terminal import console, escape_controls

Report = dict[str, Any]
TRIPS_SHOWN, SETTINGS_SHOWN, LONGEST_SETTING = 3, 12, 50
_CITY = {
    "success_rate": ("On time", ".1%"),
    "arrived": ("Arrived", ","),
    "mean_trip_s": ("Mean trip (s)", ",.2f"),
    "mean_speed_mps": ("Mean speed (m/s)", ".3f"),
    "collisions": ("Collisions", ","),
    "violations": ("Violations", ","),
    "vetoes": ("Vetoes", ","),
    "missed_turns": ("Missed turns", ","),
}
_TRIP = {
    "trip_s": ("Trip time (s)", ",.1f"),
    "distance_m": ("Distance (m)", ",.0f"),
    "violations": ("Violations", ","),
    "vetoes": ("Vetoes", ","),
}
_OVERRULED = {"shield": "The shield vetoed it.", "watchdog": "The watchdog had taken over, so that had no effect."}


def print_fork(report: Report, *, has_asked: bool) -> None:
    _say("", *_change(report))
    for warning in report["warnings"]:
        _say(warning, style="yellow")
    stand_ins = report["stand_ins"]
    has_gaps = (
        any(stand_ins["left_to_fallback"].values()) or stand_ins["routes_kept"] or stand_ins["lights_as_recorded"]
    )
    if has_gaps and not has_asked:
        _say("--ask would run the Python files and ask the model that the run's scenario.toml names.", style="yellow")
    if report["is_same"] and not report["parted"]:
        _say("", f"The fork ends with the original's state hash, {report['state_hash']['fork']}.")
    else:
        if (parted := report["parted"]) and not report["change"]["for_s"]:
            _say("", *_parting(parted, ("original", "fork")))
        if (trip := report["trip"]) and trip["fork"]:
            table = _figures(f"Trip {trip['original']['trip']}", _TRIP, trip)
            table.add_row("At the end", trip["original"]["status"], trip["fork"]["status"])
            console().print("", table, sep="\n")
        _say("", *_others(report["others"], "other trips" if report["trip"] else "trips"))
        console().print("", _figures("The city", _CITY, report["city"]), sep="\n")
    if report["model_calls"]:
        _say("", f"The new questions took {report['model_calls']:,} calls of the model.")
    if report["folder"]:
        _say("", f"Run folder: {report['folder']}")


def print_diff(report: Report, count: int | None) -> None:
    _say("", *(_run(side, report[side]) for side in "ab"), style="bold")
    if settings := [*report["settings"].items()]:
        _say("", "Their scenarios differ in:")
        _say(*(f"  {key}: {_short(each['a'])} -> {_short(each['b'])}" for key, each in settings[:SETTINGS_SHOWN]))
        _say(*[f"  and {len(settings) - SETTINGS_SHOWN:,} more keys"] * (len(settings) > SETTINGS_SHOWN))
    if parted := report["parted"]:
        _say("", *_parting(parted, ("A", "B")))
        console().print("", _figures("The city", _CITY, {"A": report["a"]["city"], "B": report["b"]["city"]}), sep="\n")
    else:
        _say("", f"They never part, and both end with the state hash {report['a']['state_hash']}.")
    compared, differing, rows = report["compared_share"], report["disagreement_share"], report["disagreements"]
    _say(
        "",
        f"Both drivers answered {report['situations_in_both']:,} situations, which make {compared['a']:.1%} of A's "
        f"decisions and {compared['b']:.1%} of B's.",
    )
    if rows:
        _say(f"They disagree in {differing['a']:.2%} of A's decisions, and {differing['b']:.2%} of B's. By weight:")
    elif report["situations_in_both"]:
        _say("They agree in every one.")
    for row in rows[:count]:
        _say("", f"{row['weight']:7.2%}  {row['words']}" + (f" ({row['group']})" if row["group"] else ""), style="bold")
        _say(*(f"         {side.upper()}: {_actions(row[side])}" for side in "ab"))
        like = f"{row['situations']:,} situations, such as " if row["situations"] > 1 else ""
        _say(f"         {like}{row['facts']}", style="dim")
    if count and len(rows) > count:
        _say("", f"And {len(rows) - count:,} more. --count 0 shows all.")


def _change(report: Report) -> list[str]:
    if not (change := report["change"]):
        return ["Nothing was changed."]
    at, action, then = f"{change['time_s']:,} s", change["action"], change["original"]
    if change["situation"]:
        return [
            f"From {at}, everyone does {action} in: {change['situation'].strip()}",
            f"That fits {change['situations']:,} situations, and changed {report['changed_ticks']:,} vehicle-ticks.",
        ]
    how_long = f" for {change['for_s']:,} s" * (change["for_s"] > 1)
    instead = "as it did anyway" if then["action"] == action else f"instead of {then['action']}"
    lines = [
        f"At {at}, trip {change['trip']} does {action}{how_long}, {instead}.",
        f"Its situation: {then['situation']}",
    ]
    return lines + [text for source, text in _OVERRULED.items() if source == change["fork"]["decided_by"]]


def _others(others: Report, what: str) -> list[str]:
    lines = [
        f"Of {others['arrived_in_both']:,} {what} that arrived in both, {others['slower']:,} lost "
        f"{others['lost_s']:,.0f} s in all, and {others['faster']:,} saved {others['saved_s']:,.0f} s."
    ]
    if most := others["most_affected"]:
        lines.append(
            "Most of all: " + ", ".join(f"trip {each['trip']} {each['later_s']:+,.0f} s" for each in most) + "."
        )
    if others["other_status"]:
        lines.append(f"{others['other_status']:,} more ended otherwise, as by arriving in only one of the two.")
    if others["in_one_only"]:
        lines.append(f"{others['in_one_only']:,} were made in only one of the two.")
    return lines


def _parting(parted: Report, sides: tuple[str, str]) -> list[str]:
    at, trips = f"{parted['time_s']:,} s", f"{parted['trip_count']:,} trip{'s' * (parted['trip_count'] != 1)}"
    lights = ", ".join(parted["junctions"]) + ", ..." * (parted["junction_count"] > len(parted["junctions"]))
    lines = [
        {
            "start": "They differ from the start, in the city, the seed or the first vehicles, so no trip is compared.",
            "end": f"They are the same until the shorter one ends, at {at}.",
            "decisions": f"They first part at {at}, by the decisions of {trips}.",
            "lights": f"They first part at {at}, by the lights at {lights}.",
            "routes": f"They first part at {at}, by the routes of {trips}.",
            "traffic": f"They first part at {at}, in how {trips} moved, or whether they had started.",
        }[parted["cause"]]
    ]
    for trip in parted["trips"][:TRIPS_SHOWN]:
        both = trip["a"], trip["b"]
        seen = dict.fromkeys(each["situation"] for each in both if each["situation"])
        lines.append(f"  Trip {trip['trip']}" + (f", in {' or in '.join(seen)}" if seen else ""))
        lines += [f"    {side}: {_deed(each)}" for side, each in zip(sides, both, strict=True)]
    return lines


def _deed(trip: Report) -> str:
    decided = f"{trip['action']} (by {trip['decided_by']})" if trip["action"] else "no decision"
    if not trip["road"]:
        return decided if trip["action"] else "not on the road"
    onward = f", next {trip['next_road']}" if trip["next_road"] else ""
    return f"{decided}; {trip['speed_mps']:.1f} m/s, {trip['position_m']:.1f} m along {trip['road']}{onward}"


def _run(side: str, run: Report) -> str:
    driver = run["model"] if run["driver"] == "llm" else run["driver"]
    about = f"{run['scenario']}, seed {run['seed']}, {run['simulated_s']:,} s, driven by {driver}"
    return f"{side.upper()}: {run['folder']} ({about}{', forked' * run['is_fork']})"


def _actions(side: Report) -> str:
    shares = (name if share > 0.9995 else f"{name} {share:.1%}" for name, share in side["actions"].items())
    return f"{', '.join(shares)}, in {side['decisions']:,} decisions"


def _figures(title: str, rows: dict[str, tuple[str, str]], sides: dict[str, Report]) -> Table:
    table = Table(title, box=None, pad_edge=False)
    for heading in (*sides, "difference"):
        table.add_column(heading, justify="right")
    for key, (name, form) in rows.items():
        before, after = (side[key] for side in sides.values())
        change = "" if None in (before, after) or before == after else f"{after - before:+{form}}"
        table.add_row(name, *("n/a" if each is None else f"{each:{form}}" for each in (before, after)), change)
    return table


def _short(value: object) -> str:
    return "unset" if value is None else textwrap.shorten(str(value), LONGEST_SETTING, placeholder="...")


def _say(*lines: str, style: str | None = None) -> None:
    """Lines aren't wrapped, so that a situation can be copied whole."""
    for line in lines:
        console().print(escape_controls(line), style=style, soft_wrap=True)
