"""Draws speed-ups as SVG. Bars start at 1x on a logarithmic axis, so a loss is as long as the same gain."""

import math
from dataclasses import dataclass
from html import escape

WIDTH, ROW, GROUP_GAP, TOP, BOTTOM = 720, 17, 10, 74, 28
NAME_LEFT, PLOT_LEFT, PLOT_RIGHT, VALUE_RIGHT = 76, 230, 590, 640
GAIN, LOSS, INK, FAINT, GRID = "#4c8fd6", "#e07b39", "#1f2328", "#656d76", "#e1e4e8"


@dataclass(frozen=True)
class Bar:
    workload: str
    speedup: float
    untuned: float
    peer: str


def text(x: float, y: float, words: str, color: str = INK, anchor: str = "start", style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y + 4:.0f}" fill="{color}" text-anchor="{anchor}"{style}>{escape(words)}</text>'


def box(left: float, right: float, y: float, color: str) -> str:
    return f'<rect x="{left:.1f}" y="{y - 5.5}" width="{right - left:.1f}" height="11" fill="{color}"/>'


def dot(x: float, y: float) -> str:
    return f'<circle cx="{x:.1f}" cy="{y}" r="2.5" fill="white" stroke="{INK}"/>'


def heading(subtitle: str) -> list[str]:
    y = TOP - 20
    return [
        text(
            16, 18, "TensorTune's speed-up over the best of NumPy, PyTorch, Inductor and XLA", style=' font-size="14"'
        ),
        text(16, 36, subtitle, FAINT),
        box(PLOT_LEFT, PLOT_LEFT + 14, y, GAIN) + text(PLOT_LEFT + 19, y, "faster", FAINT),
        box(PLOT_LEFT + 70, PLOT_LEFT + 84, y, LOSS) + text(PLOT_LEFT + 89, y, "slower", FAINT),
        dot(PLOT_LEFT + 150, y) + text(PLOT_LEFT + 158, y, "default schedule", FAINT),
        text(VALUE_RIGHT + 12, y, "best peer", FAINT),
    ]


def draw(bars: list[Bar], subtitle: str) -> str:
    powers = [math.log2(value) for bar in bars for value in (bar.speedup, bar.untuned)]
    low, high = min(-1, math.floor(min(powers))), max(1, math.ceil(max(powers)))

    def place(speedup: float) -> float:
        return PLOT_LEFT + (PLOT_RIGHT - PLOT_LEFT) * (math.log2(speedup) - low) / (high - low)

    marks, y, last_group = [], TOP - GROUP_GAP, ""
    for bar in bars:
        group, _, name = bar.workload.partition("/")
        if group != last_group:
            y, last_group = y + GROUP_GAP, group
            marks.append(text(16, y, group, style=' font-weight="bold"'))
        left, right = sorted((place(1), place(bar.speedup)))
        marks.append(text(NAME_LEFT, y, name) + box(left, right, y, GAIN if bar.speedup >= 1 else LOSS))
        marks.append(dot(place(bar.untuned), y) + text(VALUE_RIGHT, y, f"{bar.speedup:.2f}x", anchor="end"))
        marks.append(text(VALUE_RIGHT + 12, y, bar.peer, FAINT))
        y += ROW

    axis = []
    for tick in (2.0**power for power in range(low, high + 1)):
        axis.append(f'<path d="M{place(tick):.1f} {TOP - 9}V{y - 6}" stroke="{INK if tick == 1 else GRID}"/>')
        axis.append(text(place(tick), y + 4, f"{tick:g}x", FAINT, "middle"))
    size = f'width="{WIDTH}" height="{y + BOTTOM}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {WIDTH} {y + BOTTOM}"'
    opening += f' font-family="Helvetica, Arial, sans-serif" font-size="11">\n<rect {size} fill="white"/>'
    return "\n".join([opening, *heading(subtitle), *axis, *marks, "</svg>\n"])
