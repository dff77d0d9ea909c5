"""From statements to Python source."""

from __future__ import annotations

import operator
import string
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dataflow.compiler.inline import Inline
from dataflow.compiler.names import Names
from dataflow.compiler.statements import (
    Break,
    Call,
    Check,
    Drop,
    Expression,
    Forget,
    If,
    Move,
    Once,
    Own,
    Poll,
    Return,
    Spend,
    Statement,
    Try,
    Var,
    While,
)
from dataflow.engine.operation import Operation
from dataflow.engine.resources import Blocked, Run, Wait
from dataflow.engine.support import run_errors

# A kernel that is one of these is written as its symbol.
_LOOSEST_FIRST: list[dict[Any, str]] = [
    {operator.iadd: "+=", operator.isub: "-="},
    {operator.lt: "<", operator.le: "<=", operator.gt: ">", operator.ge: ">="}
    | {operator.eq: "==", operator.ne: "!="},
    {operator.or_: "|"},
    {operator.xor: "^"},
    {operator.and_: "&"},
    {operator.add: "+", operator.sub: "-"},
    {operator.mul: "*", operator.truediv: "/", operator.matmul: "@"}
    | {operator.floordiv: "//", operator.mod: "%"},
    {operator.neg: "-", operator.invert: "~"},
]
OPERATORS = {
    kernel: (symbol, binding)
    for binding, symbols in enumerate(_LOOSEST_FIRST)
    for kernel, symbol in symbols.items()
}
_TIGHTEST = len(_LOOSEST_FIRST) + 2


def finish(run: Run, op: Operation, result: Any) -> Any:
    """The result of a kernel that may block, once it has one."""
    while isinstance(wait := result, Wait):
        try:
            run.wait([Blocked(op, wait)])
            result = wait.retry()
        except BaseException as error:
            run.give_up([Blocked(op, wait)])
            if isinstance(error, Exception):
                raise run_errors.blame(error, op, ()) from run_errors.origin(error)
            raise
    return result


class Printer:
    """Writes lines, and notes where each op's code is so that an error can be traced to it."""

    def __init__(self, names: Names) -> None:
        self.names = names
        self.lines: list[str] = []
        self.line = ""  # the one being written
        self.spans: dict[tuple[int, int, int], Call] = {}  # (line, first column, last column)

    def define(self, parameters: Sequence[Var], body: list[Statement]) -> Callable[..., Any]:
        """Write `source`, and give the function `graph(run, *parameters)` that it defines."""
        self.write(0, "def graph(", *self.listed(["run", *parameters]), "):")
        self.block(body, 1)
        preamble = [*self.names.preamble, "", ""] if self.names.preamble else []
        self.first_line = len(preamble) + 1
        self.source = "\n".join([*preamble, *self.lines, ""])
        scope = self.names.values
        # The module name marks its frames as ours, which keeps them out of tracebacks.
        scope.update(
            __name__=f"{__name__}.graph", np=np, finish=finish, check_shape=run_errors.check_claim
        )
        exec(compile(self.source, "<compiled graph>", "exec"), scope)
        function: Callable[..., Any] = scope["graph"]
        return function

    def write(self, depth: int, *parts: str | Expression) -> None:
        self.line = "    " * depth
        for part in parts:
            self.expression(part)
        self.lines.append(self.line)

    def listed(self, items: Sequence[Expression | str]) -> list[Expression | str]:
        return [part for item in items for part in (", ", item)][1:]

    def block(self, statements: list[Statement], depth: int) -> None:
        for statement in statements:
            self.statement(statement, depth)

    def statement(self, statement: Statement, depth: int) -> None:
        targets = self.listed(statement.targets)
        match statement:
            case Call(is_used=False):
                self.write(depth, statement)
            case Call(op=op):
                list_of_one = len(op.outputs) == 1 and not op.definition.single_output
                brackets = ["[", "]"] if list_of_one else []
                self.write(depth, *brackets[:1], *targets, *brackets[1:], " = ", statement)
            case Move():
                self.write(depth, *targets, " = ", *self.listed(statement.operands))
            case If():
                self.branch(statement, depth)
            case While():
                self.loop(statement, depth)
            case Once():
                self.once(statement, depth)
            case Try(attempt=attempt):
                name = self.names.of_value(attempt, "unrolled")
                given = self.listed(["run", *statement.operands])
                self.write(depth, f"if _found := {name}(", *given, "):")
                self.write(depth + 1, "[", *targets, "] = _found")
                self.write(depth, "else:")
                self.block(statement.blocks[0], depth + 1)
            case Forget():
                self.write(depth, " = ".join([*map(self.names.of, statement.targets), "None"]))
            case Own():
                self.write(depth, *targets, " = ", *targets, ".copy()")
            case Break():
                self.write(depth, "break")
            case Poll():
                self.write(depth, "if run.alarms: run.check()")
            case Check(claim=claim, operands=[value]):
                name = self.names.of_value(claim, "claim")
                check: list[str | Expression] = ["check_shape(", value, f", {name})"]
                if claim.shape.is_fully_defined():
                    check = ["if ", value, f".shape != {tuple(claim.shape)}: ", *check]
                self.write(depth, *check)
            case Spend(op=op):
                self.write(depth, f"run.spend({self.names.of_attr(op, 'op')})")
            case Drop():
                self.write(depth, "del ", *targets)
            case Return():
                self.write(depth, "return [", *self.listed(statement.operands), "]")

    def branch(self, statement: Statement, depth: int) -> None:
        if_false, if_true = statement.blocks
        self.write(depth, "if " if if_true else "if not ", statement.operands[0], ":")
        self.block(if_true or if_false, depth + 1)
        if if_true and if_false:
            self.write(depth, "else:")
            self.block(if_false, depth + 1)

    def once(self, once: Once, depth: int) -> None:
        pairs = zip(once.targets, once.operands, strict=True)
        tests: list[Any] = [part for memo, now in pairs for part in (" or ", memo, " is not ", now)]
        self.write(depth, "if ", *tests[1:], ":")
        self.write(depth + 1, *self.listed(once.targets), " = ", *self.listed(once.operands))
        self.block(once.blocks[0], depth + 1)

    def loop(self, loop: While, depth: int) -> None:
        *before, last = loop.blocks[0]
        if_false, if_true = last.blocks  # a loop ends with the `if` that decides whether to go on
        if not before and len(if_false) == 1 and isinstance(if_false[0], Break):
            self.write(depth, "while ", last.operands[0], ":")
            return self.block(if_true, depth + 1)
        self.write(depth, "while True:")
        self.block(before, depth + 1)
        if not isinstance(if_false[-1], Break):
            return self.branch(last, depth + 1)
        self.write(depth + 1, "if not ", last.operands[0], ":")
        self.block(if_false, depth + 2)
        return self.block(if_true, depth + 1)

    def expression(self, item: Expression | str, binding: int = 0) -> None:
        """Add to the line. `binding` is how tightly the operator next to it binds."""
        if not isinstance(item, Call):
            self.line += item if isinstance(item, str) else self.names.of(item)
            return
        symbol, own = OPERATORS.get(item.kernel, ("", _TIGHTEST))
        bracket = own < binding
        self.line += "(" * bracket
        if item.op.definition.blocks:
            self.line += f"finish(run, {self.names.of_attr(item.op.as_built, 'op')}, "
        start = len(self.line)
        if isinstance(item.kernel, Inline):
            self.inline(item, item.kernel.template)
        elif not symbol:
            self.call(item)
        elif len(item.operands) == 1:
            self.line += symbol
            self.operand(item, 0, own + 1)
        else:
            self.operand(item, 0, max(own, 2))  # comparisons must not chain
            self.line += f" {symbol} "
            self.operand(item, 1, own + 1)
        self.spans[len(self.lines), start, len(self.line)] = item
        self.line += ")" * (bracket + item.op.definition.blocks)

    def operand(self, call: Call, index: int, binding: int) -> None:
        self.expression(call.operands[index], binding)

    def inline(self, call: Call, template: str) -> None:
        for text, index, _, _ in string.Formatter().parse(template):
            self.line += text
            if index:
                self.operand(call, int(index), _TIGHTEST if f"{{{index}}}." in template else 0)

    def call(self, call: Call) -> None:
        defaults = getattr(call.kernel, "__kwdefaults__", None) or {}
        keywords = [
            f"{attr}={self.names.of_attr(value, attr)}"
            for attr, value in call.keywords.items()
            if attr not in defaults or defaults[attr] is not value
        ]
        self.line += f"{self.kernel_name(call)}("
        for part in self.listed([*call.operands, *keywords, *["run=run"] * call.takes_run]):
            self.expression(part)
        self.line += ")"

    def kernel_name(self, call: Call) -> str:
        name = getattr(call.kernel, "__name__", "")
        if call.kernel in (max, min):
            return name
        if isinstance(call.kernel, np.ufunc | type) and getattr(np, name, None) is call.kernel:
            return f"np.{name}"
        return self.names.of_kernel(call.kernel, call.op.type)
