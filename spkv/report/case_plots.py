"""The figures of a case report."""

import math

import numpy as np
from matplotlib.figure import Figure

from spkv.core.arrays import Float64
from spkv.core.evaluation.validation import CURVE, Validation
from spkv.report import figures
from spkv.report.figures import COLOURS, GUIDE

DECADE = math.log(10)
VISIBLE_SHARE = 0.002


def timeline(speech: Float64, seconds: float) -> bytes:
    """SVG of a recording's stretches of speech."""
    with figures.styled():
        axes = Figure((9, 0.3)).add_subplot()
        axes.broken_barh([(start, end - start) for start, end in speech.tolist()], (0, 1), color=COLOURS[0])
        axes.set(xlim=(0, seconds), ylim=(0, 1), yticks=[], xlabel="Seconds")
        return figures.encoded(axes.figure, "svg")  # type: ignore[arg-type]


def tippett(validation: Validation, llr: float | None, interval: list[float] | None) -> bytes:
    """SVG of the calibration's trials, with the case on it if that has a ratio."""
    with figures.styled():
        (axes,) = figures.panel_grid(1, 1, (6, 3.2), 2)
        legend = []
        labels = "same speaker: share below", "different speakers: share above"
        for shares, colour, label in zip(validation.errors, COLOURS, labels, strict=False):
            axes.plot(CURVE / DECADE, 100 * shares, color=colour)
            legend.append(({"color": colour}, label))
        axes.axvline(0, **GUIDE)
        shown = [
            0,
            *CURVE[(np.abs(validation.errors - 0.5) < 0.5 - VISIBLE_SHARE).any(axis=0)],
            *(interval or [llr or 0]),
        ]
        if interval:
            axes.axvspan(interval[0] / DECADE, interval[1] / DECADE, color="black", alpha=0.15, linewidth=0)
        if llr is not None:
            axes.axvline(llr / DECADE, color="black", linestyle="--")
            legend.append(({"color": "black", "linestyle": "--"}, "this case, with its interval"))
        axes.set(xlim=(min(shown) / DECADE - 0.3, max(shown) / DECADE + 0.3), ylim=(0, 100))
        axes.set(xlabel="log10 likelihood ratio", ylabel="Share of the trials (%)")
        figures.legend_under(axes, legend, 2)
        return figures.encoded(axes.figure, "svg")  # type: ignore[arg-type]
