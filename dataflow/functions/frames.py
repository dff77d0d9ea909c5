"""The calls that are under way, and how they fill in the records of `calls`."""

from __future__ import annotations

import contextlib
import copy
import re
import threading
import types
from collections.abc import Callable, Iterator
from typing import Any

from dataflow.base.source import user_source
from dataflow.engine.support.default import get_default_graph
from dataflow.engine.tensor import Tensor
from dataflow.functions.calls import UNSET, Binding, Call, Calls, Decision, Listing

EMPTY = object()  # stands for the value of a name that Python would refuse to read


class Frame:
    """A call under way. Of its `own` names, rewriting `added` some, such as flags."""

    def __init__(self, call: Call | None, own: list[str], added: list[str], depth: int) -> None:
        self.call, self.own, self.added = call, own, added
        self.depth = depth  # how many blocks were being built when it began
        self.latest: dict[str, Any] = {}
        self.why_empty: dict[str, Exception] = {}  # raised only if the name is read


class Active(threading.local):
    def __init__(self) -> None:
        self.frame = Frame(None, [], [], 0)
        self.blocks: tuple[types.CodeType, ...] = ()  # those being built into branches and loops
        self.aliases: dict[int, Any] = {}  # see `aliases`
        self.shape_invariants: dict[str, Any] = {}


active = Active()


@contextlib.contextmanager
def calling(listing: tuple[Any, ...], own: list[str], added: list[str]) -> Iterator[None]:
    """Record one call of a function."""
    graph, outer = get_default_graph(), active.frame
    calls, start = graph.extension(Calls), len(graph.ops)
    call = Call(Listing(*listing), outer.call, range(0))
    place, returned = len(calls), False
    calls.append(call)
    frame = active.frame = Frame(call, own, added, len(active.blocks))
    try:
        yield
        call.ops, returned = range(start, len(graph.ops)), True
    except NameError as error:
        for empty, reason in frame.why_empty.items():
            if f"variable '{empty}'" in str(error):
                raise reason.with_traceback(error.__traceback__) from None
        raise
    finally:
        active.frame = outer
        if not returned or not (call.ops or call.decisions or calls[-1] is not call):
            del calls[place:]


def noting_here() -> Callable[[dict[str, Any]], None]:
    """Gives a function that records, now or later, what some names mean from this point on."""
    graph, frame = get_default_graph(), active.frame
    here = user_source().line, graph.building.context, len(graph.ops)
    bindings = frame.call.bindings if frame.call else []
    index = len(bindings)

    def note(values: dict[str, Any]) -> None:
        for name, value in reversed(values.items()):
            if frame.call and (name.isidentifier() or not name) and name not in frame.added:
                kept = copy.copy(value) if isinstance(value, list | dict) else value
                kept = frame.latest[name] = UNSET if value is EMPTY else kept
                bindings.insert(index, Binding(name, kept, *here))

    return note


def assigned(**values: Any) -> None:
    """Record an assignment. A tensor that this line has just made is called by its name."""
    noting_here()(values or {"": UNSET})
    for name, value in values.items():
        if isinstance(value, Tensor) and value.op.source[:2] == user_source()[:2]:
            value.graph.labels.setdefault(value, name)


@contextlib.contextmanager
def deciding(outcome: Callable[[], str]) -> Iterator[None]:
    """Record that Python itself ran the control flow on the user's line. `outcome` says how."""
    graph, source, call = get_default_graph(), user_source(), active.frame.call
    start, known = len(graph.ops), dict(active.frame.latest)
    yield
    if call and (text := call.listing.text_at(source)) and (result := outcome()):
        given = {name: known.get(name) for name in re.findall(r"\w+", text.split(" in ")[-1])}
        facts = [f"`{n}` was {v!r}" for n, v in given.items() if isinstance(v, int | float | str)]
        why = f" ({', '.join(facts)})" if facts else ""
        sentence = f"Line {source.line}, `{text}`, depends on Python values{why}, so {result}."
        call.decisions.append(Decision(source.line, sentence, range(start, len(graph.ops))))
