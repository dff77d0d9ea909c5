"""On the token executor: which of the elements that a run took each op depends on.

In a loop the graph alone cannot say, since iterations overlap and a loop variable can hold an
element for any number of them. So the elements are followed from firing to firing.

A set of takings is an integer, in which bit n stands for entry n of the run's list `unused`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeAlias

from dataflow.engine.executor import Observer
from dataflow.engine.operation import Operation
from dataflow.engine.queue import Put
from dataflow.engine.tokens import CONTROL, Dead, Firing, Iteration, Tag

if TYPE_CHECKING:
    from dataflow.runtime.run import SessionRun

Address: TypeAlias = tuple[Operation | str, Tag]  # an op, or an edge between devices; and a tag


class Follower(Observer):
    """Crosses a taking off the run's list once it reaches an op that makes lasting use of it."""

    def __init__(self, run: SessionRun) -> None:
        self.run = run
        self.seen = run.taken
        self.coming: dict[Address, int] = {}  # the takings on their way to each firing
        # A constant Enter sends to all iterations at once, under the tag from outside the loop.
        self.constants: dict[Iteration, list[Address]] = {}

    def on_fired(self, firing: Firing) -> None:
        run, op, tag = self.run, firing.op, firing.tag
        if isinstance(firing.wait, Put):
            firing.wait.tag = tag
        if firing.wait or not run.unused:
            return
        takings = self._takings(op, tag)
        self.coming.pop((op, tag), None)
        if op.type == "_Recv":
            takings |= self.coming.pop((op.attrs["tensor_name"], tag), 0)
        if self.seen != run.taken:  # this firing took the newest
            self.seen = run.taken
            takings |= 1 << len(run.unused) - 1
        if takings and not firing.dead:
            if op.as_built in run.program.spenders:
                run.cross_off(_places(takings))
            else:
                for address in self._addresses(firing):
                    self.coming[address] = self.coming.get(address, 0) | takings

    def on_retire(self, iteration: Iteration) -> None:
        for address in self.constants.pop(iteration, ()):
            self.coming.pop(address, None)

    def reaching(self, op: Operation, tag: Tag) -> list[int]:
        """The places in the run's list of the takings that have reached an op that is blocked."""
        return _places(self._takings(op, tag))

    def close_up(self, place: int) -> None:
        """An entry has left the run's list, so those after it move down by one."""
        before = (1 << place) - 1
        self.coming = {
            address: moved
            for address, takings in self.coming.items()
            if (moved := takings >> 1 & ~before | takings & before)
        }

    def _takings(self, op: Operation, tag: Tag) -> int:
        return self.coming.get((op, tag), 0) | self.coming.get((op, tag[:-1]), 0)

    def _addresses(self, firing: Firing) -> list[Address]:
        """Where the live tokens of a firing go."""
        node, tag = firing.node, firing.tag
        if node.type == "_Send":
            return [(node.op.attrs["tensor_name"], tag)]
        if node.type == "Enter" and not node.op.attrs["is_constant"]:
            tag = (*tag, (node.block.name, 0))
        elif node.type == "NextIteration":
            tag = (*tag[:-1], (node.block.name, firing.iteration.number + 1))
        elif node.type == "Exit":
            tag = tag[:-1]
        addresses: list[Address] = [
            (target.op, tag)
            for port, target, _ in node.edges
            if port == CONTROL or type(firing.outputs[port]) is not Dead
        ]
        if node.type == "Enter" and node.op.attrs["is_constant"]:
            self.constants.setdefault(firing.iteration, []).extend(addresses)
        return addresses


def _places(takings: int) -> list[int]:
    """The bits that are set, highest first.

    >>> _places(0b1101)
    [3, 2, 0]
    """
    places = []
    while takings:
        places.append(takings.bit_length() - 1)
        takings ^= 1 << places[-1]
    return places
