"""Python blocks built as the engine's own conds and loops.

A block reads and sets its function's names. So each name that it sets, and that is read later,
gets a Merge after a branch or a cycle in a loop.
"""

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from dataflow import ops
from dataflow.base import dtypes, nest
from dataflow.base.errors import mistake
from dataflow.base.shapes import as_shape
from dataflow.engine.cond import Cond
from dataflow.engine.context import Context
from dataflow.engine.loop import Loop, LoopVariable
from dataflow.engine.support.constants import constant, convert_to_tensor
from dataflow.engine.support.default import get_default_graph, name_scope
from dataflow.engine.support.nesting import check_depth
from dataflow.engine.tensor import Composite, Operand, Tensor
from dataflow.functions import aliases
from dataflow.functions.calls import UNSET
from dataflow.functions.frames import EMPTY, active, noting_here
from dataflow.functions.names import Names

Block = Callable[..., Any]
DATA = Operand | int | float | str | bytes | np.ndarray | np.generic  # what can be a tensor
VALUE = "(value)"  # stands among the names for what a block returns


def _spell(name: str) -> str:
    if name in active.frame.added:
        return "What this function returns"
    return "The value of this expression" if name == VALUE else f"`{name}`"


def _describe(value: Any) -> str:
    if isinstance(value, Operand):
        return f"{value.dtype} of shape {value.shape}"
    return f"a {type(value).__name__} of {len(value)}" if nest.is_nested(value) else repr(value)


def _story(name: str, start: Any, end: Any) -> str:
    start, end = _describe(start), _describe(end)
    return f"{_spell(name)} enters this loop as {start}, and the body makes it {end}."


def _zip(function: Callable[[Any, Any], Any], one: Any, other: Any, clash: Block) -> Any:
    """`function` of the matching tensors in two values. UNSET matches anything."""
    model = other if one is UNSET else one
    if nest.is_nested(model):
        one, other = (
            nest.map_structure(lambda _: UNSET, model) if v is UNSET else v for v in (one, other)
        )
        if nest.outline(one) != nest.outline(other):
            raise clash(one, other)
        new = nest.map_structure(lambda a, b: _zip(function, a, b, clash), one, other)
        aliases.note(new, one)
        aliases.note(new, other)
        return new
    given = [value for value in (one, other) if value is not UNSET]
    if all(isinstance(value, DATA) for value in given):
        return function(one, other)
    # Only a TensorArray's flow travels along edges, so both must be the same array.
    kinds = {(type(value), getattr(value, "handle", None)) for value in given}
    if isinstance(model, Composite) and len(kinds) == 1:
        parts = [v if v is UNSET else v.components() for v in (one, other)]
        return model.rebuilt(_zip(function, parts[0], parts[1], clash))
    if given[0] is not given[-1]:
        raise clash(one, other)
    return model


def _to_tensor(value: Any, like: Any) -> Tensor:
    """`value` as a tensor. A Python number takes the dtype of `like`, and UNSET is any filler."""
    if value is UNSET:
        blank = b"" if like.dtype is dtypes.string else np.zeros((), like.dtype.numpy)
        return constant(blank, like.dtype, [size or 0 for size in like.shape.dims or ()], "unset")
    dtype = like.dtype if isinstance(like, Operand) and type(value) in (int, float) else None
    if dtype and (dtype.is_floating or (dtype.is_integer and type(value) is int)):
        return constant(value, dtype)
    return convert_to_tensor(float(value) if (type(value), type(like)) == (int, float) else value)


def _made_in(value: Any, context: Context) -> bool:
    return isinstance(value, Tensor) and value.context is context


def branch(
    pred: Tensor, if_true: Block, if_false: Block, keep: list[str], run_true: Block | None = None
) -> Any:
    """Build both blocks as a cond, and merge the names in `keep` and what the blocks return."""
    check_depth(pred.graph)
    names = Names(if_true, if_false)
    before, after = names.get(), {}
    with name_scope(None, "cond", [pred]) as scope:
        waits = pred.graph.building.control_inputs  # every Switch will wait for them through this
        cond = Cond(ops.identity(pred, name="pred_id") if waits else pred, scope[:-1])
        for side, block in [(True, if_true), (False, if_false)]:
            names.set(before)
            with cond.branches[side].inside(), names.watching(block, keep, cond.branches[side]):
                value = run_true() if side and run_true else block()
            after[side] = {**names.get(), VALUE: value}
        merged, note = {}, noting_here()
        for name in dict.fromkeys([*keep, *after[True]]):
            true, false = after[True][name], after[False][name]
            if true is not before.get(name) or false is not before.get(name):
                wanted = name in keep or name == VALUE
                merged[name] = _merge(cond, name, true, false) if wanted else UNSET
    value = merged.pop(VALUE, None)
    names.set(merged)
    note(merged)
    return value


def _merge(cond: Cond, name: str, if_true: Any, if_false: Any) -> Any:
    def clash(true: Any, false: Any) -> Exception:
        cause = (
            f"{_spell(name)} is {_describe(true)} if the test is true, and {_describe(false)} if "
            "it is false. One edge of the graph must carry both."
        )
        fix = "give it the same dtype and structure on every path. flow.cast changes a dtype."
        return mistake(TypeError, cause, fix)

    def merge(true: Any, false: Any) -> Any:
        is_plain = type(true) is type(false) in (int, float, str)
        if true is false or (is_plain and repr(true) == repr(false)):  # though 0.0 == -0.0
            return true
        values = [false, true]
        for side in (False, True) if true is UNSET else (True, False):
            if values[not side] is UNSET and not _made_in(values[side], cond.branches[side]):
                return values[side]  # nothing reads it on the other path
            with cond.branches[side].inside():
                values[side] = _to_tensor(values[side], values[not side])
        if values[0].dtype is not values[1].dtype:
            raise clash(true, false)
        merged = cond.merge(*values)
        if name != VALUE:
            merged.graph.labels[merged] = name
        return merged

    if if_true is EMPTY or if_false is EMPTY:
        cause = f"`{name}` is read later, but only one branch sets it, and the test is a tensor."
        fix = f"give `{name}` a value before the `if`, or in both branches."
        active.frame.why_empty[name] = mistake(ValueError, cause, fix)
        return EMPTY
    return if_true if if_true is if_false else _zip(merge, if_true, if_false, clash)


class GraphLoop:
    """Builds a block as a loop, with a variable for each tensor in the names that it keeps."""

    def __init__(self, names: Names, keep: list[str], flags: Sequence[str]) -> None:
        self.names, self.keep, self.flags = names, keep, flags
        self.variables: dict[Tensor, LoopVariable] = {}  # by their Merges
        self.before = names.get()

    def build(self, test: Block, body: Block, step: Block | None = None) -> None:
        """`step`, if it is given, is run in place of `body`, and calls it."""
        check_depth(get_default_graph())
        names, before = self.names, self.before
        for name in self.keep:
            if before[name] is EMPTY:
                cause = f"`{name}` has no value before this loop, which may go round no times."
                fix = f"give `{name}` a value before the loop."
                active.frame.why_empty[name] = mistake(ValueError, cause, fix)
        with name_scope(None, "while") as scope:
            loop = self.loop = Loop(get_default_graph(), scope[:-1])
            carried = [n for n in self.keep if before[n] is not EMPTY and before[n] is not UNSET]
            heads = {name: self._each(self._add, name, before[name]) for name in carried}
            if not self.variables:  # something must go round
                self._add("", True, True)
            with loop.inside():
                names.bind(heads)
                note_at_head = noting_here()
                with names.watching(test, self.keep, loop):
                    loop.set_condition(convert_to_tensor(test()))
                opened = {merge: loop.open(variable) for merge, variable in self.variables.items()}
                names.bind({n: self._each(lambda _, m, __: opened[m], n, heads[n]) for n in heads})
                names.set(dict.fromkeys(self.flags, True))  # or the loop would have ended
                with names.watching(body, self.keep, loop), self._explaining_dtypes():
                    (step or body)()
            finals, note = {}, noting_here()
            for name, end in names.get().items():
                if name in heads:
                    finals[name] = self._each(self._close, name, heads[name], end)
                elif name in self.keep and before[name] is UNSET and end is not EMPTY:
                    finals[name] = self._each(self._add_late, name, end)
                elif end is not before[name]:
                    finals[name] = EMPTY if name in self.keep else UNSET
            for variable in self.variables.values():
                if not hasattr(variable, "exit"):
                    loop.close(variable, variable.value)
        names.set(finals)
        note(finals)
        note_at_head({name: UNSET for name in finals if name not in heads})

    @contextlib.contextmanager
    def _explaining_dtypes(self) -> Iterator[None]:
        """After `total = 0`, `total += 0.5` fails in an op, which does not know the reason."""
        try:
            yield
        except TypeError as error:
            for name in self.keep:
                start, text = self.before[name], str(error)
                suspect = type(start) in (int, float) and name in re.findall(r"\w+", text)
                if suspect and "flow.cast(" in text:
                    error.args = (
                        f"{text}\n  Note: `{name}` started as Python's {start}, which fixed its "
                        f"dtype in {self.loop}. Start it as flow.constant({start}, dtype).",
                    )
            raise

    def _each(self, function: Block, name: str, *values: Any) -> Any:
        def clash(start: Any, end: Any) -> Exception:
            rule = "A loop variable is a tensor, or a fixed number of them."
            cause = f"{_story(name, start, end)} {rule}"
            fix = "start it as what it will be. To collect values, use a flow.TensorArray."
            return mistake(TypeError, cause, fix)

        return _zip(lambda a, b: function(name, a, b), values[0], values[-1], clash)

    def _add(self, name: str, value: Any, _: Any, shape: Any = None) -> Tensor:
        start = convert_to_tensor(value)
        if name in active.shape_invariants:
            loose = as_shape(active.shape_invariants[name])
            shape = start.shape.most_specific_compatible_shape(loose)
        variable = self.loop.add_variable(start, shape)
        self.variables[variable.merge] = variable
        if name:
            start.graph.labels[variable.merge] = name.strip("()")
        return variable.merge

    def _add_late(self, name: str, end: Any, _: Any) -> Any:
        """Carry out a value that the last iteration sets. Only now is its dtype known."""
        if not _made_in(end, self.loop):
            return end
        merge = self._add(name, _to_tensor(UNSET, end), None, end.shape)
        self.loop.open(self.variables[merge])
        return self._close(name, merge, end)

    def _close(self, name: str, merge: Tensor, end: Any) -> Tensor:
        with self.loop.inside():
            result = self.loop.bring(_to_tensor(end, merge))
        story = _story(name, merge, result)
        if result.dtype is not merge.dtype:
            fix = f"start it as {result.dtype} (0.0 is a float32 and 0 an int32), or use flow.cast."
            raise mistake(TypeError, story, fix)
        if not result.shape.is_subtype_of(merge.shape):
            loose = merge.shape.most_specific_compatible_shape(result.shape)
            sizes = None if loose.rank is None else loose.as_list()
            fix = f"to let it vary, write @flow.function(shape_invariants={{{name!r}: {sizes}}})."
            raise mistake(ValueError, story, fix)
        return self.loop.close(self.variables[merge], result)
