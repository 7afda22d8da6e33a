"""Print docs/benchmarks.svg from the table under Speed in docs/benchmarks.md, so that each figure is kept once."""

import re
from html import escape
from pathlib import Path

LEFT, WIDTH, ROW, TOP = 400, 280, 30, 46


def rows() -> list[tuple[str, float]]:
    text = (Path(__file__).parents[1] / "docs" / "benchmarks.md").read_text(encoding="utf-8")
    table = text.split("## Speed")[1].split("\n## ")[0]
    found = re.findall(r"^\| ([^|]+?) \| (`git [^|]+?|qmd) \|[^|]+\|[^|]+\| ([\d.]+) \|", table, re.M)
    return [(f"{work}, to {peer}".replace("`", ""), float(ratio)) for work, peer, ratio in found if "Sync" not in work]


def chart() -> str:
    height = TOP + ROW * len(rows()) + 26
    unit = round(WIDTH / max(1, *(ratio for _, ratio in rows())))
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 740 {height}" font-family="sans-serif" font-size="13">',
        f'<rect width="740" height="{height}" rx="8" fill="#fff"/>',
        '<text x="16" y="26" font-weight="bold">Time as a share of the other tool\'s. Shorter is better.</text>',
        f'<path d="M{LEFT + unit} {TOP - 6}V{height - 26}" stroke="#999" stroke-dasharray="3"/>',
        f'<text x="{LEFT + unit}" y="{height - 10}" text-anchor="middle" fill="#666">equal</text>',
    ]
    for number, (label, ratio) in enumerate(rows()):
        y = TOP + ROW * number
        parts += [
            f'<text x="{LEFT - 10}" y="{y + 14}" text-anchor="end">{escape(label)}</text>',
            f'<rect x="{LEFT}" y="{y}" width="{unit * ratio:.0f}" height="18" rx="3" fill="#0f766e"/>',
            f'<text x="{LEFT + WIDTH + 14}" y="{y + 14}">{ratio:.2f}</text>',
        ]
    return "\n".join([*parts, "</svg>"])


if __name__ == "__main__":
    print(chart())
