"""The rows of `eval-det --json` as tables."""

from collections.abc import Mapping, Sequence
from typing import Any

from spkv.core.evaluation.costs import Costs, OperatingPoint
from spkv.core.evaluation.intervals import CONFIDENCE
from spkv.report.tables import Table

Row = Mapping[str, Any]
# Each metric's heading, factor and decimals.
COLUMNS = {
    "eer": ("EER %", 100, 2),
    "min_dcf": ("minDCF", 1, 4),
    "min_dcf_norm": ("minDCF norm", 1, 3),
    "act_dcf_norm": ("actDCF norm", 1, 3),
    "cllr": ("Cllr", 1, 3),
    "min_cllr": ("minCllr", 1, 3),
}
WITH_INTERVALS = ("eer", "min_dcf_norm", "cllr")
COMPARED = ("eer", "min_dcf_norm", "min_cllr")


def costs_of(row: Row) -> Costs:
    return tuple(OperatingPoint(**point) for point in row["operating_points"])


def results_table(rows: Sequence[Row]) -> Table:
    counts = ["trials", "targets", *(["missing"] if any(row["missing"] for row in rows) else [])]
    costs = costs_of(rows[0])
    notes = [
        "EER is taken on the ROC convex hull.",
        f"DCF is {'the mean over' if len(costs) > 1 else 'at'} {' and '.join(map(str, costs))}; "
        "the normalised one divides it by the cost of deciding by the prior alone.",
        "actDCF and Cllr (bits) read the scores as natural-log likelihood ratios.",
    ]
    if draws := max(row.get("draws", 0) for row in rows):
        notes.append(f"In brackets: {CONFIDENCE:.0%} intervals from {draws} draws of speakers.")
    cells = [
        [
            row["system"],
            row["condition"],
            *(str(row[name]) for name in counts),
            *(_figure(row, metric, metric, metric in WITH_INTERVALS) for metric in COLUMNS),
        ]
        for row in rows
    ]
    return Table(
        ["system", "condition", *counts, *(heading for heading, *_ in COLUMNS.values())], cells, 2, notes
    )


def comparison_table(rows: Sequence[Row]) -> Table | None:
    cells = []
    for row in (row for row in rows if "baseline" in row):
        cells.append([row["system"], row["baseline"], row["condition"], str(row["common_trials"])])
        for metric in COMPARED:
            p_value = row[f"{metric}_p_value"]
            cells[-1] += [
                _figure(row, metric, f"{metric}_difference", True, "+"),
                "<0.001" if p_value < 0.001 else f"{p_value:.3f}",
            ]
    headings = [heading for metric in COMPARED for heading in (COLUMNS[metric][0], "p")]
    notes = [
        "System minus baseline on their common trials, with the same speakers drawn for both: "
        "below zero is better.",
        "Each p is two-sided, and not corrected for the number of comparisons.",
    ]
    return Table(["system", "baseline", "condition", "trials", *headings], cells, 3, notes) if cells else None


def data_table(rows: Sequence[Row]) -> Table:
    """Every field at full precision, an interval as two columns, and the text fields first."""
    flat_rows = []
    for row in rows:
        flat = {name: value for name, value in row.items() if not isinstance(value, list | dict)}
        for name in (name.removesuffix("_interval") for name in row if name.endswith("_interval")):
            flat[f"{name}_low"], flat[f"{name}_high"] = row[f"{name}_interval"]
        flat_rows.append(flat)
    is_text = {name: isinstance(value, str) for flat in flat_rows for name, value in flat.items()}
    header = sorted(is_text, key=lambda name: not is_text[name])
    return Table(
        header, [[str(flat.get(name, "")) for name in header] for flat in flat_rows], sum(is_text.values())
    )


def _figure(row: Row, metric: str, name: str, with_interval: bool, sign: str = "") -> str:
    _, factor, decimals = COLUMNS[metric]
    if metric == "min_dcf" and min(point.default_cost for point in costs_of(row)) < 0.05:
        decimals = 6
    values = [row[name], *(row.get(f"{name}_interval", []) if with_interval else [])]
    value, *ends = (f"{factor * each:{sign}.{decimals}f}" for each in values)
    return f"{value} [{', '.join(ends)}]" if ends else value
