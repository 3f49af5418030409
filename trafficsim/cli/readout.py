"""Prints a run's summary in the terminal."""

from collections import Counter
from pathlib import Path
from typing import Any

from rich.table import Table

from trafficsim._util.terminal import console, escape_controls

SITUATIONS_SHOWN = 5
BARS = " ▁▂▃▄▅▆▇█"
_SOURCES = {
    "driver": "answered in this run",
    "cache": "the model's answer, from the store",
    "late": "no answer yet",
    "invalid": "no usable answer",
    "shield": "vetoed, to prevent a crash",
    "watchdog": "handed to the fallback",
    "fork": "changed by a fork",
}
_PROPOSERS = {"router": "the router alone", "skill": "a skill and the router", "model": "the model"}


def print_summary(summary: dict[str, Any], folder: Path | None) -> None:
    screen, model = console(), summary["model"]
    is_model = model["name"] and summary["driver"] == "llm"
    driver = f"{_model_name(model)} ({model['wording']} wording)" if is_model else summary["driver"]
    screen.print(escape_controls(f"\n{summary['scenario']}, seed {summary['seed']}, driven by {driver}"), style="bold")
    for warning in summary["warnings"]:
        screen.print(escape_controls(warning), style="yellow")
    screen.print("", _figures(summary), "", _ledger(summary), sep="\n")

    if summary["groups"]:
        screen.print("", _groups(summary["groups"]), sep="\n")
    if summary.get("conduct"):
        screen.print("", _conduct(summary["groups"] or {"everyone": summary}), sep="\n")

    banned = summary["watchdog"]["situations"]
    if banned:
        screen.print(f"\nSituations handed to the fallback because their answer stalled vehicles: {len(banned)}")
        for situation in banned[:SITUATIONS_SHOWN]:
            screen.print(escape_controls(f"  - {situation['question'] or situation['facts']}"))
        if len(banned) > SITUATIONS_SHOWN:
            screen.print("  The rest are in summary.json.")
    screen.print(escape_controls(f"\nRun folder: {folder}"), soft_wrap=True)


def describe_estimate(estimate: dict[str, Any]) -> str:
    lines = [f"Estimate for {estimate['identity']}, if it drives as the rule does:", _use(estimate)]
    if left_out := estimate["instructions_left_out"]:
        lines.append(f"That leaves out {left_out:,} instructed trips, whose questions depend on the model's answers.")
    if estimate["over_budget"]:
        lines.append(f"That is over the budget cost.{estimate['over_budget']}.")
    return escape_controls("\n".join(lines))


def _model_name(model: dict[str, Any]) -> str:
    return f"{model['name']}, taught by {teacher}" if (teacher := model.get("teacher")) else str(model["name"])


def _use(model: dict[str, Any]) -> str:
    tokens = model["prompt_tokens"] + model["completion_tokens"]
    return (
        f"{model['questions']:,} distinct questions; {model['calls']:,} calls, {tokens:,} tokens"
        f"{_shown(model['money'], ', costing {:,.4g}', '')}; {_share(model['cache_hit_rate'])} cache hits"
    )


def _figures(summary: dict[str, Any]) -> Table:
    trips, model, timing = summary["trips"], summary["model"], summary["timing"]
    standstill = summary["longest_standstill"]
    rows = {
        "Trips": _counted(trips["requested"], {key: count for key, count in trips.items() if key != "requested"}),
        "On time": _shown(summary["success_rate"], "{:.1%} of trips due by the end"),
        "Mean trip": _shown(summary["mean_trip_s"], "{:.1f} s")
        + _shown(summary["trip_ratio"], "; arrivals took {:.2f}x free flow", ""),
        "Mean speed": _shown(summary["mean_speed_mps"], "{:.2f} m/s"),
        "Crossings": f"{summary['crossings']:,}, with {summary['missed_turns']:,} missed turns",
        "Longest halt": _shown(standstill, "{0[duration_s]:,} s on {0[road]}, from {0[from_s]:,} s"),
        "Collisions": _counted(summary["collisions"], summary["collisions_by_kind"]),
        "Violations": _counted(sum(summary["violations"].values()), summary["violations"]),
        "Safety": f"{summary['vetoes']:,} vetoes, {summary['watchdog']['handovers']:,} watchdog handovers",
    }
    if summary.get("warm_up_s"):
        rows = {"Warm-up": f"the first {summary['warm_up_s']:,} s are left out"} | rows
    if summary.get("co2_g_per_km") is not None:
        rows["Fuel"] = "{fuel_l:,.1f} l, making {co2_kg:,.1f} kg of CO2, or {co2_g_per_km:,.0f} g/km".format(**summary)
    if summary["stops_made"] or summary["missed_stops"]:
        rows["Stops"] = f"{summary['stops_made']:,} made, {summary['missed_stops']:,} missed"
    if barred := sum(summary["barred_trips"].values()):
        rows["Barred trips"] = _counted(barred, summary["barred_trips"])
    if events := summary["events"]:
        rows["Events"] = _counted(len(events), Counter(event["kind"] for event in events))
    if worst := summary["bottlenecks"]:
        rows["Bottleneck"] = "{road}, with {total_delay_s:,.0f} s of delay".format(**worst[0])
    if (counts := summary.get("counts")) and counts["geh_under_5"] is not None:
        rows["Counts"] = (
            "GEH under 5 on {geh_under_5:.1%} of {compared:,}; {simulated:,} vehicles against {observed:,.0f} observed"
        ).format(**counts)
    rows |= _signals(summary) | _navigation(summary) | _residents(summary)
    if model["name"]:
        is_alone = summary["driver"] == "llm" and not summary["other_models"]
        named = [f"{_model_name(each)}: {_use(each)}" for each in (model, *summary["other_models"])]
        rows["Model"] = _use(model) if is_alone else "\n".join(named)
    if model["calls"]:
        latency = ", ".join(f"{name} {value_s:.2f} s" for name, value_s in model["latency_s"].items())
        rows["Latency"] = f"{latency}; {model['answers_per_s']:,.1f} answers a second"
    if (reasons := summary["reasons"]) and reasons["sampled"]:
        rows["Reasons"] = f"{_share(reasons['fit_both'])} of {reasons['sampled']:,} fit both the facts and the action"
    if model["audit"]:
        rows["Audit"] = "{changed:,} of {asked:,} answers changed when asked again".format(**model["audit"])
    if (clock := summary["clock"])["mode"] == "delay":
        rows["Clock"] = f"each answer {clock['delay_ticks']:,} s late; meanwhile: {clock['while_late']}"
    elif clock["mode"] == "realtime":
        overran = _shown(clock["missed_deadlines"], ", {:,} ticks overran", "")
        rows["Clock"] = f"realtime{overran}; while late: {clock['while_late']}"
    if ahead := summary.get("ask_ahead"):
        rows["Asked ahead"] = f"{ahead['questions']:,} more questions, of which {_share(ahead['used_share'])} were used"
    if (styles := summary.get("styles")) and summary["style"] != "none":
        own = styles["ledger"]["driver"] is not None and styles["ledger"]["driver"] + styles["ledger"]["cache"]
        rows["Style"] = f"{summary['style']}: {styles['contexts']:,} contexts, of which it answered {own:.0%}"
    rows["Time"] = (
        f"{summary['simulated_s']:,} s simulated in {timing['loop_s']:.2f} s, "
        f"{timing['vehicle_updates']:,} vehicle-ticks"
    )
    rows["State hash"] = summary["state_hash"]
    table = Table.grid(padding=(0, 3))
    table.add_column(style="bold", no_wrap=True)
    for name, text in rows.items():
        table.add_row(name, escape_controls(text))
    return table


def _signals(summary: dict[str, Any]) -> dict[str, str]:
    if not (report := summary.get("signals")):
        return {}
    measures, ledger = summary["signal_measures"], report["signal_ledger"]
    delay, waiting, halts = (
        _shown(measures[key], "{:.1f}") for key in ("mean_delay_s", "mean_waiting_s", "mean_halts")
    )
    rows = {
        "Signals": f"{summary['signal_controller']} at {report['junctions']:,} junctions: "
        f"{report['decisions']:,} decisions, {report['switches']:,} switches",
        "A trip has": f"{delay} s of delay, {waiting} s of waiting and {halts} stops",
    }
    if report["signal_questions"]:
        by_model = _share(ledger["controller"] + ledger["cache"])
        rows["Signals"] += f"; {by_model} by the model, from {report['signal_questions']:,} distinct questions"
    return rows


def _residents(summary: dict[str, Any]) -> dict[str, str]:
    if not (report := summary.get("residents")):
        return {}
    by_hour, changes = report["departures_by_hour"], report["changes"]
    rows = {
        "Residents": f"{report['count']:,}, with {_shown(report['trips_per_person'], '{:.2f}')} trips each",
        "Departures": f"0 h {''.join(BARS[-(-8 * count // (max(by_hour) or 1))] for count in by_hour)} 24 h",
        "Activities": f"{report['activities']:,} reached, {_shown(report['late_share'], '{:.1%}')} of them late",
        "Changed plans": _counted(sum(changes.values()), changes),
    }
    assumed = ", ".join(f"{name} for {count:,}" for name, count in report["assumed"].items())
    return rows | ({"Places": f"{report['places']:,}; assumed: {assumed}"} if assumed else {})


def _navigation(summary: dict[str, Any]) -> dict[str, str]:
    rows = {"Diversions": f"{summary['diversions']:,} round closures"} if summary.get("diversions") else {}
    if report := summary["navigation"]:
        rows["Navigator"] = (
            f"{summary['navigator']}: {report['other_routes_at_departure']:,} other routes at departure and "
            f"{report['detours']:,} detours. Its choices promised to save {report['expected_saving_s']:,.0f} s"
        )
        if summary["navigator"] == "llm" and report["choices"]:
            ledger = report["route_ledger"]
            rows["Route choices"] = (
                f"{report['choices']:,}, from {report['route_questions']:,} distinct questions; "
                f"{_share(ledger['navigator'] + ledger['cache'])} by the model, "
                f"{_share(report['quickest_share'])} for the quickest"
            )
        if learned := report.get("learned"):
            checks, new_plans = learned["checks"], learned["new_plans"]
            rows["Plans checked"] = (
                f"{_counted(sum(checks.values()), checks)}; {learned['steps_searched']:,} steps searched"
            )
            proposers = ", ".join(f"{count:,} from {_PROPOSERS[name]}" for name, count in new_plans.items() if count)
            rows["New plans"] = proposers or "none"
        if herding := report["herding"]:
            rows["Herding"] = (
                "{share:.0%} of those that avoided a jam took its commonest way round; "
                "{vehicles:,} left {jam} for {onto}".format(**herding)
            )
    if instructed := summary["instructed_trips"]:
        held = sum(bool(trip["constraints_held"]) for trip in instructed)
        replans = sum(trip["replans"] for trip in instructed)
        rows["Instructed"] = f"{held:,} of {len(instructed):,} arrived as understood; new plans on the way: {replans:,}"
    return rows


def _ledger(summary: dict[str, Any]) -> Table:
    table = Table("Who drove", box=None, pad_edge=False)
    table.add_column("by time", justify="right")
    table.add_column("by distance", justify="right")
    for source in summary["ledger"]:
        shares = [summary[key][source] for key in ("ledger", "ledger_by_distance")]
        table.add_row(source, *map(_share, shares), _SOURCES[source], style=None if shares[0] else "dim")
    return table


def _groups(groups: dict[str, Any]) -> Table:
    table = Table("Group", "driven by", box=None, pad_edge=False)
    for heading in ("trips", "on time", "mean trip", "violations", "its own ticks"):
        table.add_column(heading, justify="right")
    for name, group in groups.items():
        ledger = group["ledger"]
        table.add_row(
            escape_controls(name),
            escape_controls(group["driver"]),
            f"{group['trips']['requested']:,}",
            _shown(group["success_rate"], "{:.1%}"),
            _shown(group["mean_trip_s"], "{:.1f} s"),
            f"{sum(group['violations'].values()):,}",
            _share(None if ledger["driver"] is None else ledger["driver"] + ledger["cache"]),
        )
    return table


def _conduct(groups: dict[str, Any]) -> Table:
    table = Table("How they drove", box=None, pad_edge=False)
    for heading in ("km/h", "speeding", "on yellow", "headway", "hard braking"):
        table.add_column(heading, justify="right")
    for name, group in groups.items():
        if group["distance_km"] and group.get("road_user") != "pedestrian":
            conduct = group["conduct"]
            table.add_row(
                escape_controls(name),
                f"{3.6 * group['mean_speed_mps']:.1f}",
                f"{conduct['speeding_share']:.1%}",
                f"{conduct['yellow_entries']:,}",
                _shown(conduct["mean_headway_s"], "{:.2f} s"),
                f"{conduct['hard_braking_s'] / group['distance_km']:.2f} s/km",
            )
    return table


def _share(share: float | None) -> str:
    """Formats a share as a percentage that is never rounded to 0 or 100."""
    if share and not 1e-4 <= share <= 1 - 1e-4 and share != 1:
        return "<0.01%" if share < 0.5 else ">99.99%"
    return _shown(share, "{:.2%}")


def _shown(figure: object, form: str, missing: str = "n/a") -> str:
    return missing if figure is None else form.format(figure)


def _counted(total: int, parts: dict[str, int]) -> str:
    named = ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in parts.items() if count)
    return f"{total:,}: {named}" if named else f"{total:,}"
