"""What every plot shares: the style, the grid of panels and the file formats."""

import io
import logging
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

log = logging.getLogger(__name__)

STYLE: Any = {
    "text.parse_math": False,  # a name such as `$x$` is text
    "text.usetex": False,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e2e2e2",
    "grid.linewidth": 0.6,
    "lines.linewidth": 1.4,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.fonttype": "none",
    "svg.hashsalt": "spkv",
}
# Without dates, the same scores give the same file.
METADATA: dict[str, dict[str, None]] = {"png": {}, "pdf": {"CreationDate": None}, "svg": {"Date": None}}
COLOURS = "#0072b2 #d55e00 #009e73 #000000 #cc79a7 #e69f00 #56b4e9 #7b3294 #8c564b #8a9a1b".split()  # noqa: SIM905
DASHES = ("-", (0, (5, 1.5)), (0, (1, 1)), (0, (5, 1, 1, 1)))
GUIDE: dict[str, Any] = {"color": "#777777", "linewidth": 0.8, "zorder": 1}
LEGEND_LINE_INCHES = 0.17
LONGEST_NAME = 40


def line_style(index: int) -> dict[str, Any]:
    """Forty styles, of which neighbours differ in both colour and dashes, so that they print in grey."""
    return {"color": COLOURS[index % 10], "linestyle": DASHES[(index + index // 10) % 4]}


def shortened(name: str) -> str:
    half = LONGEST_NAME // 2
    return name if len(name) <= LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}"


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph")
        yield
    if caught:
        log.warning("while plotting: %s", caught[0].message)


def panel_grid(count: int, columns: int, size: tuple[float, float], legend_lines: int) -> list[Axes]:
    """Panels of a fixed size in inches, with room under each for its legend."""
    (width, height), columns = size, min(columns, count)
    left, right, top, bottom = 0.7, 0.2, 0.35, 0.6 + LEGEND_LINE_INCHES * legend_lines
    cell_width, cell_height = left + width + right, top + height + bottom
    rows = math.ceil(count / columns)
    figure = Figure((columns * cell_width, rows * cell_height))
    boxes = [
        (
            (index % columns + left / cell_width) / columns,
            1 - (index // columns + (top + height) / cell_height) / rows,
            width / cell_width / columns,
            height / cell_height / rows,
        )
        for index in range(count)
    ]
    return [figure.add_axes(box) for box in boxes]


def legend_under(axes: Axes, entries: Sequence[tuple[dict[str, Any], str]], columns: int) -> None:
    """A legend of (line style, label) pairs, where it hides no curve."""
    inches = axes.get_position().height * axes.get_figure().get_figheight()  # type: ignore[union-attr]
    legend = axes.legend(
        [Line2D([], [], **style) for style, _ in entries],
        ["-"] * len(entries),
        loc="upper center",
        bbox_to_anchor=(0.47, -0.45 / inches),
        ncols=columns,
        handlelength=3,
        labelspacing=0.35,
        columnspacing=1.2,
    )
    for text, (_, label) in zip(legend.get_texts(), entries, strict=True):
        text.set_text(label)  # set here, since a legend may drop a label that starts with an underscore


def encoded(figure: Figure, file_format: str, dpi: int = 200) -> bytes:
    output = io.BytesIO()
    figure.savefig(output, format=file_format, dpi=dpi, metadata=METADATA[file_format], bbox_inches="tight")
    return output.getvalue()
