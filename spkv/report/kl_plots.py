"""Figures 1 to 3 of Ben et al.: each model's mean scores and its KL2, before and after D-norm."""

from collections.abc import Mapping
from typing import cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from spkv.core.arrays import Float64
from spkv.core.evaluation.mean_scores import relation
from spkv.report import figures
from spkv.report.figures import COLOURS

# For "impostor" and "client", a mean score for each model, or NaN.
Means = Mapping[str, Float64]
LOOKS = {"impostor": (COLOURS[1], "."), "client": (COLOURS[0], "+")}


def kl_plot(kind: str, means: Means, kl2: Float64, title: str, file_format: str) -> bytes:
    """kind: scatter, normalized_scatter or distributions."""
    normalized = {name: values / kl2 for name, values in means.items()}
    with figures.styled():
        if kind == "distributions":
            panels = figures.panel_grid(2, 1, (4.5, 1.6), 0)
            _distributions(panels[0], means, "Mean score, before normalisation")
            _distributions(panels[1], normalized, "Mean score, after D-norm")
        else:
            panels = figures.panel_grid(1, 1, (4.5, 3.4), 1)
            _scatter(panels[0], means if kind == "scatter" else normalized, kl2, is_raw=kind == "scatter")
        panels[0].set_title(title)
        return figures.encoded(cast(Figure, panels[0].figure), file_format)


def _scatter(axes: Axes, means: Means, kl2: Float64, is_raw: bool) -> None:
    legend, top = [], 1.08 * kl2.max()
    for name, values in means.items():
        colour, marker = LOOKS[name]
        style = {"color": colour, "marker": marker, "linestyle": "", "markersize": 6}
        axes.plot(values, kl2, **style)  # type: ignore[arg-type]
        _, correlation, slope = relation(values, kl2)
        legend.append((style, name if correlation is None else f"{name}, r = {correlation:.2f}"))
        if is_raw and slope:
            axes.axline((0, 0), slope=slope, color=colour, linestyle="--", linewidth=1)
    axes.set(xlabel="Mean score" if is_raw else "Mean score, after D-norm", ylabel="KL2", ylim=(0, top))
    figures.legend_under(axes, legend, 2)


def _distributions(axes: Axes, means: Means, label: str) -> None:
    known = {name: values[~np.isnan(values)] for name, values in means.items()}
    everything = np.concatenate(list(known.values()))
    edges = np.histogram_bin_edges(everything, int(np.clip(4 * np.sqrt(len(everything)), 10, 80)))
    for name, values in known.items():
        counts = np.histogram(values, edges)[0]
        axes.stairs(counts, edges, fill=True, alpha=0.55, color=LOOKS[name][0], label=name)
    axes.set(xlabel=label, ylabel="Models")
    axes.locator_params(axis="y", integer=True)
    axes.legend()
