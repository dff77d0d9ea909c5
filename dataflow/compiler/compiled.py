"""A plan as a Python function."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from types import TracebackType

import numpy as np

from dataflow.base.values import Value
from dataflow.compiler.inline import Inline
from dataflow.compiler.invariants import skip_invariants
from dataflow.compiler.lowering import Lowering
from dataflow.compiler.names import Names
from dataflow.compiler.printing import Printer
from dataflow.compiler.reads import share_reads
from dataflow.compiler.statements import Unstructured, Var
from dataflow.compiler.tidying import tidy
from dataflow.compiler.unrolling.finding import with_stretches
from dataflow.engine.operation import Operation
from dataflow.engine.plan import Plan
from dataflow.engine.support import run_errors
from dataflow.engine.support.spending import spenders
from dataflow.rewrites.passes import PASSES
from dataflow.rewrites.rewriter import Rewriter

# The C library on Linux hands a freed array's pages back to the system, and the next run pays more
# to get them again than to compute with them. It stops that for sizes up to the largest block that
# it has seen freed. So show it one. These pages are never touched, and cost nothing.
np.empty(30 << 20, np.uint8)


def _as_the_kernel_fails(op: Operation, inputs: list[Value]) -> Exception | None:
    """An inline shortcut has no checks, so when it fails, the op's kernel says why."""
    try:
        op.definition.bind(op)(*inputs)
    except Exception as error:
        return error
    return None


def _lowered(plan: Plan) -> Lowering:
    rewriter = Rewriter(plan, [*PASSES, share_reads])
    try:
        return Lowering(rewriter.rewritten_plan(), spenders(plan))
    except Unstructured:
        if not any(step.op.type == "Switch" for step in rewriter.steps):
            raise
    # A cond that could be folded only half way is no longer an `if`.
    return Lowering(Rewriter(plan, passes=()).rewritten_plan(), spenders(plan))


class Compiled:
    """The source for a plan, and `function(run, *feeds)`. May raise `Unstructured`.

    With `unrolls`, the function also tries unrolled code, which makes its source harder to read.
    """

    def __init__(
        self, plan: Plan, printer_class: type[Printer] = Printer, unrolls: bool = False
    ) -> None:
        lowered = _lowered(plan)
        skip_invariants(lowered.body)
        tidy(lowered.body)
        body = with_stretches(lowered.body, lowered.parameters) if unrolls else lowered.body
        self.printer = printer_class(Names())
        self.function: Callable[..., Sequence[Value]]
        self.function = self.printer.define(lowered.parameters, body)
        self.source, self.globals = self.printer.source, self.printer.names.values

    def blame(self, error: Exception) -> Exception:
        """The error as the token executor would raise it, judged by where the function stopped."""
        place: TracebackType | None = error.__traceback__
        while place and place.tb_frame.f_globals is not self.globals:
            place = place.tb_next
        if place is None:
            return error
        positions = place.tb_frame.f_code.co_positions()
        _, _, start, end = next(itertools.islice(positions, place.tb_lasti // 2, None))
        call = self.printer.spans.get(
            (place.tb_lineno - self.printer.first_line, start or 0, end or 0)
        )
        if call is None:
            return error
        known = self.globals | place.tb_frame.f_locals
        inputs = [
            known.get(self.printer.names.of(operand)) if isinstance(operand, Var) else None
            for operand in call.operands
        ]
        if isinstance(call.kernel, Inline) and all(value is not None for value in inputs):
            error = _as_the_kernel_fails(call.op, inputs) or error
        blamed = run_errors.blame(error, call.op.as_built, inputs)
        blamed.__cause__ = run_errors.origin(error)
        return blamed
