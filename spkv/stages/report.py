"""Write an experiment as one self-contained HTML page: tables, plots, worst trials, options and lineage.

EXPERIMENT is a folder as a recipe leaves it. It needs `key` and a folder `scores` with a file for each
system. The tables are those of `results.json` (from `eval-det --json-file`), or else eval-det's defaults.
`about.txt` may give a title on its first line, and caveats on the others. The tables and figures that a
recipe has put in `paper/*/` are shown too.

Example:
  spkv report exp/demo exp/demo/report.html
"""

import json
import logging
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from spkv.core.arrays import Ints
from spkv.core.evaluation.costs import Costs
from spkv.core.evaluation.metrics import Detection
from spkv.core.trials import Key
from spkv.errors import SpkvError, UsageError
from spkv.io.archive import Archive
from spkv.io.files.atomic import StrPath, atomic_path, refuse_input_as_output
from spkv.options import BaseOptions, option
from spkv.report import page
from spkv.report.results import Row, comparison_table, costs_of, results_table
from spkv.report.tables import Table
from spkv.stages import eval_det
from spkv.stages.engine.lineage import command_line
from spkv.stages.results.overlap import allow_overlap_option
from spkv.stages.results.score_files import SystemScores, read_systems, read_usable_key, system_names
from spkv.stages.results.trial_labels import trial_groups

log = logging.getLogger(__name__)
Curves = Mapping[str, Mapping[str, Detection]]
CAPTIONS = {
    "det": "DET curves. Dots mark the minimum DCF. To the left of the dashed lines and below them, a rate "
    "rests on fewer than 30 errors.",
    "tippett": "Tippett plots: the share of targets below each ratio, and of non-targets above it.",
    "bayes_error": "The cost of Bayes decisions over that of the prior alone. The gap to the thin curve is "
    "lost to calibration.",
    "histogram": "Each system's target and non-target scores.",
}


@dataclass(frozen=True, kw_only=True)
class Options(BaseOptions):
    worst: int = option(5, "Trials of each kind to list for each system and condition.", low=1, high=1000)
    allow_overlap: bool = allow_overlap_option()


def run(experiment: StrPath, html: StrPath, options: Options = Options()) -> None:
    folder = Path(experiment)
    if Path(html).suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"The page's name must end in .html, not '{html}'.")
    paths = sorted(path for path in (folder / "scores").glob("[!.]*") if path.is_file())
    if not paths or not (folder / "key").is_file():
        raise SpkvError(f"{folder} is not an experiment: it needs a file `key` and score files in `scores`.")
    refuse_input_as_output(html, [folder / "key", *paths])
    rows, paths = _results(folder, paths, options.allow_overlap)
    key = read_usable_key(folder / "key")
    systems = read_systems(paths, key.trials, folder / "key", allow_missing=True)
    conditions = trial_groups(key, systems, ())
    curves = _curves(key, systems, conditions, rows, folder)
    about = folder / "about.txt"
    lines = about.read_text("utf-8-sig", "replace").splitlines() if about.exists() else []
    title, *caveats = [line for line in lines if line.strip()] or [folder.resolve().name]
    comparison = comparison_table(rows)
    sections = {
        "Results": [results_table(rows).html(), *([comparison.html()] if comparison else [])],
        **_papers(folder / "paper"),
        **_plots(curves, {system.name for system in systems if _is_calibrated(system)}, costs_of(rows[0])),
        "Worst trials": [
            page.note(
                "The lowest-scoring targets and the highest-scoring non-targets. Listen to these first."
            ),
            *(page.folded(s.name, [_worst(key, s, conditions, options.worst).html()]) for s in systems),
        ],
        "How each system was made": [
            page.folded(
                s.name, [_lineage(s.archive).html() if s.archive else page.note("Scores from a text file.")]
            )
            for s in systems
        ],
    }
    with atomic_path(html) as temporary:
        temporary.write_text(page.page(title, caveats, sections), "utf-8")
    log.info("wrote %s", html)


def _results(folder: Path, paths: list[Path], allow_overlap: bool) -> tuple[list[dict[str, Any]], list[Path]]:
    """The rows of the tables, and the files of their systems."""
    saved = folder / "results.json"
    if not saved.exists():
        return eval_det.run(folder / "key", paths, eval_det.Options(allow_overlap=allow_overlap)), paths
    try:
        rows = json.loads(saved.read_bytes())
        results_table(rows)
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        raise SpkvError(f"{saved} is not the output of `eval-det --json` ({error!r}).") from error
    files = dict(zip(system_names(paths), paths, strict=True))
    names = list(dict.fromkeys(row["system"] for row in rows))
    if absent := [name for name in names if name not in files]:
        raise SpkvError(f"{saved} has the system '{absent[0]}', but {folder / 'scores'} has no such file.")
    if others := [name for name in files if name not in names]:
        log.warning("left out, since %s does not have them: %s", saved, ", ".join(others))
    return rows, [files[name] for name in names]


def _curves(
    key: Key,
    systems: Sequence[SystemScores],
    conditions: Mapping[str, Ints | slice],
    rows: Sequence[Row],
    folder: Path,
) -> Curves:
    """What the plots show, checked against the tables."""
    scores = {system.name: system.scores for system in systems}
    curves: dict[str, dict[str, Detection]] = {}
    stale = SpkvError(f"{folder / 'results.json'} is not of the present key and scores. Run eval-det again.")
    for row in (row for row in rows if row["condition"] in conditions):
        trials = conditions[row["condition"]]
        detection = Detection.of(scores[row["system"]][trials], key.is_target[trials])
        counts = (len(detection.targets), len(detection.targets) + len(detection.nontargets))
        if counts != (row["targets"], row["trials"]) or not math.isclose(detection.cllr(), row["cllr"]):
            raise stale
        curves.setdefault(row["condition"], {})[row["system"]] = detection
    if not curves:
        raise stale
    return curves


def _papers(folder: Path) -> dict[str, list[str]]:
    """A section for each folder of tables (the fields of a Table and a title, as JSON) and PNG figures."""
    sections: dict[str, list[str]] = defaultdict(list)
    for path in sorted(folder.glob("*/[!.]*.json")):
        try:
            fields = json.loads(path.read_bytes())
            if "header" in fields:
                sections[path.parent.name] += [
                    page.heading(fields.pop("title", path.stem)),
                    Table(**fields).html(),
                ]
        except (ValueError, TypeError, AttributeError) as error:
            raise SpkvError(f"{path} is not a table ({error!r}).") from error
    for path in sorted(folder.glob("*/[!.]*.png")):
        sections[path.parent.name].append(page.figure(path.read_bytes(), path.stem, "png"))
    return {f"Paper: {name.replace('_', ' ')}": pieces for name, pieces in sections.items()}


def _is_calibrated(system: SystemScores) -> bool:
    if system.archive and (record := system.archive.record).stage == "score-system":
        return "ratios_of" in record.fingerprints
    return bool(system.archive and any("calibration" in entry["stage"] for entry in system.archive.history()))


def _plots(curves: Curves, calibrated: set[str], costs: Costs) -> dict[str, list[str]]:
    from spkv.report.plots import plot

    def drawn(kind: str, shown: Curves) -> str:
        if sum(map(len, shown.values()) if kind == "histogram" else [len(shown)]) > eval_det.MOST_PANELS:
            return page.note(f"This plot is left out: it would need over {eval_det.MOST_PANELS} panels.")
        return page.figure(plot(kind, shown, costs, ["svg"])[0], CAPTIONS[kind])

    sections = {"DET curves": [drawn("det", curves)]}
    # These two plots read scores as likelihood ratios, so they would mislead about other systems.
    ratios = {
        name: {s: each for s, each in systems.items() if s in calibrated} for name, systems in curves.items()
    }
    if ratios := {name: systems for name, systems in ratios.items() if systems}:
        sections["Calibration"] = [drawn("tippett", ratios), drawn("bayes_error", ratios)]
    return sections | {"Score distributions": [drawn("histogram", curves)]}


def _worst(key: Key, system: SystemScores, conditions: Mapping[str, Ints | slice], count: int) -> Table:
    cells = []
    for condition, trials in conditions.items():
        rows = np.arange(len(system.scores))[trials]
        rows = rows[~np.isnan(system.scores[rows])]
        for kind, sign, of_kind in (
            ("target", 1, key.is_target[rows]),
            ("non-target", -1, ~key.is_target[rows]),
        ):
            chosen = rows[of_kind]
            chosen = chosen[np.argsort(sign * system.scores[chosen])[:count]]
            cells += [
                [condition, kind, key.trials.model[row], key.trials.test[row], f"{system.scores[row]:.4g}"]
                for row in chosen.tolist()
            ]
    return Table(["condition", "trial", "model", "test", "score"], cells, 4)


def _lineage(archive: Archive) -> Table:
    history = archive.history()
    steps = {entry["digest"]: str(step) for step, entry in reversed(list(enumerate(history, 1)))}
    cells = [
        [
            str(step),
            entry["file"],
            command_line(entry),
            ", ".join(steps[digest] for digest in entry["inputs"] if digest in steps),
            entry["digest"][:8],
        ]
        for step, entry in enumerate(history, 1)
    ]
    return Table(["step", "file", "command", "from", "digest"], cells, 5)
