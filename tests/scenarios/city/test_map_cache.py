"""The cache of maps on disk. Each `load` stands for a new process."""

import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from tests.maps.sumo_maps import NET, ROUTES, crossroads, save, tag, vehicle
from trafficsim._util.paths import cache_folder
from trafficsim.engine.jit.codes import RoadUser
from trafficsim.engine.jit.kernel import record
from trafficsim.scenarios.city import map_cache, map_city, map_loading
from trafficsim.scenarios.city.packing import pack, unpack
from trafficsim.scenarios.loading import load_scenario


@pytest.fixture
def reads(monkeypatch):
    """The maps that were read from their files, at first a crossroads with one vehicle."""
    crossroads().tables(vehicle("WCE", 5, id="first"), tag("person", id="walker"))
    found, read_map = [], map_city.read_map
    monkeypatch.setattr(map_city, "read_map", lambda *given: found.append(read_map(*given)) or found[-1])
    return found


def load(settings=None, net=NET, routes=ROUTES):
    map_loading._latest.clear()
    return map_loading.load_map(load_scenario(net, {"demand.trips": routes} | (settings or {})))


def stored():
    return sorted((cache_folder() / "maps").iterdir())


def test_a_map_is_read_once_wherever_its_files_are_and_warns_each_time(reads, caplog):
    load()
    again = load({"seed": 7}, shutil.copy(NET, "copy.net.xml"), shutil.copy(ROUTES, "copy.rou.xml"))
    (read,) = reads
    assert again.about == read.about and again.trips.names == ["first"]
    for array, original in zip(again.city.network[:-1], read.city.network[:-1], strict=True):
        assert repr(array.dtype) == repr(original.dtype) and np.array_equal(array, original)
    assert caplog.text.count("<person>") == 2


def test_an_edit_is_noticed_though_the_size_and_the_time_are_the_same(reads):
    before, _ = Path(ROUTES).stat(), load()
    Path(ROUTES).write_text(Path(ROUTES).read_text().replace("first", "other"))
    os.utime(ROUTES, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert load().trips.names == ["other"]


@pytest.mark.parametrize(
    "settings", [{"map.begin_s": 3}, {"vehicle.length_m": 6}, {"signals.control": "priority"}, {"revision": 1}]
)
def test_a_setting_that_shapes_a_map_has_it_read_again(reads, settings):
    load(), load(settings), load(settings)
    assert len(reads) == 2


def test_so_does_a_change_to_the_readers(reads, monkeypatch):
    load()
    monkeypatch.setattr(map_cache, "_READERS", "edited")
    load()
    assert len(reads) == 2


def test_an_edit_to_an_included_file_is_noticed(reads):
    save(ROUTES, "routes", tag("include", href="more.xml"))
    for name in ("one", "two"):
        save("more.xml", "routes", vehicle("WCE", id=name))
        assert load().trips.names == [name]


def test_a_file_that_is_edited_while_it_is_read_is_not_stored(reads):
    assert map_cache.cached(lambda: Path(ROUTES).write_text("<routes/>"), [Path(ROUTES)], "")
    assert not (cache_folder() / "maps").exists()


def test_a_damaged_file_is_replaced(reads):
    load()
    (path,) = stored()
    path.write_bytes(path.read_bytes()[:-1])
    assert load().trips.names == load().trips.names == ["first"] and len(reads) == 2


def test_a_cache_that_cannot_be_written_only_costs_time(reads):
    cache_folder().touch()
    assert load().trips.names == load().trips.names == ["first"] and len(reads) == 2


def test_the_map_that_was_used_longest_ago_makes_room(reads, monkeypatch):
    load(), load({"map.begin_s": 1})
    for path in stored():
        os.utime(path, (0, 0))
    monkeypatch.setattr(map_cache, "MOST_BYTES", 2.5 * path.stat().st_size)
    load(), load({"map.begin_s": 2}), load(), load({"map.begin_s": 2})
    assert len(reads) == 3 and len(stored()) == 2


def test_packing_keeps_types_and_makes_only_the_classes_that_are_listed():
    rows = np.ones(2, record(flag=np.uint8, places_m=(np.float64, 2)))
    value = {"lone \ud800": (1j, [RoadUser.BUS, None], Counter(a=2)), 3: rows, 4: np.zeros((2, 0))}
    assert repr(unpack(pack(value), [RoadUser])) == repr(value)
    with pytest.raises(KeyError, match="RoadUser"):
        unpack(pack(value), [])


@pytest.mark.slow
def test_a_warm_start_imports_no_compiler_reader_or_scheduler(reads):
    Path("town.toml").write_text(f'duration_s = 1\nmap.file = "{NET}"\ndemand.trips = "{ROUTES}"\n')
    command = [sys.executable, "-X", "importtime", "-m", "trafficsim", "run", "town.toml", "--driver", "rule"]
    cold, warm = (subprocess.run(command, check=True, capture_output=True, text=True).stderr.split() for _ in range(2))
    assert "scipy" in cold and "numpy" in warm
    assert {"numba", "scipy", "asyncio", "chardet", "trafficsim.maps.builder"} & {*warm} == set()
