"""Whether a candidate may replace the current model."""

from typing import NamedTuple

from spamspark.evaluation.calibration import allowed_ham
from spamspark.evaluation.score_counts import ScoreCounts


class Showing(NamedTuple):
    """How one model did on the labelled messages."""

    spam: int
    ham: int
    flagged: int  # ham with the verdict `spam`
    caught: int  # spam with that verdict, less any that it took too many false positives to reach

    @classmethod
    def of(cls, counts: ScoreCounts, threshold: float, budget: float) -> "Showing":
        ham, is_spam = int(counts.ham.sum()), counts.values >= threshold
        is_affordable = counts.ham[::-1].cumsum()[::-1] <= allowed_ham(ham, budget)
        caught = int(counts.spam[is_spam & is_affordable].sum())
        return cls(int(counts.spam.sum()), ham, int(counts.ham[is_spam].sum()), caught)


def decide(candidate: Showing, current: Showing | None, budget: float) -> tuple[bool, str]:
    """Whether to promote, and why."""
    allowed = allowed_ham(candidate.ham, budget)
    flags = (
        f"flags {candidate.flagged:,} of {candidate.ham:,} ham, where the budget allows {allowed:,}"
    )
    if candidate.flagged > allowed:
        return False, f"Not promoted: it {flags}."
    catches = f"catches {candidate.caught:,} of {candidate.spam:,} spam"
    catches += f" against the current model's {current.caught:,}" if current else ""
    if candidate.caught < max(current.caught if current else 0, 1):
        return False, f"Not promoted: it {catches}."
    return True, f"Promoted: it {catches}, and {flags}."
