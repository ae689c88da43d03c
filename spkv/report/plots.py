"""DET curves, score histograms, Tippett plots and normalised Bayes errors."""

import math
import textwrap
from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtr, ndtri

from spkv.core.arrays import Float64
from spkv.core.evaluation.costs import Costs
from spkv.core.evaluation.metrics import Detection
from spkv.report import figures
from spkv.report.figures import COLOURS, GUIDE, shortened

Systems = Mapping[str, Detection]
Styles = Mapping[str, dict[str, Any]]
Legend = list[tuple[dict[str, Any], str]]

# Doddington's rule of 30: with 30 errors, a rate is known to ±30% at 90% confidence.
RULE_OF_30 = 30
DET_TICKS = np.array([0.0001, 0.001, 0.01, 0.1, 0.5, 1, 2, 5, 10, 20, 40, 60, 80, 90, 95, 99]) / 100
CLASS_COLOURS = {"non-target": COLOURS[1], "target": COLOURS[0]}
TITLE_WIDTH = 70
KEY_LINES = 2  # of a legend, that explain marks and not systems
DASHED_GUIDE: dict[str, Any] = GUIDE | {"linestyle": "--"}


def plot(
    kind: str,
    conditions: Mapping[str, Systems],
    costs: Costs,
    file_formats: Sequence[str],
    title: str | None = None,
) -> list[bytes]:
    """One figure in each format, with a panel for each condition. A system looks the same in every panel.

    title: for a single panel, in place of the condition's name.
    """
    with figures.styled():
        figure = _histograms(conditions) if kind == "histogram" else _curves(_PANELS[kind], conditions, costs)
        if title and len(figure.axes) == 1:
            lines = [line for each in title.splitlines() for line in textwrap.wrap(each, TITLE_WIDTH)]
            figure.axes[0].set_title("\n".join(lines), fontsize=9)
        return [figures.encoded(figure, file_format) for file_format in file_formats]


def _curves(
    draw: Callable[[Axes, Systems, Styles, Costs], Legend], conditions: Mapping[str, Systems], costs: Costs
) -> Figure:
    names = list(dict.fromkeys(name for systems in conditions.values() for name in systems))
    styles = {name: figures.line_style(index) for index, name in enumerate(names)}
    columns = 2 if max(map(len, names)) <= 13 else 1
    lines = math.ceil((len(names) + KEY_LINES) / columns)
    panels = figures.panel_grid(len(conditions), 2 if len(conditions) == 4 else 3, (4, 4), lines)
    for axes, (condition, systems) in zip(panels, conditions.items(), strict=True):
        best_first = dict(sorted(systems.items(), key=lambda item: item[1].hull.eer()))
        figures.legend_under(axes, draw(axes, best_first, styles, costs), columns)
        axes.set_title("" if condition == "all" and len(conditions) == 1 else shortened(condition))
    return cast(Figure, panels[0].figure)


def _thresholds(detection: Detection) -> Float64:
    """Enough thresholds to draw every visible step, however many trials there are."""
    shares = ndtr(np.linspace(-5.5, 5.5, 900))
    picks = [each[(shares * len(each)).astype(int)] for each in (detection.targets, detection.nontargets)]
    scores = np.unique(np.concatenate(picks))
    return np.column_stack([scores, np.nextafter(scores, np.inf)]).ravel()


def _probit(rates: Any) -> Float64:
    return ndtri(np.clip(rates, 1e-12, 1 - 1e-12))


def _det(axes: Axes, systems: Systems, styles: Styles, costs: Costs) -> Legend:
    targets = min(len(each.targets) for each in systems.values())
    nontargets = min(len(each.nontargets) for each in systems.values())
    eers = [each.hull.eer() for each in systems.values()]
    # Down to about ten false alarms, and further only to show a very low EER.
    lowest = max(min(max(10 / nontargets, 1e-4), 0.01, min(eers) / 5), min(1 / nontargets, 0.01))
    limits = _probit([lowest * 0.8, min(max(0.65, 2 * max(eers)), 0.96)])
    legend = []
    for name, detection in systems.items():
        p_miss, p_fa = detection.error_rates(_thresholds(detection))
        axes.plot(_probit(p_fa), _probit(p_miss), **styles[name])
        for point in costs:
            best = _probit(detection.hull.best_errors(point)[::-1])
            axes.plot(
                *best, "o", color=styles[name]["color"], markersize=5, markeredgecolor="white", zorder=3
            )
        legend.append((styles[name], f"{shortened(name)}, EER {100 * detection.hull.eer():.2f}%"))
    axes.plot(limits, limits, **GUIDE, alpha=0.5)
    axes.axhline(float(_probit(RULE_OF_30 / targets)), **DASHED_GUIDE)
    axes.axvline(float(_probit(RULE_OF_30 / nontargets)), **DASHED_GUIDE)
    labels = [f"{100 * tick:g}" for tick in DET_TICKS]
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(_probit(DET_TICKS), labels)
    axes.set(xlim=limits, ylim=limits, xlabel="False alarm rate (%)", ylabel="Miss rate (%)")
    marker = GUIDE | {"marker": "o", "linestyle": "", "markersize": 4}
    return [*legend, (marker, "minimum DCF"), (DASHED_GUIDE, f"{RULE_OF_30} errors")]


def _tippett(axes: Axes, systems: Systems, styles: Styles, costs: Costs) -> Legend:
    for name, detection in systems.items():
        thresholds = _thresholds(detection)
        p_miss, p_fa = detection.error_rates(thresholds)
        axes.plot(thresholds / math.log(10), 100 * p_miss, **styles[name])
        axes.plot(thresholds / math.log(10), 100 * p_fa, **styles[name], linewidth=0.9)
    low, high = np.array([_range(each) for each in systems.values()]).T / math.log(10)
    axes.axvline(0, **GUIDE)
    axes.set(xlim=(low.min(), high.max()), ylim=(0, 100))
    axes.set(xlabel="log10 likelihood ratio", ylabel="Cumulative share of trials (%)")
    legend = [(styles[name], shortened(name)) for name in systems]
    return [
        *legend,
        (GUIDE | {"linewidth": 1.4}, "rising: targets below"),
        (GUIDE, "falling: non-targets above"),
    ]


def _bayes_error(axes: Axes, systems: Systems, styles: Styles, costs: Costs) -> Legend:
    log_odds = np.linspace(min(-8, -1 - max(point.threshold for point in costs)), 5, 261)
    # Each kind of error is weighted by its prior, over the smaller of the two priors.
    weights = np.exp(np.maximum([log_odds, -log_odds], 0))
    for name, detection in systems.items():
        actual = (weights * detection.error_rates(-log_odds)).sum(axis=0)
        least = (np.column_stack([detection.hull.p_miss, detection.hull.p_fa]) @ weights).min(axis=0)
        axes.plot(log_odds, actual, **styles[name])
        axes.plot(log_odds, least, **styles[name], linewidth=0.8, alpha=0.6)
    axes.axhline(1, **GUIDE)
    for point in costs:
        axes.axvline(-point.threshold, **DASHED_GUIDE)
    axes.set(xlim=log_odds[[0, -1]], ylim=(0, 1.2))
    axes.set(xlabel="Effective prior log odds", ylabel="Normalised Bayes error")
    legend = [(styles[name], shortened(name)) for name in systems]
    return [*legend, (GUIDE | {"alpha": 0.6}, "thin: best threshold"), (DASHED_GUIDE, "operating point")]


def _histograms(conditions: Mapping[str, Systems]) -> Figure:
    """Systems have scales of their own, so each gets a panel."""
    cells = [(c, name, each) for c, systems in conditions.items() for name, each in systems.items()]
    panels = figures.panel_grid(len(cells), 4 if len(cells) > 6 else 3, (2.6, 1.7), 1)
    for axes, (condition, name, detection) in zip(panels, cells, strict=True):
        edges = np.linspace(*_range(detection), 61)
        p_miss, p_fa = detection.error_rates(edges)
        for shares, colour in zip((-p_fa, p_miss), CLASS_COLOURS.values(), strict=True):
            density = np.diff(shares) / np.diff(edges)
            axes.stairs(density, edges, fill=True, alpha=0.55, color=colour)
        axes.set_title(shortened(name if condition == "all" else f"{name}, {condition}"), fontsize=9)
        axes.set(xlabel="Score", ylabel="Density")
    legend = [
        ({"color": colour, "alpha": 0.55, "linewidth": 6}, label) for label, colour in CLASS_COLOURS.items()
    ]
    figures.legend_under(panels[0], legend, 2)
    return cast(Figure, panels[0].figure)


def _range(detection: Detection) -> tuple[float, float]:
    """The span of the scores, less any far outliers."""
    ends = [
        each[[len(each) // 1000, -1 - len(each) // 1000]]
        for each in (detection.targets, detection.nontargets)
    ]
    low, high = float(np.min(ends)), float(np.max(ends))
    margin = 0.03 * (high - low) or max(abs(low), 1.0)
    return low - margin, high + margin


_PANELS = {"det": _det, "tippett": _tippett, "bayes_error": _bayes_error}
