"""Finding the conds and loops in imported ops, so that they can be drawn and differentiated.

A file holds only the primitives, but they say enough. An Enter leads into a loop and an Exit out
of it. A Switch's ports lead into two branches, and a Merge out of them. Any other op lies in the
innermost place that one of its inputs comes from.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence

from dataflow.autodiff.backward_contexts import all_done
from dataflow.engine import primitives
from dataflow.engine.cond import Branch, Cond
from dataflow.engine.context import Context
from dataflow.engine.loop import Loop, LoopVariable
from dataflow.engine.op_table import OPS
from dataflow.engine.operation import Operation
from dataflow.engine.support.nesting import around
from dataflow.engine.tensor import Tensor
from dataflow.saving.graphs.foreign_ops import control_trigger

MAX_DEPTH = 200  # of conds and loops within each other; a deeper graph runs, but has no boxes
_COND_PARTS = ("switch_f", "switch_t", "pred_id")  # what marks a name scope as a cond's


class Unstructured(Exception):
    """The primitives are not wired as `while_loop` would wire them."""


class Found(Context):
    """A context that a file's ops were found in. Pruning may have removed its pivot."""

    imported = True

    def opening(self) -> Tensor:
        """A Switch's port that is live when this context is."""
        raise NotImplementedError

    def admit(
        self, inputs: Sequence[Tensor], controls: Sequence[Operation]
    ) -> tuple[Sequence[Tensor], tuple[Operation, ...]]:
        if not hasattr(self, "pivot"):
            with self.inside():
                self.pivot = self.wire(OPS["Identity"], self.opening())
        return super().admit(inputs, controls)


class FoundBranch(Found, Branch):
    """One side of a `FoundCond`."""

    def opening(self) -> Tensor:
        return self.bring(self.cond.pred)


class FoundCond(Cond):
    def __init__(self, pred: Tensor, name: str, outer: Context | None) -> None:
        self.pred, self.switches = pred, {}
        self.branches = FoundBranch(self, name, False), FoundBranch(self, name, True)
        for branch in self.branches:
            branch.outer = outer
            branch.fetchable = outer is None or outer.fetchable  # as TensorFlow allows


class FoundLoop(Found, Loop):
    def opening(self) -> Tensor:
        return self.variables[0].switch.outputs[True]

    def holds_back(self, edge: Tensor | Operation) -> bool:
        return False  # a file's order does not tell the condition from the body


class FoundVariable(LoopVariable):
    """Pruning removes the Switch or the Exit that nothing uses, but a gradient needs both."""

    def __init__(self, loop: FoundLoop, merge: Operation) -> None:
        self.loop, self.merge = loop, merge.outputs[0]
        self.enter, back = merge.inputs
        self.start, self.result = self.enter.op.inputs[0], back.op.inputs[0]

    @functools.cached_property
    def switch(self) -> Operation:  # type: ignore[override]
        with self.loop.inside():
            return self.loop.wire(primitives.switch, self.merge, self.loop.predicate)

    @functools.cached_property
    def value(self) -> Tensor:  # type: ignore[override]
        return self.switch.outputs[True]

    @functools.cached_property
    def exit(self) -> Tensor:  # type: ignore[override]
        with self.loop.outside():
            return self.loop.wire(primitives.exit_, self.switch.outputs[False]).outputs[0]


def _shared(contexts: list[Context | None]) -> Context | None:
    """The innermost context that is around, or is, all of these."""
    lineages = list(map(around, contexts))
    return next((each for each in lineages[0] if all(each in other for other in lineages)), None)


def _innermost(contexts: list[Context | None]) -> Context | None:
    """Where an op lies that needs tokens from all of these."""
    if len(contexts) == 1:
        return contexts[0]
    lineage = [*max(map(around, contexts), key=len), None]
    return lineage[0] if all(each in lineage for each in contexts) else _shared(contexts)


def _loop_around(context: Context | None) -> Context | None:
    return next((each for each in around(context) if each.is_loop), None)


def _scope(op: Operation) -> str:
    return op.name.rpartition("/")[0]


class _Finder:
    def __init__(self) -> None:
        self.conds: dict[tuple[Context | None, Tensor | str], FoundCond] = {}
        self.loops: dict[tuple[Context | None, str], FoundLoop] = {}
        self.variables: dict[Tensor, FoundVariable] = {}  # by their Merges' outputs
        self.exited: set[Loop] = set()

    def place(self, op: Operation) -> None:
        """Set the context of an op and of its outputs. Its inputs have theirs."""
        inputs = [each for each in op.inputs if each.op.type != "NextIteration"]
        edges: list[Tensor | Operation] = [*inputs, *op.control_inputs * (op.type != "Merge")]
        contexts = list(dict.fromkeys(edge.context for edge in edges)) or [op.context]
        if len(contexts) > 1 and len(set(map(_loop_around, contexts))) > 1:
            raise Unstructured
        context = _shared(contexts) if op.type == "Merge" else _innermost(contexts)
        if op.definition is control_trigger:
            context = _loop_around(context) or op.context
        if op.type == "Enter":
            context = self.enter(op, context)
        elif op.type == "Exit":
            context = self.exit(op, context)
        elif len(inputs) < len(op.inputs):
            self.cycle(op, context)
        elif op.type == "LoopCond" and isinstance(context, FoundLoop):
            context.predicate = op.outputs[0]
        if op.type in ("Switch", "Enter") and len(around(context)) >= MAX_DEPTH:
            raise Unstructured
        _put(op, context)
        if op.type == "Switch":
            self.switch(op)
        elif op.type == "Identity" and op.inputs[0].op.type == "Switch":
            _maybe_pivot(op)

    def enter(self, op: Operation, outer: Context | None) -> FoundLoop:
        name = op.attrs["frame_name"]
        key = _loop_around(outer), name
        if key not in self.loops:
            self.loops[key] = FoundLoop(op.graph, name, op.attrs["parallel_iterations"])
            self.loops[key].outer = outer
        loop = self.loops[key]
        if loop.outer is not outer:
            raise Unstructured
        if op.attrs["is_constant"]:
            source, entered = op.inputs[0], op.outputs[0]
            loop.captured[entered if source in loop.captured else source] = entered
        return loop

    def cycle(self, merge: Operation, loop: Context | None) -> None:
        kinds = [each.op.type for each in merge.inputs]
        if kinds != ["Enter", "NextIteration"] or not isinstance(loop, FoundLoop):
            raise Unstructured
        self.variables[merge.outputs[0]] = variable = FoundVariable(loop, merge)
        loop.variables.append(variable)

    def exit(self, op: Operation, loop: Context | None) -> Context | None:
        if not isinstance(loop, FoundLoop):
            raise Unstructured
        self.exited.add(loop)
        switch = op.inputs[0].op
        variable = self.variables.get(switch.inputs[0]) if switch.type == "Switch" else None
        if variable and op.inputs[0].context is loop and not op.inputs[0].value_index:
            variable.exit = op.outputs[0]
        return loop.outer

    def switch(self, op: Operation) -> None:
        data, pred = op.inputs
        if pred.op.type == "LoopCond":
            if data.op.type != "Merge":
                raise Unstructured
            if data in self.variables:  # TensorFlow's gradients leave some with no back edge
                self.variables[data].switch = op
            return
        # Two conds may share a predicate. TensorFlow copies it, and we keep to a name scope.
        scope = _scope(pred.op if pred.op.name.endswith("/pred_id") else op)
        named = any(op.graph.has_operation(f"{scope}/{part}") for part in _COND_PARTS)
        key = op.context, scope if named else pred
        if key not in self.conds:
            self.conds[key] = FoundCond(pred, scope if named else op.name, op.context)
        cond = self.conds[key]
        if _uncopied(cond.pred) is not _uncopied(pred):
            raise Unstructured
        for port, branch in zip(op.outputs, cond.branches, strict=True):
            port.context = branch

    def check(self) -> None:
        for loop in self.loops.values():
            if not loop.variables and loop not in self.exited:
                continue  # an error in its body left it half built, and nothing depends on it
            ends = [variable.merge.op.inputs[1] for variable in loop.variables]
            if not hasattr(loop, "predicate") or {end.context for end in ends} != {loop}:
                raise Unstructured


def _uncopied(tensor: Tensor) -> Tensor:
    while tensor.op.type == "Identity":
        tensor = tensor.op.inputs[0]
    return tensor


def _maybe_pivot(identity: Operation) -> None:
    context, port = identity.context, identity.inputs[0]
    if isinstance(context, Found) and not hasattr(context, "pivot") and not identity.control_inputs:
        data, pred = port.op.inputs
        if port.value_index if context.is_loop else data is pred:
            context.pivot = identity


def _put(op: Operation, context: Context | None) -> None:
    op.context = context
    for tensor in op.outputs:
        tensor.context = context


def _wait_for_either_branch(trigger: Operation, context: Context) -> None:
    """TensorFlow's loop gradients use a ControlTrigger, which fires even on dead tokens, to wait
    for a push in a branch. A Merge of the branch and its opposite does that with the usual rules.
    """
    trigger.control_inputs = all_done(context, trigger.control_inputs)


def recover_structure(ops: list[Operation]) -> None:
    """Give newly imported ops their contexts. If they are wired in some other way, none changes."""
    if not any(op.type in ("Switch", "Enter") for op in ops):
        return
    finder, before = _Finder(), [op.context for op in ops]
    try:
        for op in ops:
            finder.place(op)
        finder.check()
    except Unstructured:
        for op, context in zip(ops, before, strict=True):
            _put(op, context)
        return
    for op in ops:
        if op.definition is control_trigger and op.context:
            _wait_for_either_branch(op, op.context)
