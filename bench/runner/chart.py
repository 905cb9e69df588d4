"""Draws the ratios to the fastest peers as bars on a logarithmic axis, in SVG."""

import math
from html import escape

from report import Verdict

WIDTH, LEFT, RIGHT, TOP, LINE = 820, 250, 680, 78, 22
INK, FAINT, HOLDS, MISSES = "#24292f", "#d8dee4", "#2f6fb3", "#d9822b"


def text(x: float, y: float, content: str, anchor: str = "start", size: int = 12) -> str:
    place = f'x="{x:.1f}" y="{y}" text-anchor="{anchor}"'
    return f'<text {place} font-size="{size}" fill="{INK}">{escape(content)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def as_svg(verdicts: list[Verdict]) -> str:
    """Of the single ops it draws only the mean."""
    drawn = [v for v in verdicts if not v.is_scaling and not v.name.startswith("op ")]
    bars = [(v, v.ratio, v.target) for v in drawn if v.ratio and v.target]
    powers = [math.log2(value) for _, *values in bars for value in values]
    low, high = math.floor(min([-1, *powers])), math.ceil(max([1, *powers]))
    bottom = TOP + LINE * len(bars)

    def x_of(ratio: float) -> float:
        return LEFT + (RIGHT - LEFT) * (math.log2(ratio) - low) / (high - low)

    parts = [
        box(0, 0, WIDTH, bottom + 16, "white"),
        text(16, 26, "Tarry's speed over the fastest peer's", size=16),
        text(16, 45, "A tick marks the target, and an orange bar misses it."),
    ]
    for ratio in (2.0**power for power in range(low, high + 1)):
        parts.append(box(x_of(ratio) - 0.5, TOP, 1, bottom - TOP, INK if ratio == 1 else FAINT))
        parts.append(text(x_of(ratio), TOP - 6, f"{ratio:.3g}\N{MULTIPLICATION SIGN}", "middle"))
    for number, (verdict, ratio, target) in enumerate(bars):
        y = TOP + LINE * number
        start, end = sorted((x_of(1), x_of(ratio)))
        peer = verdict.fastest.side if verdict.fastest else ""
        parts += [
            text(LEFT - 12, y + 15, verdict.name, "end"),
            box(start, y + 5, end - start, 12, HOLDS if verdict.holds else MISSES),
            box(x_of(target) - 1, y + 2, 2, 18, INK),
            text(RIGHT + 52, y + 15, f"{ratio:.2f}\N{MULTIPLICATION SIGN}", "end"),
            text(RIGHT + 60, y + 15, peer),
        ]
    size = f'width="{WIDTH}" height="{bottom + 16}" viewBox="0 0 {WIDTH} {bottom + 16}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif">'
    return "\n".join([opening, *parts, "</svg>\n"])
