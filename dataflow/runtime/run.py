"""A run of `flow.Session`: it can sleep, and if it is cut short it puts back what it took.

An element that a run has taken off a queue exists nowhere else. So the run keeps a list of what it
has taken, and crosses things off as ops make lasting use of them, by enqueuing them or by changing
a variable. After a timeout, a deadlock or Ctrl-C, what is still on the list goes back.
"""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from dataflow.base import interrupts
from dataflow.base.errors import DeadlineExceededError, DeadlockError, OpError, short_traceback
from dataflow.base.words import count
from dataflow.engine.graph import Graph
from dataflow.engine.operation import Operation
from dataflow.engine.queue import Put
from dataflow.engine.resources import Blocked, Resource, Run
from dataflow.runtime import turns
from dataflow.runtime.waiting import wait_for_any

if TYPE_CHECKING:
    from dataflow.runtime.following import Follower
    from dataflow.runtime.program import Program

MOST_KEPT = 10_000  # elements for each op; a loop that takes more must not hold them all

# An op, what it took from, and the things that it took. If those were too many to keep, there is
# no resource, and only their number is right.
Taking: TypeAlias = tuple[Operation, Resource | None, Sequence[Any]]


class SessionRun(Run):
    """One run of a program."""

    program: Program
    unused: list[Taking]  # oldest first
    follower: Follower | None = None  # on the token executor, it knows where each taking is
    taken = trimmed_at = 0  # how many things the run has taken, now and at the last `_trim`
    lost = 0  # how many elements were left over from batches that went into a queue only in part

    @interrupts.holds
    def perform(self, program: Program, fetches: Any, feeds: Sequence[Any], watches: Any) -> Any:
        """The results of the run. From here on, Ctrl-C waits for a safe moment."""
        self.program, self.unused = program, []
        try:
            results = self._compute(fetches, feeds, watches)
            if interrupts.INTERRUPT in self.alarms:
                interrupts.release(self.alarms)
            return results
        except (DeadlineExceededError, DeadlockError, KeyboardInterrupt) as error:
            self._put_back(error)
            raise
        finally:
            if interrupts.INTERRUPT in self.alarms:
                interrupts.release(self.alarms)

    @np.errstate(all="ignore")  # integers wrap and floats overflow in silence, as in TensorFlow
    def _compute(self, fetches: Any, feeds: Sequence[Any], watches: Any) -> Any:
        program = self.program
        if not turns.HAS_THREADS:
            turns.Turns.of(self.state).head_start()
        return program.results(fetches, program.execute(self, feeds, watches))

    @np.errstate(all="ignore")
    def repeat(self, graph: Graph, should_stop: Callable[[], bool]) -> None:
        """Perform the same again, for its effects, while nothing needs looking at.

        A run that has a deadline always has an alarm, so none of these can be cut short.
        """
        program = self.program
        while not (self.alarms or program.revision != graph.revision or should_stop()):
            self.unused = []
            program.execute(self, (), ())

    def wait(self, blocked: list[Blocked]) -> None:
        wait_for_any(self, blocked)

    def give_up(self, blocked: list[Blocked]) -> None:
        super().give_up(blocked)
        for op, wait in blocked:
            # What has gone into a queue may have come out at the other end already.
            if isinstance(wait, Put) and len(wait.left) < wait.count:
                places = self.in_the_hands_of(op, wait)
                self.cross_off(places)
                self.lost += len(wait.left) if places else 0

    def took(self, op: Operation, resource: Resource, taken: Sequence[Any]) -> None:
        self.unused.append((op, resource, taken))
        self.taken += len(taken)
        if self.taken - self.trimmed_at > MOST_KEPT:
            self._trim()

    def spend(self, op: Operation) -> None:
        """Compiled code has no tokens to follow, so it crosses off all that could reach `op`."""
        takers = self.program.spenders[op]
        self.unused = [taking for taking in self.unused if taking[0] not in takers]

    def in_the_hands_of(self, op: Operation, put: Put) -> list[int]:
        """The places in `unused` of the takings that a blocked enqueue depends on."""
        if self.follower:
            return self.follower.reaching(op, put.tag)
        takers = self.program.spenders.get(op.as_built, ())
        return [place for place, taking in enumerate(self.unused) if taking[0] in takers]

    def cross_off(self, places: Iterable[int]) -> None:
        for place in sorted(places, reverse=True):
            del self.unused[place]
            if self.follower:
                self.follower.close_up(place)

    def _trim(self) -> None:
        """Of what each op took before its last `MOST_KEPT` things, keep only the number."""
        self.trimmed_at = self.taken
        kept: Counter[Operation] = Counter()
        too_old: dict[Operation, list[int]] = {}
        for place, (op, _, things) in reversed(list(enumerate(self.unused))):
            if kept[op] >= MOST_KEPT:
                too_old.setdefault(op, []).append(place)
            kept[op] += len(things)
        for op, places in too_old.items():
            number = sum(len(self.unused[place][2]) for place in places)
            self.unused[places.pop()] = op, None, range(number)
        self.cross_off(place for places in too_old.values() for place in places)

    def _put_back(self, error: BaseException) -> None:
        kept, lost, notes = 0, self.lost, []
        for _, resource, things in reversed(self.unused):
            if resource:
                resource.put_back(things)
                kept += len(things)
            else:
                lost += len(things)
        if kept:
            notes.append(f"The run put back {count(kept, 'element')} that it had not used.")
        if lost:
            notes.append(
                f"The run lost {count(lost, 'element')}: part of the same batch was enqueued "
                f"already, or a loop took more than the {MOST_KEPT:,} that a run keeps."
            )
        if isinstance(error, OpError):
            error.details += notes
        else:
            error.args = ("\n  ".join([*map(str, error.args or ["The run was stopped."]), *notes]),)
            vars(error)["_render_traceback_"] = functools.partial(short_traceback, error)
