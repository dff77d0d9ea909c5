"""Running a stretch on stand-ins. It is printed a second time, with its kernels wrapped."""

import functools
from collections.abc import Callable
from typing import Any

from dataflow.base import dtypes
from dataflow.compiler.names import Names
from dataflow.compiler.printing import Printer
from dataflow.compiler.statements import Call, Check, Own, Poll, Statement
from dataflow.compiler.unrolling.stand_ins import Recorder, value_of
from dataflow.compiler.unrolling.steps import MOST_STEPS, CannotUnroll
from dataflow.engine.operation import Operation
from dataflow.ops.effects import random

# These run as they always do. They hold stand-ins as well as they hold arrays, and leave no step.
_STORES = ("VarHandleOp", "Stack", "TensorArray")


def is_random(op: Operation) -> bool:
    return op.definition.module == random.__name__


def uses_harmless_state(op: Operation) -> bool:
    return op.type.startswith(_STORES) or op.type == "ReadVariableOp" or is_random(op)


class RecordingPrinter(Printer):
    """Writes a function whose kernels are called through `recorder`."""

    def __init__(self, recorder: Recorder) -> None:
        super().__init__(Names())
        self.recorder, self.polls = recorder, 0
        # One read of each variable is enough, since a stretch changes none.
        self.read = functools.cache(lambda variable: recorder.call_whole(variable.read))

    def count_poll(self) -> None:
        """A loop may be long even though it leaves no step."""
        self.polls += 1
        if self.polls > MOST_STEPS:
            raise CannotUnroll

    def statement(self, statement: Statement, depth: int) -> None:
        if isinstance(statement, Own):  # a total that starts as a constant becomes a stand-in
            (total,) = statement.targets
            own = self.names.of_value(self.recorder.copy, "own")
            self.write(depth, total, f" = {own}(", total, ")")
        elif isinstance(statement, Check):
            name = self.names.of_value(value_of, "value_of")
            claim = self.names.of_value(statement.claim, "claim")
            self.write(depth, f"check_shape({name}(", statement.operands[0], f"), {claim})")
        else:
            super().statement(statement, depth)
        if isinstance(statement, Poll):
            self.write(depth, f"{self.names.of_value(self.count_poll, 'count_poll')}()")

    def inline(self, call: Call, template: str) -> None:
        if call.op.type.startswith(_STORES):
            super().inline(call, template)
        else:
            self.call(call)

    def kernel_name(self, call: Call) -> str:
        return self.names.of_kernel(self.wrapped(call.kernel, call.op), call.op.type)

    def wrapped(self, kernel: Callable[..., Any], op: Operation) -> Callable[..., Any]:
        if op.type.startswith(_STORES):
            return kernel
        if op.type == "ReadVariableOp":
            return self.read
        if any(tensor.dtype is dtypes.variant for tensor in op.outputs):
            raise CannotUnroll  # such a value is no array
        if is_random(op):
            return functools.partial(self.recorder.call_whole, kernel)
        return functools.partial(self.recorder.follow, kernel, op.type)
