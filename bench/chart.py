"""Draws groups of speed-ups as a bar chart, all to one scale."""

from collections.abc import Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element, SubElement, indent, tostring

CAPTION = "Times as fast as the stock interpreter (the dashed line). Tierup is blue."
WIDTH, MARGIN, LINE = 720, 12, 18
BARS_START, BARS_WIDTH = 290, 300
OURS, PEERS, INK = "#1f6feb", "#9aa4af", "#1f2328"


@dataclass(frozen=True)
class Bar:
    label: str
    ratio: float
    text: str
    is_ours: bool


def _add(parent: Element, tag: str, text: str | None = None, **attributes: float | str) -> Element:
    element = SubElement(parent, tag, {
        name.replace("_", "-"): value if isinstance(value, str) else f"{value:.4g}"
        for name, value in attributes.items()})
    element.text = text
    return element


class Chart:
    def __init__(self) -> None:
        self._groups: dict[str, Sequence[Bar]] = {}

    def add(self, title: str, bars: Sequence[Bar]) -> None:
        self._groups[title] = bars

    def svg(self) -> str:
        ratios = [bar.ratio for bars in self._groups.values() for bar in bars]
        unit = BARS_WIDTH / max([1, *ratios])
        root = Element("svg", xmlns="http://www.w3.org/2000/svg", width=str(WIDTH))
        # It needs a background of its own on a dark page.
        _add(root, "rect", width="100%", height="100%", fill="white")
        canvas = _add(root, "g", font_family="sans-serif", font_size=12, fill=INK)
        _add(canvas, "text", CAPTION, x=MARGIN, y=LINE + 2)
        y = 2 * LINE
        for title, bars in self._groups.items():
            y += LINE // 2
            _add(canvas, "text", title, x=MARGIN, y=y + 11, font_weight="bold")
            for bar in bars:
                length = bar.ratio * unit
                _add(canvas, "text", bar.label, x=BARS_START - 6, y=y + 11, text_anchor="end")
                _add(canvas, "rect", x=BARS_START, y=y, width=length, height=LINE - 4,
                     fill=OURS if bar.is_ours else PEERS)
                _add(canvas, "text", bar.text, x=BARS_START + max(length, unit) + 6, y=y + 11)
                y += LINE
        _add(canvas, "line", x1=BARS_START + unit, x2=BARS_START + unit, y1=2 * LINE, y2=y,
             stroke=INK, stroke_dasharray="3")
        root.set("height", str(y + MARGIN))
        indent(root)
        return tostring(root, encoding="unicode") + "\n"
