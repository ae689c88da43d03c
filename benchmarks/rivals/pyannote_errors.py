"""Diarisation errors by pyannote.metrics, with no collar: in all, and by the first word of the files' ids.

Usage: pyannote_errors.py REFERENCE.rttm FOUND.rttm
"""

import sys
import warnings
from collections import Counter, defaultdict

from pyannote.database.util import load_rttm
from pyannote.metrics.diarization import DiarizationErrorRate

warnings.simplefilter("ignore")
reference, found = map(load_rttm, sys.argv[1:])
sums: dict[str, Counter[str]] = defaultdict(Counter)
for name, truth in reference.items():
    errors = DiarizationErrorRate()(truth, found[name], detailed=True)
    for group in {"all", name.split("-")[0]}:
        sums[group].update({**errors, "files": 1, "right": len(truth.labels()) == len(found[name].labels())})
for group, total in sorted(sums.items()):
    shares = (
        f"{key} {total[key] / total['total']:.1%}" for key in ("confusion", "missed detection", "false alarm")
    )
    print(f"  {group}: {', '.join(shares)}; number of speakers right in {total['right']} of {total['files']}")
