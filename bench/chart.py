"""Draws docs/speed.svg from the table of docs/performance.md that bench/speed.py printed."""

import re
from html import escape
from pathlib import Path

DOCS = Path(__file__).resolve().parents[1] / "docs"
ROW = re.compile(r"^\| (.+), (prefill|decode) \d+(.*?) \| [\d.]+ \| [\d.]+ \| ([\d.]+)x \|", re.M)
COLOURS = {"prefill": "#1f6fb2", "decode": "#e08a1e"}
WIDTH, LEFT, TOP, STEP, BAR = 760, 230, 56, 32, 12


def text(x: float, y: float, words: str, anchor: str = "start", colour: str = "#222") -> str:
    place = f'x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}"'
    return f'<text {place} fill="{colour}">{escape(words)}</text>'


def save_svg(path: Path, width: int, height: int, parts: list[str]) -> None:
    frame = f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12"'
    start = f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" {frame}>'
    paper = '<rect width="100%" height="100%" fill="white"/>'
    path.write_text("\n".join([start, paper, *parts, "</svg>\n"]), "utf-8")


def main() -> None:
    cases: dict[str, dict[str, float]] = {}
    first_table = (DOCS / "performance.md").read_text("utf-8").partition("\n### ")[0]
    for model, work, setting, figure in ROW.findall(first_table):
        cases.setdefault(model + setting, {})[work] = float(figure)
    unit = (WIDTH - LEFT - 50) / max(max(ratios.values()) for ratios in cases.values())
    bottom = TOP + STEP * len(cases)

    parts = [
        text(LEFT, 22, "Speed as a multiple of llama.cpp's:"),
        text(LEFT + 240, 22, "■ prefill", colour=COLOURS["prefill"]),
        text(LEFT + 310, 22, "■ decode", colour=COLOURS["decode"]),
    ]
    for index, (name, ratios) in enumerate(cases.items()):
        middle = TOP + STEP * (index + 0.5)
        parts.append(text(LEFT - 8, middle + 4, name, "end"))
        for place, (work, ratio) in enumerate(ratios.items()):
            y = middle + BAR * (place - len(ratios) / 2)
            size = f'width="{ratio * unit:.0f}" height="{BAR - 1}"'
            parts.append(f'<rect x="{LEFT}" y="{y:.0f}" {size} fill="{COLOURS[work]}"/>')
            parts.append(text(LEFT + ratio * unit + 4, y + BAR - 2, f"{ratio:.2f}"))
    line = f"M{LEFT + unit:.0f} {TOP - 6}V{bottom}"
    parts.append(f'<path d="{line}" stroke="#222" stroke-dasharray="3"/>')
    parts.append(text(LEFT + unit, TOP - 10, "llama.cpp", "middle"))
    save_svg(DOCS / "speed.svg", WIDTH, bottom + 10, parts)


if __name__ == "__main__":
    main()
