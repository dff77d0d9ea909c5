"""The rules that rewritten code calls. Each does what Python would, unless it meets a tensor."""

import contextlib
import functools
import itertools
import sys
import types
from collections.abc import Callable, Iterator, KeysView, Sequence, ValuesView
from typing import Any

from dataflow import ops
from dataflow.base import dtypes, words
from dataflow.base.errors import mistake
from dataflow.engine.operation import Operation
from dataflow.engine.support.control_checks import as_predicate
from dataflow.engine.support.default import get_default_graph
from dataflow.engine.support.nesting import in_loop
from dataflow.engine.tensor import Operand
from dataflow.functions import builtins, keys, sources
from dataflow.functions.aliases import checked as checked
from dataflow.functions.builtins import Rows, has_tensor, truth
from dataflow.functions.calls import UNSET as UNSET
from dataflow.functions.frames import active, deciding
from dataflow.functions.frames import assigned as assigned
from dataflow.functions.frames import calling as calling
from dataflow.functions.graphs import Block, GraphLoop, branch
from dataflow.functions.keys import distinct as distinct
from dataflow.functions.keys import indexed as indexed
from dataflow.functions.names import Names, tentatively
from dataflow.state.variables import Variable

MAX_UNROLLED_OPS = 100_000


# Branches


def _nothing() -> None:
    pass


def if_(test: Any, if_true: Block, if_false: Block = _nothing, *, keep: list[str]) -> Any:
    """An `if` statement. `keep` has the names that it sets and that are read afterwards."""
    if isinstance(test, Operand):
        return branch(truth(test), if_true, if_false, keep)
    side = bool(test)
    with deciding(lambda: f"Python found it {side} while building, and the graph has no cond"):
        return if_true() if side else if_false()


def choose(test: Any, if_true: Block, if_false: Block) -> Any:
    """`a if test else b`."""
    return if_(test, if_true, if_false, keep=[])


def guard(rest: Block, keep: list[str], flags: Sequence[str], *arguments: Any) -> None:
    """Run the rest of a block, unless a jump has cleared one of these flags."""
    names = Names(rest)
    before = {flag: names.get()[flag] for flag in flags}
    going = _all(list(before.values()))
    if going is True:
        rest(*arguments)
    elif going is not False:

        def with_flags_set() -> None:
            names.set(dict.fromkeys(flags, True))
            rest(*arguments)
            names.set({flag: before[flag] for flag in flags if names.get()[flag] is True})

        branch(going, rest, _nothing, keep, with_flags_set)


def _all(flags: list[Any]) -> Any:
    if any(flag is False for flag in flags):
        return False
    tensors = [flag for flag in flags if flag is not True]
    return functools.reduce(ops.logical_and, tensors) if tensors else True


# Loops


def while_(
    test: Block, body: Block, keep: list[str], flags: Sequence[str] = (), harmless: bool = False
) -> None:
    """A `while` loop. It runs in Python for as long as its test and its flags are not tensors."""
    names, graph = Names(test, body), get_default_graph()

    def going() -> Any:
        return and_(_all([names.get()[flag] for flag in flags]), test, harmless, as_bool=True)

    def may_stop(built: list[Operation]) -> bool:
        """Whether a jump depends on a tensor. An iteration that made a variable has to stay."""
        stops = has_tensor([names.get()[flag] for flag in flags])
        return stops and all(op.type != "VarHandleOp" for op in built)

    with _unrolling() as count:
        for trip in itertools.count():
            with tentatively(names) as take_back:
                start, goes = len(graph.ops), going()
                if isinstance(goes, Operand):
                    take_back()  # the test belongs inside the loop
                if not goes:
                    return
                body()
                if not trip and may_stop(graph.ops[start:]):
                    take_back()  # so does the first iteration of `while True`
                count()
                continue
            break
        count(in_graph=True)
    GraphLoop(names, keep, flags).build(lambda: truth(going()), body)


def for_(
    items: Any, body: Block, keep: list[str], flags: Sequence[str] = (), target: str = ""
) -> None:
    """A `for` loop: one loop in the graph over a tensor, and unrolled over anything else."""
    names = Names(body)
    if not isinstance(items, Operand | Rows):
        with _unrolling() as count:
            for item in items:
                guard(body, keep, flags, item)
                count()
                if any(names.get()[flag] is False for flag in flags):
                    break
        return
    rows = Rows.of(items)
    index = types.CellType(rows.start)

    def going() -> Any:
        more = (ops.less if rows.step > 0 else ops.greater)(index.cell_contents, rows.stop)
        return _all([more, *(names.get()[flag] for flag in flags)])

    def step() -> None:
        body(rows.at(index.cell_contents) if rows.at else index.cell_contents)
        index.cell_contents += rows.step

    counter = "(index)" if rows.at else f"({target})"
    names.cells[counter] = index
    GraphLoop(names, [counter, *keep], flags).build(going, body, step=step)


@contextlib.contextmanager
def _unrolling() -> Iterator[Callable[..., None]]:
    """Gives a function to call after each iteration that Python runs."""
    graph = get_default_graph()
    start, trips, ends_in_graph = len(graph.ops), 0, False

    def count(in_graph: bool = False) -> None:
        nonlocal trips, ends_in_graph
        trips, ends_in_graph = trips + (not in_graph), in_graph
        if len(graph.ops) - start > MAX_UNROLLED_OPS:
            cause = (
                f"This loop runs in Python, and has unrolled into over {MAX_UNROLLED_OPS:,} ops."
            )
            raise mistake(ValueError, cause, "loop over flow.range(n), or test a tensor.")

    def outcome() -> str:
        done = f"Python ran its body {words.count(trips, 'time')} while building"
        if ends_in_graph:
            return f"{done}, before its test became a tensor" if trips else ""
        return f"{done}, and the graph has {'a copy for each time and ' if trips else ''}no loop"

    with deciding(outcome):
        yield count


# Expressions


def _short_circuit(stop: bool, first: Any, second: Block, harmless: bool, as_bool: bool) -> Any:
    if not isinstance(first, Operand):
        return first if bool(first) is stop else second()
    test = truth(first)
    stopped = stop if as_bool or first.dtype is dtypes.bool else first
    go_on: Block = (lambda: truth(second())) if as_bool else second
    if harmless and stopped is stop:  # nothing is gained by skipping it, so no cond is needed
        value = go_on()
        if isinstance(value, bool):
            return stop if value is stop else test
        if isinstance(value, Operand) and value.dtype is dtypes.bool:
            return (ops.logical_or if stop else ops.logical_and)(test, as_predicate(value))
    if stop:
        return branch(test, lambda: stopped, go_on, keep=[])
    return branch(test, go_on, lambda: stopped, keep=[])


def and_(first: Any, second: Block, harmless: bool = False, as_bool: bool = False) -> Any:
    return _short_circuit(False, first, second, harmless, as_bool)


def or_(first: Any, second: Block, harmless: bool = False, as_bool: bool = False) -> Any:
    return _short_circuit(True, first, second, harmless, as_bool)


def not_(value: Any) -> Any:
    return ops.logical_not(truth(value)) if isinstance(value, Operand) else not value


def _holds_tensor(value: Any) -> bool:
    """Whether `==` on this value would come to compare a tensor."""
    if isinstance(value, dict):
        value = value.values()
    if isinstance(value, list | tuple | ValuesView):
        return any(map(_holds_tensor, value))
    return isinstance(value, Operand)


def is_(a: Any, b: Any) -> Any:
    """Python has one True and one False, so between bools `is` compares values."""
    bools = [
        isinstance(x, bool)
        or (isinstance(x, Operand) and x.dtype is dtypes.bool and not x.shape.rank)
        for x in (a, b)
    ]
    return equal(a, b) if all(bools) and a is not b else a is b


def is_not(a: Any, b: Any) -> Any:
    return not_(is_(a, b))


def equal(a: Any, b: Any) -> Any:
    if isinstance(a, dict) and isinstance(b, dict):
        for key in a:
            keys.check(key, b)
    if a is None or b is None or not _holds_tensor([a, b]):
        return a == b
    if isinstance(a, Operand) or isinstance(b, Operand):
        return ops.equal(a, b)
    if isinstance(a, dict) and isinstance(b, dict) and a.keys() == b.keys():
        a, b = list(a.values()), [b[key] for key in a]
    alike = any(isinstance(a, kind) and isinstance(b, kind) for kind in (list, tuple))
    if not alike or len(a) != len(b):
        return False
    return _all([truth(equal(*pair)) for pair in zip(a, b, strict=True)])


def not_equal(a: Any, b: Any) -> Any:
    if a is None or b is None or not (_holds_tensor([a, b]) or type(a) is dict):
        return a != b
    if isinstance(a, Operand) or isinstance(b, Operand):
        return ops.not_equal(a, b)
    return not_(equal(a, b))


def in_(item: Any, items: Any) -> Any:
    if isinstance(items, Operand | Rows):
        return ops.reduce_any(ops.equal(item, builtins.as_vector(items)))
    if isinstance(items, dict | set | frozenset | KeysView):
        if item in items:
            return True
        items = keys.rivals(item, items)
    if not _holds_tensor([item, items]):
        return item in items
    matches = [equal(item, each) for each in items] or [False]
    return functools.reduce(lambda a, b: or_(a, lambda: b, harmless=True), matches)


def not_in(item: Any, items: Any) -> Any:
    return not_(in_(item, items))


# Other statements, and calls


def assert_(test: Any, message: Block) -> None:
    if isinstance(test, Operand) or (active.blocks and not test):
        ops.Assert(truth(test), [message()])
    elif not test:
        raise AssertionError(message())


def check_raise() -> None:
    if len(active.blocks) > active.frame.depth:
        cause = "This `raise` is under a test of a tensor, so Python reaches it while building."
        raise mistake(ValueError, cause, "write `assert test, message`, which is checked in a run.")


def check_match(subject: Any) -> Any:
    if has_tensor(subject):
        raise mistake(TypeError, "`match` cannot look at a tensor.", "use `if` and `elif`.")
    return subject


def callee(function: Any) -> Any:
    """What to call in place of `function`: the user's own functions are rewritten too."""
    if function is Variable and in_loop(get_default_graph().building.context):
        cause = "A variable made in a graph loop is made once, and not afresh in each iteration."
        raise mistake(ValueError, cause, "make it before the loop, or use a plain name.")
    if isinstance(function, types.MethodType):
        return types.MethodType(callee(function.__func__), function.__self__)
    if isinstance(function, functools.partial):
        return functools.partial(callee(function.func), *function.args, **function.keywords)
    if isinstance(function, types.FunctionType):
        ours = sources.is_users(function) and sources.can_rewrite(function)
        return rewritten(function) if ours else function
    if isinstance(function, type | types.BuiltinFunctionType):
        return builtins.for_tensors(keys.with_checks(function))
    is_users = callable(function) and sources.is_users(type(function))
    if is_users and isinstance(function.__call__, types.MethodType):
        return callee(function.__call__)
    return function


def rewritten(function: types.FunctionType) -> types.FunctionType:
    if sources.is_rewritten(function):
        return function
    try:
        return sources.translation_of(function).bind(function, sys.modules[__name__])
    except RecursionError:
        cause = f"`{function.__name__}` nests too deep: each `elif` or early `return` is one level."
        fix = "keep to 100 levels, and let no function call itself without end."
        raise mistake(RecursionError, cause, fix) from None
