"""Tables 1 to 4 and figures 2 and 3 of the Symmetric Scoring paper.

Usage: symmetric_scoring.py CORPUS_NAME KEY OUTPUT_DIR SCORES_DIR
KEY has the condition `tel`, and may have `tel_mic`. A key without conditions is all `tel`.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from layout import Paper, error_table, main

from spkv.core.evaluation.metrics import Detection
from spkv.errors import SpkvError
from spkv.scripting import read_key, read_scores

METHODS = {"LS": "ls", "KL kernel SVM": "svm", "SS": "ss"}
KERNELS = {"Linear": "linear", "Cosine": "cosine", "Gaussian": "gaussian", "Poly": "polynomial"}
CONDITIONS = {"tel": (2, "Tel-tel"), "tel_mic": (3, "Tel-mic")}
Results = Callable[[str], Detection]


def results_by_condition(key_path: Path, scores: Path) -> dict[str, Results]:
    key = read_key(key_path)
    column = key.columns.get("condition")
    conditions = column.values[column.codes] if column else np.full(len(key.trials), "tel")

    def on(condition: str) -> Results:
        chosen = conditions == condition
        if len(set(key.is_target[chosen])) < 2:
            raise SpkvError(f"{key_path}: the condition '{condition}' needs target and non-target trials.")

        def detection(system: str) -> Detection:
            return Detection.of(read_scores(scores / f"{system}.h5", key, chosen), key.is_target[chosen])

        return detection

    return {name: on(name) for name in CONDITIONS if name == "tel" or name in conditions}


def write(paper: Paper, key: Path, scores: str) -> None:
    results = results_by_condition(key, Path(scores))

    def raw_and_normalized(name: str, caption: str, condition: str, systems: dict[str, str]) -> None:
        rows = {row: [results[condition](each + end) for end in ("", "_zt")] for row, each in systems.items()}
        paper.table(name, caption, error_table("", ["No-norm", "ZT-norm"], rows))

    raw_and_normalized(
        "table1", "Table 1: SS and its approximation", "tel", {"SS": "ss", "approx-SS": "approx_ss"}
    )
    for condition, detection in results.items():
        number, title = CONDITIONS[condition]
        raw_and_normalized(f"table{number}", f"Table {number}: {title}", condition, METHODS)
        curves = {name: detection(f"{system}_zt") for name, system in METHODS.items()}
        paper.det_figure(f"figure{number}", f"{title}, ZT-norm", curves)
    rows = {
        f"{name} kernel": [results["tel"](f"kernels/{way}_{kernel}_zt") for way in ("direct", "svm")]
        for name, kernel in KERNELS.items()
    }
    paper.table(
        "table4", "Table 4: Kernels on the speaker factors, ZT-norm", error_table("", ["Direct", "SVM"], rows)
    )


if __name__ == "__main__":
    main(write, __doc__)
