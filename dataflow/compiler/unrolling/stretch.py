"""A stretch in a run: its unrolled code is used if there is any, and made when it is time."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from dataflow.base.values import Value
from dataflow.compiler.names import Names
from dataflow.compiler.printing import Printer
from dataflow.compiler.statements import Return, Statement, Var, While, calls_in
from dataflow.compiler.unrolling.batching import batched
from dataflow.compiler.unrolling.buffers import Unrolled
from dataflow.compiler.unrolling.kept import Kept
from dataflow.compiler.unrolling.recording import RecordingPrinter, is_random
from dataflow.compiler.unrolling.stand_ins import Recorder, place_of
from dataflow.compiler.unrolling.steps import CannotUnroll, Place, Step, Whole, needed
from dataflow.engine.resources import Run
from dataflow.ops.effects.random import Generator, generator_for

MOST_REFUSALS = 3  # after which a stretch is not tried on further shapes


class Bookmark:
    """Where some random ops have got to, so that they can be wound back."""

    def __init__(self, generators: list[Generator]) -> None:
        self.states = {each: each.numbers.bit_generator.state for each in generators}

    def wind_back(self) -> None:
        for generator, state in self.states.items():
            with generator.numbers.bit_generator.lock:
                if len(generator.threads) == 1:  # or another thread's numbers would come again
                    generator.numbers.bit_generator.state = state


class Stretch:
    """Takes a stretch's inputs and gives its outputs or, for the statements to run, None."""

    def __init__(self, statements: list[Statement], inputs: list[Var], outputs: list[Var]) -> None:
        self.inputs, self.body = inputs, [*statements, Return((), outputs)]
        # An integer or a bool may steer a loop or a cond, so code is unrolled for one value of it.
        tensors = [var.tensor for var in inputs]
        self.may_steer = [x.shape.rank == 0 and not x.dtype.is_floating for x in tensors]
        ops = [call.op.as_built for each in statements for call in calls_in(each)]
        self.random_ops = list(filter(is_random, ops))
        self.has_loop = any(isinstance(each, While) for each in statements)
        self.refusals = 0

    def __call__(self, run: Run, *values: Any) -> list[Value] | None:
        kept, key = run.state.extension(Kept), (self, *map(_key, values, self.may_steer))
        # With a time limit there is always an alarm, and unrolling must not cause a timeout.
        may_unroll = key not in kept.code and self.refusals < MOST_REFUSALS and not run.alarms
        is_due = may_unroll and kept.count_run(key, self.has_loop)
        if not (is_due or kept.code.get(key)):
            return None
        generators = [generator_for(op, run) for op in self.random_ops]
        if any(len(generator.threads) > 1 for generator in generators):
            return None
        bookmark = Bookmark(generators)
        if is_due:
            kept.add(key, self.unroll(run, values, bookmark))
        code = kept.code.get(key)
        try:
            return code(run, values) if code else None
        except Exception as error:  # the statements will raise it again, and name the op
            bookmark.wind_back()
            if isinstance(error, CannotUnroll):  # a shape has turned out to depend on the numbers
                kept.code[key] = None
            return None

    def unroll(self, run: Run, values: Sequence[Any], bookmark: Bookmark) -> Unrolled | None:
        """New code for these inputs, if there can be any, and it passes a trial.

        The trial is there because on some processors NumPy rounds otherwise if an array has gaps.
        """
        recorder = Recorder()
        try:
            code = self.record(recorder, run, values)
            bookmark.wind_back()
            expected = Printer(Names()).define(self.inputs, self.body)(run, *values)
            bookmark.wind_back()
            if list(map(_bits, code(run, values) or ())) == list(map(_bits, expected)):
                return code
        except Exception:  # if it is an error of the graph's, the statements will raise it
            pass
        finally:
            bookmark.wind_back()
            vars(recorder).clear()  # after an error in a reduction, NumPy keeps a stand-in for good
        self.refusals += 1
        return None

    def record(self, recorder: Recorder, run: Run, values: Sequence[Any]) -> Unrolled:
        # The first steps copy the inputs out of this list, which each later run fills anew.
        inbox = list(values)
        inputs = [
            value if may_steer else recorder.call_whole(functools.partial(inbox.__getitem__, index))
            for index, (value, may_steer) in enumerate(zip(values, self.may_steer, strict=True))
        ]
        outputs = RecordingPrinter(recorder).define(self.inputs, self.body)(run, *inputs)
        results = list(map(place_of, outputs))
        steps = needed(recorder.steps, results)
        if not is_worthwhile(steps, results):
            raise CannotUnroll
        return Unrolled(batched(steps), inbox, results, recorder.fixed_bytes)


def _key(value: Any, may_steer: bool) -> Any:
    if not may_steer:
        return value.shape, value.strides
    return value.item() if isinstance(value, np.ndarray) else value


def _bits(value: Any) -> Any:
    if not isinstance(value, np.ndarray | np.generic):
        return value  # a handle
    return value.tolist() if value.dtype.hasobject else value.tobytes()


def is_worthwhile(steps: list[Step], results: Sequence[Any]) -> bool:
    """A rough sum, in microseconds, of what is saved on calls and what is lost in copying."""
    saved, copied = 0.0, [each for each in results if type(each) is Place]
    for step in steps:
        if type(step.function) is Whole:
            copied += step.outputs
        else:
            saved += 0.4 if step.outputs[0].shape else -0.4
    return saved > 5 + sum(1.5 + place.bytes / 30_000 for place in copied)
