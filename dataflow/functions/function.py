"""`@flow.function`: rewrite a function, call it, and put its effects in order."""

from __future__ import annotations

import ast
import functools
import re
import textwrap
import types
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from dataflow import ops
from dataflow.base import nest
from dataflow.base.errors import mistake
from dataflow.base.scopes import setting
from dataflow.engine.operation import Operation
from dataflow.engine.support import composites
from dataflow.engine.support.constants import convert_to_tensor
from dataflow.engine.support.default import graph_of
from dataflow.engine.support.undo import all_or_nothing
from dataflow.engine.tensor import Tensor
from dataflow.functions import build, effects, sources
from dataflow.functions.frames import active
from dataflow.functions.graphs import DATA


class Sources(NamedTuple):
    """A function as it was written and as it was rewritten. A notebook shows them side by side."""

    original: str
    rewritten: str

    def __repr__(self) -> str:
        return f"# As written\n{self.original}\n\n# As rewritten\n{self.rewritten}"

    def _repr_html_(self) -> str:
        from pygments import highlight
        from pygments.formatters import HtmlFormatter
        from pygments.lexers import PythonLexer

        left, right = (highlight(code, PythonLexer(), HtmlFormatter()) for code in self)
        return (
            '<div style="display: flex; flex-wrap: wrap; gap: 1em 3em">'
            f"<div><b>As written</b>{left}</div>"
            f'<div style="flex: 1 1 32em; min-width: 0"><b>As rewritten</b>{right}</div></div>'
        )


class Function:
    """A Python function whose `if`, `while` and `for` on tensors are built into the graph."""

    def __init__(self, python_function: Any, shape_invariants: dict[str, Any]) -> None:
        if not sources.is_rewritten(python_function):
            if not sources.can_rewrite(python_function):
                cause = f"flow.function needs the source code of {python_function!r}, and has none."
                fix = (
                    "write it with `def` or `lambda`, with no `yield` or `async`, in a file or a "
                    "notebook cell. Python keeps no source for exec() or for its bare prompt."
                )
                raise mistake(TypeError, cause, fix)
            sources.translation_of(python_function)  # the text is read now, while it is fresh
        functools.update_wrapper(self, python_function)
        self.python_function, self.shape_invariants = python_function, shape_invariants

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    @property
    def source(self) -> Sources:
        """The function as written, and the code that runs in its place."""
        translation = sources.translation_of(self.python_function)
        written = translation.tree()
        lines = translation.lines[written.lineno - 1 : written.end_lineno]
        rewritten = ast.unparse(translation.rewrite(noting=False)[0])
        return Sources(textwrap.dedent("".join(lines)).rstrip(), rewritten)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        graph = graph_of(nest.flatten([args, kwargs]))
        name = re.sub(r"[^A-Za-z0-9_]", "", self.python_function.__name__).lstrip("_")
        start, invariants = len(graph.ops), {**active.shape_invariants, **self.shape_invariants}
        with (
            setting(active, shape_invariants=invariants, frame=active.frame, blocks=active.blocks),
            setting(active, aliases=active.aliases if active.frame.call else {}),
            all_or_nothing(graph),
            graph.as_default(),
            graph.name_scope(name or "f"),
        ):
            args = tuple(map(_array_as_tensor, args))
            kwargs = {key: _array_as_tensor(value) for key, value in kwargs.items()}
            result = build.rewritten(self.python_function)(*args, **kwargs)
            if active.frame.call:  # the outermost call will order the effects of all
                return result
            result = nest.map_structure(_data_as_tensor, result)
            ordered = effects.effects_among(graph.ops[start:], graph)
            last = effects.chain(ordered, graph.building.context, None)
            return _after(last, result) if last else result

    def __repr__(self) -> str:
        return f"<flow.function {self.python_function.__qualname__}>"


def _array_as_tensor(value: Any) -> Any:
    return convert_to_tensor(value) if isinstance(value, np.ndarray) else value


def _data_as_tensor(value: Any) -> Any:
    return convert_to_tensor(value) if isinstance(value, DATA) else value


def _after(last: Operation, result: Any) -> Any:
    """`result`, made to wait for `last`. With no tensors in it, an op to run in its place."""

    def waiting(part: Any) -> Any:
        if isinstance(part, Operation):
            return ops.group(part, last)
        if isinstance(part, Tensor) and part.op is not last:
            return ops.identity(part, name="result")
        return part

    if result is None:
        return ops.group(last, name="done")
    with last.graph.control_dependencies([last]):
        return composites.put_together(result, map(waiting, composites.take_apart(result)))


def function(
    func: Callable[..., Any] | None = None, *, shape_invariants: dict[str, Any] | None = None
) -> Any:
    """Make a Python function build its `if`, `while` and `for` on tensors as conds and loops.

    Each call adds ops to the graph, and gives tensors. Tests of Python values run in Python.
    `shape_invariants` gives, by name, the shape of each loop variable whose size may vary.

    >>> import dataflow as flow
    >>> @flow.function
    ... def gcd(a, b):
    ...     while b != 0:
    ...         a, b = b, a % b
    ...     return a
    >>> flow.Session().run(gcd(flow.constant(48), flow.constant(18)))
    np.int32(6)
    """
    if func is None:
        return functools.partial(function, shape_invariants=shape_invariants)
    if isinstance(func, types.MethodType):
        unbound = function(func.__func__, shape_invariants=shape_invariants)
        return types.MethodType(unbound, func.__self__)
    return Function(getattr(func, "python_function", func), shape_invariants or {})
