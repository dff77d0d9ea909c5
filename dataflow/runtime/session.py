"""`flow.Session`: the engine's session, with a compiler, threads, devices and warnings."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

from dataflow.base import interrupts, nest
from dataflow.base.errors import mistake
from dataflow.base.scopes import on_top
from dataflow.base.source import user_source
from dataflow.compiler.unrolling.kept import Kept
from dataflow.engine import session as engine
from dataflow.engine.graph import Graph
from dataflow.engine.support.feeds import check_feed_dict
from dataflow.runtime import snapshots
from dataflow.runtime.devices.partition import partition_graphs
from dataflow.runtime.devices.placement import Devices
from dataflow.runtime.graph_warnings import Habits
from dataflow.runtime.options import ConfigProto, RunMetadata, RunOptions
from dataflow.runtime.program import Program, Programs, choose_executor
from dataflow.runtime.run import SessionRun
from dataflow.runtime.threads import Visitors


class _Defaults(threading.local):
    def __init__(self) -> None:
        self.stack: list[Session] = []


_defaults = _Defaults()


class Session(engine.Session):
    """Runs a graph, and keeps its variables and queues between runs. Safe to share among threads.

    `executor` is "tokens", "python" (compile at once) or "native" (numba, for loops over scalars).
    The default is the variable DATAFLOW_EXECUTOR, or else "auto": compile whatever has a loop or
    runs twice. All give the same results.
    """

    def __init__(
        self,
        target: str = "",
        graph: Graph | None = None,
        config: ConfigProto | None = None,
        executor: str | None = None,
    ) -> None:
        if target:
            cause = f"Cannot connect to {target!r}: a session runs in this process."
            fix = "give a graph as `graph=`. To use a cluster, export the graph to TensorFlow."
            raise mistake(ValueError, cause, fix)
        super().__init__(graph)
        self.config = config or ConfigProto()
        self.executor = choose_executor(executor)
        cpus = self.config.device_count.get("CPU", 1)
        self.devices = Devices(cpus, self.config.allow_soft_placement)
        self._setup = self.executor, self.devices
        self._programs = self.graph.extension(Programs)
        self._visitors = self.state.extension(Visitors)
        self._habits = Habits(self.graph)
        self._blocks: contextlib.ExitStack | None = None  # while it is the default session

    def run(
        self,
        fetches: Any,
        feed_dict: Mapping[Any, Any] | None = None,
        options: RunOptions | None = None,
        run_metadata: RunMetadata | None = None,
    ) -> Any:
        """Compute `fetches`, running only the ops that they need, each at most once for each tag.

        `fetches` is a tensor, an op or a name, or any nest of them; the result is nested alike.
        A variable that is fetched beside its update gives the updated value.
        `feed_dict` gives values to any tensors, in place of the ops that would compute them.
        """
        if feed_dict is None:
            feed_dict = {}
        elif type(feed_dict) is not dict:
            check_feed_dict(feed_dict)
        program = self._programs.find(self.graph, nest.flatten(fetches), feed_dict, self._setup)
        if len(self.graph.ops) != self._habits.ops_seen:
            self._habits.notice_growth()
        if program.taken:
            self._habits.notice_taken(program.taken)
        run = self._start(program, options)
        feeds = program.feed_values(run, feed_dict) if feed_dict else ()
        if options is None and run_metadata is None:
            return run.perform(program, fetches, feeds, ())
        return run.perform(program, fetches, feeds, self._report(program, options, run_metadata))

    def _report(
        self, program: Program, options: RunOptions | None, metadata: RunMetadata | None
    ) -> list[Any]:
        """Fill in what is known of a run beforehand, and give the observers that it needs."""
        options = options or RunOptions()
        observers = [watches.observer() for watches in options.watches]
        if metadata is not None:
            metadata.Clear()
            if options.output_partition_graphs:
                metadata.partition_graphs += partition_graphs(program.plan, self.devices)
            if options.trace_level:
                observers.append(metadata.step_stats.observer())
        return observers

    def make_callable(self, fetches: Any, feed_list: Sequence[Any] = ()) -> Callable[..., Any]:
        """A function that runs `fetches`, with its arguments fed to `feed_list`, at least cost."""
        program = self._programs.find(self.graph, nest.flatten(fetches), feed_list, self._setup)

        def call(*data: Any) -> Any:
            if data or feed_list or program.revision != self.graph.revision:
                return self.run(fetches, dict(zip(feed_list, data, strict=True)))
            return self._start(program, None).perform(program, fetches, (), ())

        return call

    def run_until(self, op: Any, should_stop: Callable[[], bool]) -> None:
        """Run `op` over and over, as a queue runner does, until `should_stop()` or an error."""
        try:
            while not should_stop():
                program = self._programs.find(self.graph, nest.flatten(op), (), self._setup)
                snapshots.between_runs(self.state)
                run = self._start(program, None)
                run.perform(program, op, (), ())
                run.repeat(self.graph, should_stop)
        finally:
            with self.state.lock:
                self.state.extension(snapshots.AtWork).discard(threading.current_thread())

    def _start(self, program: Program, options: RunOptions | None) -> SessionRun:
        state = self.state
        if state.closed:
            fix = "make a new one. A session ends with `close()`, or with its `with` block."
            raise mistake(RuntimeError, "Attempted to use a closed Session.", fix)
        self._visitors.add(threading.get_ident())
        interrupts.listen()
        limit = (options and options.timeout_in_ms) or self.config.operation_timeout_in_ms
        if not limit:
            return SessionRun(state)
        program.prepare()  # compiling does not count against the time limit
        return SessionRun(state, time.monotonic() + limit / 1000)

    def close(self) -> None:
        """Free the session's state, and cancel the runs that are waiting in it."""
        super().close()
        self.state.extensions.pop(Kept, None)

    @property
    def graph_def(self) -> Any:
        return self.graph.as_graph_def(add_shapes=True)

    def as_default(self) -> contextlib.AbstractContextManager[Session, None]:
        """Make this the session that `tensor.eval()` and `op.run()` use."""
        return on_top(_defaults.stack, self)

    def _become_default(self, *blocks: contextlib.AbstractContextManager[Any, None]) -> None:
        self._blocks = self._blocks or contextlib.ExitStack()
        for block in blocks:
            self._blocks.enter_context(block)

    def _leave_defaults(self) -> None:
        if self._blocks:
            self._blocks.close()
            self._blocks = None

    def __enter__(self) -> Self:
        if self._blocks and not isinstance(self, InteractiveSession):
            cause = "Session context managers are not re-entrant: the inner block would close it."
            raise mistake(RuntimeError, cause, "write `with sess.as_default():` for the inner one.")
        self._become_default(self.graph.as_default(), self.as_default())
        return self

    def __exit__(self, *_: object) -> None:
        self._leave_defaults()
        self.close()

    def __repr__(self) -> str:
        return f"<Session{' (closed)' * self.state.closed} on {self.graph!r}>"


class InteractiveSession(Session):
    """A session that is the default one from the moment it is made until it is closed."""

    def __init__(
        self,
        target: str = "",
        graph: Graph | None = None,
        config: ConfigProto | None = None,
        executor: str | None = None,
    ) -> None:
        super().__init__(target, graph, config, executor)
        self._source = source = user_source()
        for earlier in _defaults.stack.copy():  # a cell that runs again lets go of its last one
            was = earlier._source if isinstance(earlier, InteractiveSession) else source
            if was.cell != source.cell and was.text == source.text:
                earlier._leave_defaults()
        self._become_default(*[graph.as_default()] if graph else [], self.as_default())

    def close(self) -> None:
        self._leave_defaults()
        super().close()


def get_default_session() -> Session | None:
    """The innermost session that this thread made the default, or None."""
    return _defaults.stack[-1] if _defaults.stack else None


def session_or_default(session: Session | None) -> Session:
    """The given session, or else the default one, which must exist."""
    session = session or get_default_session()
    if session is None:
        fix = "pass the session, or do this inside `with flow.Session():`."
        raise mistake(ValueError, "No default session is registered.", fix)
    return session


def evaluate(self: Any, feed_dict: Any = None, session: Session | None = None) -> Any:
    """Run this, in the given session or the default one, and give its value if it has one."""
    return session_or_default(session).run(self, feed_dict)
