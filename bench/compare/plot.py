"""The results as a picture: one panel of bars for each row of the table."""

import math
from pathlib import Path

# Debian's matplotlib has no type stubs.
from matplotlib.axes import Axes  # type: ignore[import]
from matplotlib.figure import Figure  # type: ignore[import]

from contenders import Role
from scores import Row

COLUMNS = 3
COLOURS = {Role.OURS: "#0b6fb8", Role.PEER: "#8b939c", Role.FLOOR: "#d3d7db"}


def draw_row(axes: Axes, row: Row) -> None:
    cells = list(row.cells.values())
    values = [cell.value or 0 for cell in cells]
    axes.barh([cell.contender.title for cell in cells], values, height=0.65,
              color=[COLOURS[cell.contender.role] for cell in cells])
    for place, cell in enumerate(cells):
        samples = [0.0] if cell.failed else cell.samples
        axes.hlines(place, min(samples), max(samples), color="black", linewidth=0.8)
        axes.annotate(cell.text(), (max(samples), place), xytext=(4, 0),
                      textcoords="offset points", va="center", fontsize=9)

    notes = ["higher is better" if row.metric.higher_is_better else "lower is better"]
    if (advantage := row.advantage()) is not None:
        notes.append(f"{advantage:.2f}× the best peer")
    if row.target_met() is not None:
        notes.append(f"target {row.verdict()}")
    axes.set_title(row.title, loc="left", fontsize=11, fontweight="bold")
    axes.set_xlabel(", ".join(notes), loc="left", fontsize=8.5, color="#555555")
    axes.margins(x=0.25)
    axes.set_xlim(left=0)
    axes.set_ylim(max(len(cells), 4) - 0.5, -0.5)
    axes.set_xticks([])
    axes.tick_params(length=0, labelsize=9)
    axes.spines[["top", "right", "bottom"]].set_visible(False)


def save_plots(rows: list[Row], caption: str, stem: Path) -> None:
    columns = min(COLUMNS, len(rows))
    lines = math.ceil(len(rows) / columns)
    figure = Figure(figsize=(max(4.4 * columns, 7), 2.1 * lines + 0.5), layout="constrained")
    for place, row in enumerate(rows, start=1):
        draw_row(figure.add_subplot(lines, columns, place), row)
    figure.suptitle(f"{caption}\nBars are medians, and lines the range of the rounds.", fontsize=10)
    for suffix in (".svg", ".png"):
        figure.savefig(stem.with_suffix(suffix), dpi=110)
