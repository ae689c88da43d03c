"""What a step must provide."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from spkv.core.arrays import Array, Ints
from spkv.system.source import Source


class Step:
    """Turns rows of a source into the arrays of an archive of this `kind`."""

    kind: ClassVar[str]

    def __call__(self, source: Source, rows: Ints) -> dict[str, Array]:
        raise NotImplementedError

    def apply(self, source: Source, groups: Sequence[Ints]) -> Source:
        """All of a source, in memory. `groups` are each person's rows, for a step that pools them."""
        return Source(self.kind, source.items, self(source, np.arange(len(source.items))))
