"""A chart laid out as shapes. The page, the sheet and the file all draw these, so they cannot differ.

The scale always includes zero, so that lengths can be compared.
"""

import math
import re
import textwrap
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from xml.etree import ElementTree

from pydantic import BaseModel

from nl2sql.reports.charts import Chart, Point
from nl2sql.words import shorten

WIDE, NARROW = 720, 340
_SIZE, _LINE, _BAR, _GAP, _PLOT, _MARGIN = 13, 17, 18, 8, 220, 20
# By class. The page's style sheet has its own colours for each, which follow its theme.
_COLOURS = {"ink": "#22211e", "faint": "#5c5a53", "mark": "#2f7a91", "grid": "#dedad0", "axis": "#8f8b80"}
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Shape(BaseModel):
    tag: str
    attributes: dict[str, str]
    text: str = ""
    tip: str = ""


class Drawing(BaseModel):
    width: int
    height: int
    shapes: list[Shape]


def draw(chart: Chart, width: int) -> Drawing:
    return _bars(chart, width) if chart.kind == "bars" else _line(chart, width)


def as_svg(chart: Chart, source: str, title: str = "") -> str:
    """Whole in itself: with its title, what was counted, and where the data is from."""
    above: list[Shape] = []
    y = _paragraph(above, title or chart.title, _MARGIN, size=18, kind="ink", font_weight="bold")
    y = _paragraph(above, chart.subtitle, y + 2) + _GAP * 2
    plot = draw(chart, WIDE)
    below: list[Shape] = []
    height = _paragraph(below, source, y + plot.height + _GAP * 2, size=12) + _MARGIN
    width = WIDE + 2 * _MARGIN
    root = ElementTree.Element(
        "svg",
        {"xmlns": "http://www.w3.org/2000/svg", "viewBox": f"0 0 {width} {height}", "role": "img"},
        width=str(width),
        height=str(height),
    )
    root.attrib |= {"font-family": "Helvetica, Arial, sans-serif", "font-size": str(_SIZE)}
    ElementTree.SubElement(root, "title").text = title or chart.title
    ElementTree.SubElement(root, "rect", width="100%", height="100%", fill="#fff")
    for shapes, down in ((above, 0), (plot.shapes, y), (below, 0)):
        group = ElementTree.SubElement(root, "g", transform=f"translate({_MARGIN} {down})")
        for shape in shapes:
            element = ElementTree.SubElement(group, shape.tag, shape.attributes)
            element.text = shape.text
            if shape.tip:
                ElementTree.SubElement(element, "title").text = shape.tip
    return _NOT_IN_XML.sub("\ufffd", ElementTree.tostring(root, "unicode"))


def _shape(tag: str, kind: str, text: str = "", tip: str = "", **given: float | str) -> Shape:
    attributes = {
        name.replace("_", "-"): value if isinstance(value, str) else f"{value:.1f}"
        for name, value in given.items()
    }
    attributes |= {"class": kind, "stroke" if tag == "line" else "fill": _COLOURS[kind]}
    return Shape(tag=tag, attributes=attributes, text=text, tip=tip)


def _text(text: str, x: float, y: float, anchor: str = "start", kind: str = "ink") -> Shape:
    return _shape("text", kind, text, x=x, y=y, text_anchor=anchor)


def _width(text: str, size: float = _SIZE) -> float:
    """Rather too much than too little, as the reader's font is not known."""

    def share(letter: str) -> float:
        if unicodedata.east_asian_width(letter) in "WF" or letter in "MWmw%@":
            return 1
        return 0.74 if letter.isupper() else 0.36 if letter in " .,:;'iljtf-()" else 0.64

    return size * sum(map(share, text))


def _wrapped(text: str, room: float, size: float = _SIZE) -> list[str]:
    return textwrap.wrap(text, max(1, int(0.95 * len(text) * room / (_width(text, size) or 1))))


def _paragraph(
    shapes: list[Shape], text: str, y: int, size: int = _SIZE, kind: str = "faint", **more: str
) -> int:
    for line in _wrapped(text, WIDE * (0.9 if more else 1), size):
        y += size + 5
        shapes.append(_shape("text", kind, line, "", x=0, y=y - 5, font_size=size, **more))
    return y


def _scale(low: float, high: float, start: float, end: float) -> Callable[[float], float]:
    return lambda value: start + (end - start) * (value - low) / (high - low)


def _bars(chart: Chart, width: int) -> Drawing:
    """Each has its figure at its end. Names that would crowd the bars go above them."""
    names, values = [shorten(p.label, 150) for p in chart.points], [0, *(p.value for p in chart.points)]
    left = max(map(_width, names)) + _GAP
    are_above = left > 0.4 * width
    left, right = 1 if are_above else left, width - max(_width(p.text) for p in chart.points) - _GAP
    x, shapes, y = _scale(min(values), max(values), left, max(right, left + 20)), [], 0
    for name, point in zip(names, chart.points, strict=True):
        for line in _wrapped(name, width) if are_above else []:
            shapes.append(_text(line, 0, (y := y + _LINE) - 4))
        if not are_above:
            shapes.append(_text(name, left - _GAP, y + _SIZE + 1, "end"))
        start, end = sorted((x(0), x(point.value)))
        shapes.append(_shape("rect", "mark", x=start, y=y, width=end - start, height=_BAR))
        shapes.append(_shape("line", "axis", x1=x(0), x2=x(0), y1=y, y2=y + _BAR + _GAP * (not are_above)))
        shapes.append(_text(point.text, end + 5, y + _SIZE + 1))
        y += _BAR + _GAP
    return Drawing(width=width, height=y, shapes=shapes)


def _levels(values: Sequence[float]) -> list[float]:
    """Round figures, from below the lowest to above the highest."""
    low, high = min(0, *values), max(0, *values)
    power = 10.0 ** math.floor(math.log10((high - low) / 5))
    is_whole = all(isinstance(value, int) for value in values)
    step = max(next(n * power for n in (1, 2, 5, 10, 20) if n * power >= (high - low) / 5), is_whole)
    return [float(f"{n * step:.12g}") for n in range(math.floor(low / step), math.ceil(high / step) + 1)]


def _line(chart: Chart, width: int) -> Drawing:
    points, levels = chart.points, _levels([point.value for point in chart.points])
    figures = [chart.format.show(int(level) if level.is_integer() else level) or "" for level in levels]
    shapes = [
        _text(line, 0, _LINE * n - 4, kind="faint")
        for n, line in enumerate(_wrapped(chart.measure, width), 1)
    ]
    left, top = max(map(_width, figures)) + _GAP, _LINE * len(shapes) + _MARGIN + 4
    room = max(_width(one.label) for one in (points[0], points[-1])) / 2 + 2
    x = _scale(points[0].day or 0, points[-1].day or 0, left + room, width - room)
    y = _scale(levels[0], levels[-1], top + _PLOT, top)
    for level, figure in zip(levels, figures, strict=True):
        shapes.append(
            _shape("line", "grid" if level else "axis", x1=left, x2=width, y1=y(level), y2=y(level))
        )
        shapes.append(_text(figure, left - _GAP, y(level) + 4, "end", "faint"))

    places = [(x(point.day or 0), y(point.value)) for point in points]
    # Points are not joined across a missing period, of which the data says nothing.
    widest = 1.5 * min(after[0] - before[0] for before, after in pairwise(places))
    for (x1, y1), (x2, y2) in pairwise(places):
        if x2 - x1 <= widest:
            shapes.append(_shape("line", "mark", x1=x1, y1=y1, x2=x2, y2=y2, stroke_width=2))
    radius = 1.5 if len(points) > width / 10 else 3.5
    for point, (across, down) in zip(points, places, strict=True):
        shapes.append(
            _shape("circle", "mark", tip=f"{point.label}: {point.text}", cx=across, cy=down, r=radius)
        )
    shapes += _figures(points, places, left, width, top + _PLOT)

    bottom, reached = top + _PLOT, math.inf
    for point, (across, _) in zip(points[::-1], places[::-1], strict=True):  # The latest is always named.
        if across + room <= reached:
            shapes.append(_shape("line", "axis", x1=across, x2=across, y1=bottom, y2=bottom + 5))
            shapes.append(_text(point.label, across, bottom + _LINE + 2, "middle", "faint"))
            reached = across - room - _GAP
    bottom += _LINE + _GAP
    for line in _wrapped(chart.label, width - left):
        shapes.append(_text(line, (left + width) / 2, (bottom := bottom + _LINE) - 4, "middle", "faint"))
    return Drawing(width=width, height=bottom + 2, shapes=shapes)


def _figures(
    points: list[Point], places: list[tuple[float, float]], left: float, width: int, bottom: float
) -> Iterator[Shape]:
    """At every point if they fit, or else at the highest, the last and the lowest."""
    room = max(_width(point.text) for point in points)
    wanted = list(range(len(points)))
    if any(after[0] - before[0] < room + 4 for before, after in pairwise(places)):
        lowest, *_, highest = sorted(wanted, key=lambda n: points[n].value)
        wanted = []
        for n in (highest, len(points) - 1, lowest):
            near = (
                abs(places[n][0] - places[m][0]) < 2 * room and abs(places[n][1] - places[m][1]) < 3 * _LINE
                for m in wanted
            )
            wanted += [] if any(near) else [n]
    for n in wanted:
        (across, down), half = places[n], _width(points[n].text) / 2
        # In a dip, the line would run through a figure above its point.
        beside = [point.value for point in points[max(n - 1, 0) : n + 2]]
        is_dip = points[n].value < sum(beside) / len(beside) and bottom - down > _LINE + 4
        yield _text(
            points[n].text,
            min(max(across, left + half), width - half),
            down + (18 if is_dip else -9),
            "middle",
        )
