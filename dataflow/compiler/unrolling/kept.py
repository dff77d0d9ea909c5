"""What a session keeps of unrolled code, and when it is time to make more."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dataflow.compiler.unrolling.buffers import Unrolled

# Unrolling takes as long as some forty runs, and about a hundred pay that back. A loop gains the
# most, and if it has run eight times with the same shapes, it is most likely being trained. Code
# with no loop, and any further shapes, must first have run a hundred times.
SOON, LATE = 8, 100
MOST_BYTES = 64 << 20  # for all of a session's unrolled code
MOST_COUNTED = 1000  # shapes


class Kept:
    """A session's extension: its unrolled code, by stretch and shapes."""

    def __init__(self) -> None:
        self.code: dict[Any, Unrolled | None] = {}  # with None, the ordinary statements run
        self.runs: dict[Any, int] = {}  # for those that have no entry yet

    def count_run(self, key: Any, has_loop: bool) -> bool:
        """Say whether it is now time to unroll."""
        if len(self.runs) > MOST_COUNTED:
            self.runs.clear()
        self.runs[key] = count = self.runs.get(key, 0) + 1
        if has_loop and SOON <= count < LATE:
            return all(stretch is not key[0] for stretch, *_ in [*self.code])
        return count >= LATE

    def add(self, key: Any, code: Unrolled | None) -> None:
        """Keep this too, and give up the oldest for good until the rest fit."""
        self.code[key], total = code, 0
        for each, kept in reversed([*self.code.items()]):
            if kept and total + kept.bytes > MOST_BYTES:
                self.code[each] = None
            elif kept:
                total += kept.bytes
