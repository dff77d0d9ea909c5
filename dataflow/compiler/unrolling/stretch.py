"""A stretch in a run: its unrolled code is used if there is any, and made when it is time."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dataflow.base.values import Value
from dataflow.compiler.names import Names
from dataflow.compiler.printing import Printer
from dataflow.compiler.statements import Call, Return, Statement, Var, walk
from dataflow.compiler.unrolling.batching import batched
from dataflow.compiler.unrolling.buffers import Unrolled
from dataflow.compiler.unrolling.kept import Kept
from dataflow.compiler.unrolling.recording import RecordingPrinter, is_random
from dataflow.compiler.unrolling.stand_ins import Recorder, place_of
from dataflow.compiler.unrolling.steps import CannotUnroll, Place, Step, Whole, needed
from dataflow.engine.resources import Run
from dataflow.ops.effects.random import numbers_for

MOST_REFUSALS = 3  # after which a stretch is not tried on further shapes


class Stretch:
    """Takes a stretch's inputs and gives its outputs or, for the statements to run, None."""

    def __init__(self, statements: list[Statement], inputs: list[Var], outputs: list[Var]) -> None:
        self.inputs, self.body = inputs, [*statements, Return((), outputs)]
        # An integer or a bool may steer a loop or a cond, so code is unrolled for one value of it.
        tensors = [var.tensor for var in inputs]
        self.is_fixed = [x.shape.rank == 0 and not x.dtype.is_floating for x in tensors]
        calls = [part for each in statements for part in walk(each) if isinstance(part, Call)]
        self.random_ops = [call.op.as_built for call in calls if is_random(call.op)]
        self.refusals = 0

    def __call__(self, run: Run, *values: Any) -> list[Value] | None:
        kept, key = run.state.extension(Kept), (self, *map(_key, values, self.is_fixed))
        # With a time limit there is always an alarm, and unrolling must not cause a timeout.
        may_unroll = key not in kept.code and self.refusals < MOST_REFUSALS and not run.alarms
        if may_unroll and kept.count_run(key):
            kept.add(key, self.unrolled(run, values))
        if (code := kept.code.get(key)) is None:
            return None
        wind_back = self.bookmark(run)
        try:
            return code(run, values)
        except Exception as error:  # the statements will raise it again, and name the op
            wind_back()
            if isinstance(error, CannotUnroll):  # a shape has turned out to depend on the numbers
                kept.code[key] = None
            return None

    def bookmark(self, run: Run) -> Callable[[], None]:
        """A function that winds the random ops back to where they are now."""
        generators = [numbers_for(op, run).bit_generator for op in self.random_ops]
        states = [generator.state for generator in generators]

        def wind_back() -> None:
            for generator, state in zip(generators, states, strict=True):
                generator.state = state

        return wind_back

    def unrolled(self, run: Run, values: Sequence[Any]) -> Unrolled | None:
        """New code for these inputs, if there can be any, and it passes a trial.

        The trial is there because on some processors NumPy rounds otherwise if an array has gaps.
        """
        wind_back = self.bookmark(run)
        try:
            code = self.record(run, values)
            wind_back()
            expected = Printer(Names()).define(self.inputs, self.body)(run, *values)
            wind_back()
            if list(map(_bits, code(run, values) or ())) == list(map(_bits, expected)):
                return code
        except Exception:  # if it is an error of the graph's, the statements will raise it
            pass
        finally:
            wind_back()
        self.refusals += 1
        return None

    def record(self, run: Run, values: Sequence[Any]) -> Unrolled:
        recorder, given = Recorder(), list(values)
        inputs = [
            value if is_fixed else recorder.call_whole(functools.partial(given.__getitem__, index))
            for index, (value, is_fixed) in enumerate(zip(values, self.is_fixed, strict=True))
        ]
        outputs = RecordingPrinter(recorder).define(self.inputs, self.body)(run, *inputs)
        results = list(map(place_of, outputs))
        steps = needed(recorder.steps, results)
        if not is_worthwhile(steps, results):
            raise CannotUnroll
        return Unrolled(batched(steps), given, results, recorder.fixed_bytes)


def _key(value: Any, is_fixed: bool) -> Any:
    if not is_fixed:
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
    return saved > 5 + sum(1 + place.bytes / 30_000 for place in copied)
