"""The figures of docs/learned-navigator.md. Every difference is paired by seed, with its 95% interval."""

import argparse
import logging
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
from plots import FOLDER
from signals import print_table

import trafficsim
from trafficsim.policies.routes.learned.weights import NavigatorWeights
from trafficsim.studies.measures import estimate_of
from trafficsim.training.navigator.experience import Experience
from trafficsim.training.navigator.plots import draw_calibration, measures_of
from trafficsim.training.navigator.rollouts import TrainingCity

SEEDS = range(101, 111)  # training checks its weights with the seed 0, learns from 53-bit ones, and was tuned on 21-24
TRAINED_IN = {"rush-hour": ("rush-hour", {}), "incident": ("incident", {})}
OTHER_GRID = {"grid.size": [16, 7], "grid.block_m": 240, "signals.green_s": 35, "demand.trips_per_s": 6}
UNSEEN = {
    "incident, actuated": ("incident", {"signals.control": "actuated"}),
    "downtown": ("downtown", {}),
    "16x7": ("downtown", OTHER_GRID | {"demand.initial_vehicles": 1200}),
}
COST_ROUNDS = 7


def cities(given: argparse.Namespace) -> dict[str, tuple[str, dict]]:
    return TRAINED_IN | UNSEEN | {Path(file).name: (file, {"duration_s": 1800}) for file in given.maps}


def run(city: tuple[str, dict], navigator: str, seed: int, **keys: object) -> dict:
    settings = city[1] | {f"navigator.{key}": value for key, value in keys.items()}
    options = {"driver": "rule", "navigator": navigator, "threads": 1, "save": False}
    return trafficsim.run(city[0], seed=seed, settings=settings, **options).summary


def trips_s(summaries: list[dict]) -> np.ndarray:
    return np.array([each["mean_trip_s"] for each in summaries])


def interval(values: np.ndarray) -> str:
    found = estimate_of(values)
    return f"{found.mean:+.1f} ± {found.margin:.1f}"


def savings(given: argparse.Namespace) -> None:
    """The seconds that each navigator saves a trip, against `static`."""

    def row(name: str, city: tuple[str, dict]) -> list[str]:
        names = "static", "live", "random", given.weights
        static, live, random, learned = (trips_s([run(city, each, seed) for seed in SEEDS]) for each in names)
        saved = static - live, static - random, static - learned, live - learned, random - learned
        return [name, f"{static.mean():.1f}", *map(interval, saved)]

    headings = ["City", "Trip under `static` (s)", "`live`", "`random`", "`learned`", "Over `live`", "Over `random`"]
    print_table(headings, (row(*each) for each in cities(given).items()))


def trained(folder: Path, *flags: str) -> Path:
    """A folder that has the training already is used as it is."""
    line = "train", "--task", "navigator", "--set", "train.name_skills=false", "--out", str(folder), *flags
    subprocess.run([sys.executable, "-m", "trafficsim", *line], check=True, stdout=subprocess.DEVNULL)
    return folder


def parts(given: argparse.Namespace) -> None:
    """What is lost without each part, and the steps searched for each trip. It trains twice, unless `--folder` has."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(given.folder or temporary)
        whole, outcome = trained(folder / "steps"), trained(folder / "outcome", "--set", "train.critic=outcome")
        last = str(whole / "navigator.safetensors")
        arms = {
            "All of it": (last, {}),
            "A critic of outcomes only": (str(outcome / "navigator.safetensors"), {}),
            "Thresholds for replanning": (last, {"replanning": "threshold"}),
            "No skills": (last, {"skills": False}),
            "A beam of one": (last, {"beam": 1}),
            "Generation 1": (str(whole / "generations" / "1.safetensors"), {}),
        }
        columns = []
        for city in (*TRAINED_IN.values(), UNSEEN["16x7"]):
            found = [[run(city, file, seed, **keys) for seed in SEEDS] for file, keys in arms.values()]
            lost = [interval(trips_s(each) - trips_s(found[0])) for each in found[1:]]
            searched = [
                [one["navigation"]["learned"]["steps_searched"] / one["trips"]["requested"] for one in each]
                for each in found
            ]
            columns += [[f"{trips_s(found[0]).mean():.1f}", *lost], [f"{np.mean(each):.1f}" for each in searched]]
    headings = [each for name in (*TRAINED_IN, "16x7") for each in (f"{name}: trip (s)", "Steps")]
    print_table(["", *headings], zip(arms, *columns, strict=True))


def calibration(given: argparse.Namespace) -> None:
    """Each step's score against whether its trip was timely. It draws the manual's figure."""
    weights, lived = NavigatorWeights.load(given.weights), {}
    for name, (scenario, settings) in cities(given).items():
        runs = (TrainingCity(scenario, settings | {"seed": seed}).evaluate(weights)[1] for seed in SEEDS[:3])
        lived[name] = Experience.joined([*runs])
    rows = ([name, *(f"{score:.3f}" for score in measures_of(each)[:2])] for name, each in lived.items())
    print_table(["City", "Brier score", "Of a constant"], rows)
    draw_calibration(FOLDER / "critic-calibration", lived)
    (FOLDER / "critic-calibration.svg").unlink()


def cost(given: argparse.Namespace) -> None:
    """The loop's time over `live`'s, which is timed before and after."""

    def row(name: str, city: tuple[str, dict]) -> list[str]:
        names = ["live", *[given.weights, "live"] * COST_ROUNDS]
        times_s = np.array([run(city, each, SEEDS[0])["timing"]["loop_s"] for each in names])
        ratios = 2 * times_s[1::2] / (times_s[:-1:2] + times_s[2::2])
        return [name, f"{median(ratios):.2f} ({ratios.min():.2f}-{ratios.max():.2f})"]

    print_table(["City", "Over `live`"], (row(*each) for each in (cities(given) | {"city": ("city", {})}).items()))


def main() -> None:
    jobs = {job.__name__: job for job in (savings, parts, calibration, cost)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("maps", nargs="*", metavar="MAP", help="OpenStreetMap files to try too")
    parser.add_argument("--weights", default="learned")
    parser.add_argument("--folder", help="for the job parts: where its trainings are kept")
    given = parser.parse_args()
    logging.getLogger("trafficsim").setLevel(logging.ERROR)
    jobs[given.job](given)


if __name__ == "__main__":
    main()
