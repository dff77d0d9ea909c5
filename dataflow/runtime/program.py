"""A request that is ready to run again and again: which executor takes it, and a cache of them."""

from __future__ import annotations

import functools
import os
import time
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from dataflow.base import dtypes
from dataflow.base.errors import DeadlineExceededError, OpError, mistake
from dataflow.base.values import Value
from dataflow.engine.executor import Executor, Observer
from dataflow.engine.graph import Graph
from dataflow.engine.resources import Run
from dataflow.engine.support.feeds import Request
from dataflow.engine.support.spending import may_spend_too_soon, spenders
from dataflow.runtime import graph_warnings
from dataflow.runtime.devices.partition import PartitionedPlan
from dataflow.runtime.devices.placement import Devices, place
from dataflow.runtime.devices.transfer import DeviceExecutor
from dataflow.runtime.following import Follower
from dataflow.runtime.run import SessionRun

if TYPE_CHECKING:
    from dataflow.compiler.compiled import Compiled
    from dataflow.compiler.printing import Printer

Setup: TypeAlias = tuple[str, Devices]  # a session's executor and devices

EXECUTORS = ("auto", "tokens", "python", "native")
CACHE_SIZE = 256  # programs for each graph
REPLAY_SECONDS = 0.25


def choose_executor(name: str | None) -> str:
    """The executor that a session will use, given its argument."""
    name = name or os.environ.get("DATAFLOW_EXECUTOR") or "auto"
    if name not in EXECUTORS:
        fix = f"set executor= or DATAFLOW_EXECUTOR to one of {', '.join(EXECUTORS)}."
        raise mistake(ValueError, f"There is no executor {name!r}.", fix)
    if name == "native":
        _native_printer()
    return name


def _native_printer() -> type[Printer]:
    try:
        from dataflow.compiler.native import NativePrinter
    except ImportError as error:
        fix = "install numba (the `native` extra), or leave `executor` out."
        raise mistake(ImportError, f'executor="native" needs numba: {error}.', fix) from None
    return NativePrinter


class Program(Request):
    """A request with the means to run it. On several devices, `plan` is a `PartitionedPlan`."""

    def __init__(
        self, graph: Graph, leaves: Sequence[Any], keys: Iterable[Any], setup: Setup
    ) -> None:
        executor, devices = setup
        super().__init__(graph, leaves, keys)
        self.taken = graph_warnings.taken_outputs(self.plan)
        graph_warnings.notice_lost_writes(self.plan)
        self.spenders = spenders(self.plan)
        has_loops = len(self.plan.blocks) > 1
        if may_spend_too_soon(self.plan, self.spenders):
            executor = "tokens"
        if any(op.device for op in self.plan.ops):
            placed = place(self.plan, devices)
            if len(set(placed.values())) > 1:
                self.plan = PartitionedPlan(self.plan, placed)
                executor = "tokens"  # the devices work side by side, which no one function can do
        self.executor = executor
        # Compiling costs a few runs of a graph with no loop, so "auto" waits to see a second one.
        self.on_tokens = executor == "tokens" or (executor == "auto" and not has_loops)

    def prepare(self) -> Compiled | None:
        """The function for the next run, or None if the token executor will take it."""
        return None if self.on_tokens else self.compiled

    @functools.cached_property
    def compiled(self) -> Compiled | None:
        from dataflow.compiler.compiled import Compiled
        from dataflow.compiler.printing import Printer
        from dataflow.compiler.statements import Unstructured

        try:
            printer = _native_printer() if self.executor == "native" else Printer
            return Compiled(self.plan, printer, unrolls=True)
        except Unstructured:
            return None

    def execute(
        self, run: SessionRun, feeds: Sequence[Value], observers: Sequence[Observer]
    ) -> Sequence[Value]:
        """The value of each of the plan's fetches. The caller silences NumPy's warnings."""
        if observers or self.on_tokens or not (compiled := self.compiled):
            self.on_tokens = self.executor == "tokens"
            return self._step_through(run, feeds, observers)
        try:
            return compiled.function(run, *feeds)
        except Exception as error:
            failure = compiled.blame(error)
        raise self._in_full(failure, run, feeds)

    def _step_through(
        self, run: SessionRun, feeds: Sequence[Value], observers: Sequence[Observer]
    ) -> Sequence[Value]:
        if self.spenders:
            run.follower = Follower(run)
            observers = [*observers, run.follower]
        try:
            return DeviceExecutor(self.wiring, run, feeds, observers=observers).run()
        finally:
            run.follower = None  # they refer to each other, which would keep the elements alive

    def _in_full(self, error: Exception, run: Run, feeds: Sequence[Value]) -> Exception:
        """The error with its iteration and inputs, which only tokens carry, if a replay is free."""
        repeatable = not any(
            op.definition.effect == "writes"
            or not op.definition.builtin
            or (op.definition.takes_run and op.outputs[0].dtype is not dtypes.resource)
            for op in self.plan.ops
        )
        if repeatable and isinstance(error, OpError) and error.op and not run.alarms:
            try:
                Executor(
                    self.wiring, Run(run.state, time.monotonic() + REPLAY_SECONDS), feeds
                ).run()
            except DeadlineExceededError:
                pass
            except OpError as again:
                return again if again.op is error.op else error
        return error


class Programs:
    """A graph's extension: its programs, which all its sessions share."""

    def __init__(self) -> None:
        self.cache: dict[Any, Program] = {}

    def find(self, graph: Graph, leaves: list[Any], keys: Iterable[Any], setup: Setup) -> Program:
        """The program for these fetches and feeds. New ops never change it, but a new edge may."""
        cache = self.cache
        key = (setup, len(leaves), *leaves, *keys)
        try:
            program = cache.get(key)
        except TypeError:
            program = None  # something unhashable, which Program will explain
        if program is None or program.revision != graph.revision:
            program = Program(graph, leaves, keys, setup)
            if len(cache) >= CACHE_SIZE:
                for old in list(cache)[: CACHE_SIZE // 2]:
                    cache.pop(old, None)
            cache[key] = program
        return program
