"""The elements of a route file or an additional file, whatever its root, with those of the files that it includes."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from trafficsim.maps.decompression import read_chunks
from trafficsim.maps.sumo.elements import Element, elements
from trafficsim.revisions import Corrections

MOST_INCLUDES = 1000  # in one file and all that it includes
WRAPPERS = ("routes", "additional", "add", "additionals", "trips", "flows", "vTypes", "tlLogics")
_MORE_WRAPPERS = ("tazs", "districts", "shapes", "polygons", "pois", "detectors", "stops")
_OTHER_FILES = ("net", "osm", "configuration", "sumoConfiguration", "nodes", "edges", "connections", "html")
# As the root, these are an element in their own right. Any other root only holds elements.
_ELEMENTS = {"tlLogic", "vType", "vTypeDistribution", "route", "routeDistribution", "vehicle", "trip", "flow", "taz"}
_ELEMENTS |= {"interval", "busStop", "trainStop", "containerStop", "chargingStation", "parkingArea", "include"}
_ELEMENTS |= {"rerouter", "variableSpeedSign", "calibrator", "WAUT", "person", "personFlow", "poly", "poi"}
_INCLUDE = re.compile(rb"<\x00?i\x00?n\x00?c\x00?l\x00?u\x00?d\x00?e")  # in UTF-8 or UTF-16


def contents(path: Path, what: str, corrections: Corrections) -> Iterator[Element]:
    """A file's top-level elements. As in SUMO, a root inside the root is looked through."""
    if corrections.whole_route_files:
        return _Includer(what).contents(path, ())
    return _unwrapped(elements(path, what, WRAPPERS), WRAPPERS)


def signal_logics(paths: Iterable[Path], corrections: Corrections | None = None) -> Iterator[Element]:
    """The <tlLogic> elements of these additional files."""
    everything = (each for path in paths for each in contents(path, "an additional file", corrections or Corrections()))
    return (each for each in everything if each.tag == "tlLogic")


def may_include(path: Path) -> bool:
    """Whether the file's text has an <include> anywhere. This is far quicker than parsing it."""
    before = b""
    for chunk in read_chunks(path, "the file"):
        if _INCLUDE.search(before + chunk):
            return True
        before = chunk[-16:]
    return False


def with_includes(path: Path) -> bytes:
    """One file that says all that this one and those that it includes do."""
    from xml.sax.saxutils import quoteattr  # which imports urllib

    parts = ["<additional>\n"]
    for outermost in contents(path, "a SUMO route file", Corrections()):
        waiting: list[Element | str] = ["\n", outermost]
        while waiting:
            if isinstance(part := waiting.pop(), Element):
                values = "".join(f" {name}={quoteattr(value)}" for name, value in part.values.items())
                waiting += [f"</{part.tag}>", *(each for each in part.children[::-1] if each.tag != "include")]
                part = f"<{part.tag}{values}>"
            parts.append(part)
    return "".join([*parts, "</additional>\n"]).encode()


def _unwrapped(outermost: Iterable[Element], wrappers: tuple[str, ...]) -> Iterator[Element]:
    for each in outermost:
        waiting = [each]
        while waiting:
            if (element := waiting.pop()).tag in wrappers:
                waiting += reversed(element.children)
            else:
                yield element


class _Includer:
    def __init__(self, what: str) -> None:
        self._what, self._count = what, 0

    def contents(self, path: Path, including: tuple[Path, ...]) -> Iterator[Element]:
        stream = elements(path, self._what, None, strips=True)
        root, including = next(stream), (*including, path.resolve())
        if root.tag in _OTHER_FILES:
            raise root.error(f"isn't the start of {self._what}, which would be <routes> or <additional>")
        if root.tag in _ELEMENTS:
            root.children = [*stream]
        for element in _unwrapped([root] if root.tag in _ELEMENTS else stream, WRAPPERS + _MORE_WRAPPERS):
            if element.tagged("include"):
                element.children = [each for child in element.children for each in self._expanded(child, including)]
            yield from self._expanded(element, including)

    def _expanded(self, element: Element, including: tuple[Path, ...]) -> Iterable[Element]:
        if element.tag != "include":
            return (element,)
        path, self._count = element.path.parent / element.text("href").replace("\\", "/"), self._count + 1
        if not path.is_file():
            raise element.error(f"names the file {element.text('href')!r}, which isn't there")
        if path.resolve() in including:
            raise element.error(f"names {element.text('href')!r}, which includes this file in turn")
        if self._count > MOST_INCLUDES or len(including) > 20:
            raise element.error(f"is over the limit of {MOST_INCLUDES:,} included files, or of 20 one inside another")
        return self.contents(path, including)
