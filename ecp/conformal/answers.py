"""Sets, ruled-in labels and cleared cases as one answer, and the words for each label in it."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ecp.conformal.arrays import Bools

RULED_IN, UNDECIDED, NOT_ASSESSED = "ruled in", "undecided", "not assessed"
RULED_OUT, NOT_LISTED = "ruled out", "not listed"


@dataclass(frozen=True)
class Answers:
    """The answers for n cases, over L labels.

    Attributes:
        sets: (n, L).
        always: (n, L), the labels that cannot be ruled out, for lack of calibration examples.
        promised: (L,), the labels that have a per-label promise.
        ruled_in: (n, L), or None where no promise of ruling in was asked for.
        cleared: (n,), or None where no triage was asked for.
    """

    sets: Bools
    always: Bools
    promised: Bools
    ruled_in: Bools | None = None
    cleared: Bools | None = None

    def reconciled(self, abnormal: Bools) -> "Answers":
        """Puts each ruled-in label into its set, and clears no case that has one. Both keep every promise.

        Args:
            abnormal: (L,), the labels that make a case abnormal.
        """
        if self.ruled_in is None:
            return self
        cleared = None if self.cleared is None else self.cleared & ~(self.ruled_in & abnormal).any(axis=1)
        return replace(self, sets=self.sets | self.ruled_in, cleared=cleared)

    def words(self, row: int) -> NDArray[np.str_]:
        """Says what may be said of each label for one case, (L,).

        Examples:
            >>> label = np.arange(5)
            >>> sets, always, promised, ruled_in = label < 3, label == 2, label < 4, label == 0
            >>> Answers(sets[None], always[None], promised, ruled_in[None]).words(0).tolist()
            ['ruled in', 'undecided', 'not assessed', 'ruled out', 'not listed']
        """
        ruled_in = np.zeros_like(self.promised) if self.ruled_in is None else self.ruled_in[row]
        conditions = [ruled_in, self.always[row], self.sets[row], self.promised]
        return np.select(conditions, [RULED_IN, NOT_ASSESSED, UNDECIDED, RULED_OUT], NOT_LISTED)
