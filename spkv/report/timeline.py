"""Who speaks when, as a plot."""

from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure

from spkv.report.figures import COLOURS, encoded, shortened, styled

WIDTH_INCHES, ROW_INCHES, MARGIN_ROWS = 9, 0.3, 3


def timeline(recordings: Mapping[str, Sequence[tuple[float, float, str]]], file_format: str) -> bytes:
    """A panel for each recording's turns (start, end, speaker), with a row for each speaker."""
    speakers = [list(dict.fromkeys(name for *_, name in turns)) for turns in recordings.values()]
    heights = [len(each) for each in speakers]
    with styled():
        inches = ROW_INCHES * (sum(heights) + MARGIN_ROWS * len(heights))
        figure = Figure((WIDTH_INCHES, inches), layout="constrained")
        panels = figure.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0]
        for axes, (title, turns), names in zip(panels, recordings.items(), speakers, strict=True):
            for row, name in enumerate(names):
                bars = [(start, end - start) for start, end, speaker in turns if speaker == name]
                axes.broken_barh(bars, (row - 0.4, 0.8), color=COLOURS[row % len(COLOURS)], linewidth=0)
            axes.set_yticks(range(len(names)), list(map(shortened, names)))
            axes.set(ylim=(len(names) - 0.5, -0.5), xlim=(0, None), xlabel="seconds", title=shortened(title))
        return encoded(figure, file_format, dpi=150)
