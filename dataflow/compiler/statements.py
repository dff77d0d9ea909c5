"""A sequential program, as a tree of statements."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

from dataflow.base.values import Value
from dataflow.engine.op_table import Kernel
from dataflow.engine.operation import Operation
from dataflow.engine.tensor import Tensor


class Unstructured(Exception):
    """No sequential program does what this plan does. The token executor must run it."""


class Var:
    """A Python variable. It stands for `tensor`, and for each mere copy of that tensor."""

    __slots__ = ("constant", "is_memo", "stays_an_array", "tensor", "uses")

    def __init__(self, tensor: Tensor, constant: Value | None = None) -> None:
        self.tensor = tensor
        self.constant = constant  # its value, if that is known now
        self.stays_an_array = False  # even if the constant is one number
        self.is_memo = False  # whether it holds the value that the tensor had last time
        self.uses = 0


Expression: TypeAlias = "Var | Call"


class Statement:
    """Evaluates `operands`, left to right, then sets `targets` or runs `blocks`."""

    blocks: Sequence[list[Statement]] = ()

    def __init__(self, targets: Sequence[Var] = (), operands: Sequence[Var] = ()) -> None:
        self.targets = list(targets)
        self.operands: list[Expression] = list(operands)
        for operand in operands:
            operand.uses += 1


class Call(Statement):
    """`targets = kernel(*operands, **keywords)`"""

    def __init__(
        self, op: Operation, kernel: Kernel, targets: Sequence[Var], operands: Sequence[Var]
    ) -> None:
        super().__init__(targets, operands)
        self.op = op
        self.kernel = kernel
        self.keywords: dict[str, Any] = {}
        self.takes_run = False
        self.size = 1  # roughly how much of a line it takes, with the calls that it holds

    @property
    def is_used(self) -> bool:
        return any(var.uses for var in self.targets)


class Move(Statement):
    """`targets = operands`, all at once."""


class Own(Statement):
    """Replaces its target with a copy, which later statements may change in place."""


class If(Statement):
    """`blocks[True]` if the predicate holds, else `blocks[False]`."""

    def __init__(self, predicate: Var) -> None:
        super().__init__((), [predicate])
        self.blocks = ([], [])


class While(Statement):
    """Repeats its one block until a `Break`. Afterwards `results` are read."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name
        self.blocks = ([],)
        self.variables: list[Var] = []
        self.results: list[Var] = []


class Once(Statement):
    """Runs its one block unless its operands are as they were last time. Its targets remember."""

    def __init__(self, watched: Sequence[Var], block: list[Statement]) -> None:
        super().__init__([Var(var.tensor) for var in watched], watched)
        self.blocks = (block,)
        for memo in self.targets:
            memo.is_memo = True


class Try(Statement):
    """`targets = attempt(run, *operands)`. If that gives None, its one block runs instead."""

    def __init__(
        self,
        attempt: Callable[..., Any],
        targets: Sequence[Var],
        operands: Sequence[Var],
        block: list[Statement],
    ) -> None:
        super().__init__(targets, operands)
        self.attempt = attempt
        self.blocks = (block,)


class Forget(Statement):
    """Sets its targets to None, which also frees their values."""


class Break(Statement):
    """Leaves the loop."""


class Poll(Statement):
    """Sees whether the run has timed out or been cancelled."""


class Check(Statement):
    """Fails unless its operand has the shape that `set_shape` has claimed for a tensor."""

    def __init__(self, var: Var, claim: Tensor) -> None:
        super().__init__((), [var])
        self.claim = claim


class Spend(Statement):
    """Tells the run that `op` has made lasting use of what the run took off a queue."""

    def __init__(self, op: Operation) -> None:
        super().__init__()
        self.op = op


class Drop(Statement):
    """`del targets`"""


class Return(Statement):
    """Gives the fetches."""


def calls_in(statement: Statement) -> list[Call]:
    return [part for part in walk(statement) if isinstance(part, Call)]


def walk(statement: Statement) -> Iterator[Statement]:
    """The statement, the calls folded into it, and everything in its blocks."""
    todo = [statement]
    while todo:
        yield (current := todo.pop())
        todo += [operand for operand in current.operands if isinstance(operand, Call)]
        for block in current.blocks:
            todo += block
