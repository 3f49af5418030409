"""The time and memory that a map takes to load, at its own size and as ten copies joined by a road."""

import argparse
import json
import logging
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import osmium
from osmium.osm import mutable
from sumo_peer import PROGRAMS

from trafficsim._util.paths import cache_folder
from trafficsim.scenarios.assembly import Assembly, compile_engine
from trafficsim.scenarios.loading import load_scenario

COPIES = 10
IDS_APART, DEGREES_APART = 10**11, 0.1


def write_copies(source: str, copies: int, target: Path) -> None:
    """Side by side, from west to east."""
    main_road = next(way.nodes[0].ref for way in _objects(source, "WAY") if way.tags.get("highway") == "primary")
    with osmium.SimpleWriter(target) as writer:
        for copy in range(copies):
            for node in _objects(source, "NODE"):
                place = node.lon + copy * DEGREES_APART, node.lat
                writer.add_node(node.replace(id=node.id + copy * IDS_APART, location=place))
        for shift in range(0, copies * IDS_APART, IDS_APART):
            if shift:
                ends = [main_road + shift - IDS_APART, main_road + shift]
                writer.add_way(mutable.Way(id=shift, nodes=ends, tags={"highway": "primary"}))
            for way in _objects(source, "WAY"):
                writer.add_way(way.replace(id=way.id + shift, nodes=[node.ref + shift for node in way.nodes]))
        for shift in range(0, copies * IDS_APART, IDS_APART):
            for relation in _objects(source, "RELATION"):
                members = [(member.type, member.ref + shift, member.role) for member in relation.members]
                writer.add_relation(relation.replace(id=relation.id + shift, members=members))


def _objects(source: str, kind: str) -> osmium.FileProcessor:
    return osmium.FileProcessor(source, getattr(osmium.osm, kind))


def memory_mb(name: str) -> float:
    """On Linux. `ru_maxrss` would start from the parent's."""
    return int(re.search(rf"{name}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def load(file: str) -> dict[str, float]:
    """From the file to an engine with its routers, in a process that has loaded the kernels already."""
    logging.getLogger("trafficsim").setLevel(logging.ERROR)
    compile_engine()
    before_mb, began_s = memory_mb("VmRSS"), time.process_time()
    engine = Assembly.of(load_scenario(file, {"demand.trips_per_s": 0.1, "duration_s": 100})).engine()
    more_mb = memory_mb("VmHWM") - before_mb
    return {"roads": len(engine.city.network.roads), "time_s": time.process_time() - began_s, "memory_mb": more_mb}


def measured(file: Path) -> dict[str, float]:
    """With a cache of maps that is empty, and the usual one of kernels."""
    kernels = os.environ.get("NUMBA_CACHE_DIR") or str(cache_folder() / "kernels")
    variables = os.environ | {"NUMBA_CACHE_DIR": kernels, "TRAFFICSIM_CACHE": str(file.parent / "cache")}
    printed = subprocess.check_output([sys.executable, __file__, "--load", file], env=variables)
    return {"file_mb": file.stat().st_size / 1e6, **json.loads(printed)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("map", metavar="X.osm.pbf")
    parser.add_argument("--load", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.load:
        print(json.dumps(load(arguments.map)))
        return
    compile_engine()
    print("| Format | File (MB) | Roads | Time (s) | Memory (MB) |\n" + "|---" * 5 + "|")
    with tempfile.TemporaryDirectory() as folder:
        for ending in ("osm.pbf", "osm.gz", "net.xml"):
            files = [Path(folder, f"{copies}.{ending}") for copies in (1, COPIES)]
            for copies, file in zip((1, COPIES), files, strict=True):
                if ending == "net.xml":
                    options = ["--osm-files", Path(folder, f"{copies}.osm.gz"), "--keep-edges.by-vclass", "passenger"]
                    options += ["--geometry.remove", "--junctions.join", "--xml-validation", "never", "-o", file]
                    subprocess.run([PROGRAMS / "netconvert", *options], check=True, capture_output=True)
                else:
                    write_copies(arguments.map, copies, file)
            small, large = map(measured, files)
            cells = [f"{small[key]:,.1f} to {large[key]:,.1f} (x{large[key] / small[key]:.1f})" for key in small]
            print(f"| {ending} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
