"""A verdict as `verify` prints it."""

import math

from spkv.core.evaluation.costs import OperatingPoint
from spkv.system.verdict import Verdict


def odds(llr: float) -> str:
    favoured = "the same speaker" if llr >= 0 else "different speakers"
    return f"{float(f'{math.exp(abs(llr)):.2g}'):,.10g} to 1 for {favoured}"


def verdict_text(verdict: Verdict, point: OperatingPoint, named: bool) -> str:
    lines = [("test", verdict.test)] if named else []
    lines += [("speech", f"{verdict.enrolment_seconds:.1f} s enrolled, {verdict.test_seconds:.1f} s tested")]
    lines += [("score", f"{score:.4f} ({name})") for name, score in verdict.scores.items()]
    if (llr := verdict.llr) is not None:
        lines += [
            ("LLR", f"{llr:.2f} (log10 {llr / math.log(10):.2f}; a likelihood ratio of {odds(llr)})"),
            ("decision", f"{verdict.decision} (threshold {verdict.threshold:.2f} at {point})"),
        ]
    elif verdict.withheld:
        lines += [("decision", "withheld, and so is the likelihood ratio")]
    elif verdict.decision:
        lines += [
            ("decision", f"{verdict.decision} (score {verdict.score:.2f}, threshold {verdict.threshold:.2f})")
        ]
    return "\n".join(f"{title:<10}{text}" for title, text in [*lines, *(("note", n) for n in verdict.notes)])
