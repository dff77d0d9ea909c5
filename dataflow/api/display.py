"""Showing graphs, runs, queues and records. The widgets are imported only when they are needed."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from dataflow.base.errors import mistake
from dataflow.engine.graph import Graph
from dataflow.engine.operation import Operation, needed_by
from dataflow.engine.schedules import Chooser
from dataflow.engine.support.composites import take_apart
from dataflow.engine.support.default import get_default_graph, graph_of
from dataflow.explain.explore.exploration import Exploration, Outcome
from dataflow.explain.trace import tracing
from dataflow.formats.bundles import bundle_exists
from dataflow.formats.files import PathLike, at_user_line
from dataflow.formats.records import Options
from dataflow.runtime.session import Session, session_or_default
from dataflow.saving.models.contents import Contents
from dataflow.saving.models.opening import load_graph

if TYPE_CHECKING:
    from dataflow_widgets.graph import GraphView
    from dataflow_widgets.model import ModelView
    from dataflow_widgets.monitor import Monitor
    from dataflow_widgets.records import RecordBrowser
    from dataflow_widgets.stepper import Stepper

    from dataflow.explain.drawing.dot import Digraph
    from dataflow.explain.exercises import Verdict
    from dataflow.explain.simulation.simulation import Simulation
    from dataflow.rewrites.optimize import Rewrite


def _start_graphviz() -> None:
    """Graphviz can load in its own process while the widgets are imported in this one."""
    from dataflow.explain.drawing.layout import prepare

    prepare()


def show(target: Any = None) -> GraphView | ModelView:
    """A live picture of a graph. It redraws after each cell that adds ops, and marks them.

    >>> import dataflow as flow
    >>> total = flow.placeholder(flow.int32, name="x") + 1
    >>> flow.show()
    <GraphView of 3 ops: x, add/y, add>

    Args:
        target: A graph (by default, the default graph); some tensors or ops, to draw only what
            they need; or the path of a GraphDef, meta graph, SavedModel, checkpoint or event
            file, which opens as its layers, with its signatures and weights.
    """
    _start_graphviz()
    from dataflow_widgets.graph import GraphView
    from dataflow_widgets.model import ModelView

    if _is_path(target):
        return ModelView(Contents(target))
    graph, roots = _resolve(target)
    # Someone who opens an empty view is about to build, and will reset the graph as they go.
    return GraphView(None if target is None and not graph.ops else graph, roots)


def to_dot(target: Any = None) -> Digraph:
    """What `show` would draw, with no box folded, as a `graphviz.Digraph`."""
    from dataflow.explain.drawing import boxes, diagram, dot

    return dot.to_digraph(diagram.Diagram(boxes.Outline(ops_of(*_resolve(target))), ()))


def step(
    fetches: Any,
    feed_dict: Mapping[Any, Any] | None = None,
    *,
    session: Session | None = None,
    schedule: str | Chooser = "program",
    seed: int | None = None,
    runs: int = 1,
    max_events: int = tracing.MAX_EVENTS,
    position: int | None = None,
    by: str | None = None,
    level: str | None = None,
    pruned: bool = False,
) -> Stepper:
    """Step through a run, forwards and back. It takes `trace`'s arguments, or its result.

    >>> import dataflow as flow
    >>> flow.step(flow.add(2, 3), position=2)
    <Stepper at 2 of 3 events, result 5>

    Args:
        fetches: What to run, or else a `Trace`, or one of the outcomes that `explore` found.
        position: How many events have happened when it opens. -1 is the end. By default it opens
            at the start, or at the failure if the run fails.
        by: What one step is at first: "op", "line", "wave", "iteration" or "state change".
        level: "written" draws loops and conds as boxes round your own ops, and "runs" draws every
            op. By default it opens as it runs if that fits the window, and otherwise as written.
        pruned: Also draw the ops that the run does not need.
    """
    _start_graphviz()
    from dataflow_widgets.stepper import Stepper

    fetches = fetches.trace if isinstance(fetches, Outcome) else fetches
    given = feed_dict, session, schedule, seed, runs, max_events
    if not isinstance(fetches, tracing.Trace):
        fetches = tracing.trace(
            fetches,
            feed_dict,
            session=session,
            schedule=schedule,
            seed=seed,
            runs=runs,
            max_events=max_events,
        )
    elif given != (None, None, "program", None, 1, tracing.MAX_EVENTS):
        cause = "A Trace has run already, so it takes no feeds, session or schedule."
        raise mistake(TypeError, cause, "pass the fetches in its place.")
    return Stepper(fetches, position, pruned, by=by, level=level)


def monitor(session: Session | None = None) -> Monitor:
    """A live widget of a session's queues: their fill, their throughput, and the bottleneck.

    In a notebook it shows at once, so it can come before a training loop in the same cell. It
    watches until the session is closed or its own `close()` is called. `.verdict` is its
    judgement as text.
    """
    from dataflow_widgets.monitor import Monitor

    if session is not None and not isinstance(session, Session):
        cause = f"monitor watches a Session, not {type(session).__name__}."
        raise mistake(TypeError, cause, "write flow.monitor(sess).")
    return Monitor(session_or_default(session))


def show_records(path: PathLike, options: Options = None) -> RecordBrowser:
    """A browser for a TFRecord file: its features, images and bytes, and code that parses it.

    Compression is recognised. A damaged file shows its good records and the error. The result has
    `.code`, the code as text, and `.save_html(path)`.
    """
    from dataflow_widgets.records import RecordBrowser

    with at_user_line():
        return RecordBrowser(path, options)


def ops_of(graph: Graph, roots: list[Operation] | None) -> list[Operation]:
    """All that `roots` need, or with none the whole graph."""
    return graph.get_operations() if roots is None else needed_by(roots)


def _resolve(target: Any) -> tuple[Graph, list[Operation] | None]:
    if target is None:
        return get_default_graph(), None
    if isinstance(target, Graph | Session):
        return (target if isinstance(target, Graph) else target.graph), None
    if _is_path(target):
        return load_graph(target), None
    parts = take_apart(target)
    graph = graph_of(parts)
    return graph, list(map(graph.as_operation, parts))


def _is_path(text: Any) -> bool:
    """A name in the default graph comes first. A misspelt file's name should read as a file's."""
    if not isinstance(text, str):
        return isinstance(text, os.PathLike)
    name = text.partition(":")[0]
    if any(op.name == name for op in get_default_graph().ops):
        return False
    return os.path.exists(os.path.expanduser(text)) or "." in text or bundle_exists(text)


def display_graph(graph: Graph) -> None:
    """What a bare `Graph` shows in a notebook: the graph as it is now."""
    from dataflow_widgets.graph import GraphView

    GraphView(graph, watch=False).display_for(graph)


def display_trace(trace: tracing.Trace) -> None:
    step(trace).display_for(trace)


def save_trace(trace: tracing.Trace, path: PathLike) -> None:
    """Write one file that steps through the run in any browser, with no kernel or network."""
    with contextlib.closing(step(trace)) as stepper:
        stepper.save_html(path)


def display_exploration(exploration: Exploration) -> None:
    """With no outcome to open, the exploration's own table is all that there is to show."""
    from dataflow_widgets.exploration import ExplorationView
    from IPython.display import publish_display_data

    if exploration.outcomes:
        ExplorationView(exploration).display_for(exploration)
    else:
        table = exploration._repr_html_()
        publish_display_data({"text/html": table, "text/plain": repr(exploration)})


def display_rewrite(rewrite: Rewrite) -> None:
    from dataflow_widgets.rewrites import RewriteView

    RewriteView(rewrite).display_for(rewrite)


def save_rewrite(rewrite: Rewrite, path: PathLike) -> None:
    """Write one file that steps through the rewrites in any browser."""
    from dataflow_widgets.rewrites import RewriteView

    with contextlib.closing(RewriteView(rewrite)) as view:
        view.write_page(path, "Rewrites of a graph")


def display_verdict(verdict: Verdict) -> None:
    """An exercise's verdict: the message, and under it the run that went wrong."""
    from IPython.display import publish_display_data

    publish_display_data({"text/html": verdict.to_html(), "text/plain": repr(verdict)})
    if verdict.trace:
        display_trace(verdict.trace)


def display_simulation(simulation: Simulation) -> None:
    from dataflow_widgets.simulation import SimulationView

    SimulationView(simulation).display_for(simulation)


def save_simulation(simulation: Simulation, path: PathLike) -> None:
    """Write one file that shows the charts and the stepper, with no kernel or network."""
    from dataflow_widgets.simulation import SimulationView

    with contextlib.closing(SimulationView(simulation)) as view:
        view.save_html(path)
