"""Queue runners: threads that run enqueue ops over and over, and close the queue at the end."""

from __future__ import annotations

import copy
import threading
import weakref
from collections.abc import Iterable
from typing import Any

from dataflow.base.errors import OpError, OutOfRangeError, mistake
from dataflow.engine.operation import Operation
from dataflow.engine.resources import State, origin
from dataflow.engine.support.collections import GraphKeys
from dataflow.engine.support.queue_ops import queue_state
from dataflow.engine.support.queues import QueueBase
from dataflow.pipeline.coordinator import Coordinator
from dataflow.pipeline.queue_messages import StartedRunners, adviser_of
from dataflow.pipeline.turns import TurnTaker
from dataflow.runtime import turns
from dataflow.runtime.deadlock import ServiceThread
from dataflow.runtime.session import Session, session_or_default


class QueueRunner:
    """A queue, and the ops that fill it: one thread will repeat each op.

    A thread ends when its op raises one of `queue_closed_exception_types`, and the last to end
    runs `close_op`. A coordinator's stop runs `cancel_op`, to free the threads that wait for room.
    """

    def __init__(
        self,
        queue: QueueBase,
        enqueue_ops: Iterable[Any],
        close_op: Any = None,
        cancel_op: Any = None,
        queue_closed_exception_types: tuple[type[OpError], ...] | None = None,
    ) -> None:
        listed = isinstance(enqueue_ops, list | tuple)
        if not isinstance(queue, QueueBase) or not listed or not enqueue_ops:
            fix = "write QueueRunner(queue, [queue.enqueue(value)])."
            raise mistake(ValueError, "Must provide a queue and a list of enqueue ops.", fix)
        ends = queue_closed_exception_types
        ends = (OutOfRangeError,) if ends is None else ends
        if not (isinstance(ends, tuple) and ends and all(issubclass(e, OpError) for e in ends)):
            cause = f"queue_closed_exception_types must be a tuple of OpError types, not {ends!r}."
            raise mistake(TypeError, cause)
        self.queue, self.name, self.queue_op = queue, queue.name, origin(queue.queue_ref).op
        self.enqueue_ops = list(enqueue_ops)
        self.close_op = queue.close() if close_op is None else close_op
        self.cancel_op = queue.close(True) if cancel_op is None else cancel_op
        self.queue_closed_exception_types = ends
        self.exceptions_raised: list[Exception] = []  # by threads that have no coordinator
        adviser_of(self.queue_op).runners.append(self)

    def create_threads(
        self,
        sess: Session,
        coord: Coordinator | None = None,
        daemon: bool = True,
        start: bool = False,
    ) -> list[threading.Thread]:
        """A thread for each enqueue op and, with `coord`, one that watches for its stop.

        Gives none if the runner has threads at work in this session already.
        """
        with sess.state.lock:
            earlier = sess.state.extension(StartedRunners).get(self)
            if earlier and earlier.working:
                return []
            crew = RunnerState(self, sess.state)
        self.exceptions_raised = []
        # The threads use a second handle on the state, so that they end if the user drops theirs.
        weakref.finalize(sess, sess.state.close).atexit = False
        sess = copy.copy(sess)
        indices = range(len(self.enqueue_ops))
        threads: list[threading.Thread]
        if turns.HAS_THREADS:
            threads = [_Worker(sess, crew, coord, index) for index in indices]
            threads += [_StopWatcher(sess, crew, coord)] if coord else []
        else:
            threads = [TurnTaker(crew, coord, index) for index in indices]
        for thread in threads:
            thread.daemon = daemon
            if coord:
                coord.register_thread(thread)
            if start:
                thread.start()
        return threads

    def __repr__(self) -> str:
        return f"<QueueRunner of '{self.name}' with {len(self.enqueue_ops)} enqueue op(s)>"


class RunnerState:
    """One runner's workers in one session, be they real threads or the tasks of a trace."""

    def __init__(self, runner: QueueRunner, state: State) -> None:
        self.runner, self.state = runner, state
        self.queue = queue_state(runner.queue_op, state)
        self.working = len(runner.enqueue_ops)
        self.began = False
        state.extension(StartedRunners)[runner] = self
        if not self.queue.closed:
            self.queue.failure = None  # that was an earlier start's, and may have been mended

    def name(self, index: int) -> str:
        """What the worker for one of the enqueue ops is called."""
        number = f" {index + 1}" * (len(self.runner.enqueue_ops) > 1)
        return f"{self.runner.name} runner{number}"

    def is_failure(self, error: BaseException) -> bool:
        """Whether an enqueue op's error is anything but the end of its input."""
        return not isinstance(error, self.runner.queue_closed_exception_types)

    def leave(self, error: BaseException | None) -> Any:
        """Note that a worker has ended, and why. Gives the close op if it should now run that."""
        with self.state.lock:
            self.working -= 1
            if error is None:
                return None
            failed = self.is_failure(error)
            queue, upstream = self.queue, getattr(error, "queue", None)
            if failed and not queue.closed:
                queue.failure = queue.failure or error
            elif upstream and not queue.closed:  # its input ended, but perhaps not normally
                queue.failure = queue.failure or upstream.failure
                queue.stopped |= upstream.stopped
            return None if failed or self.working else self.runner.close_op

    def stop(self, error: BaseException | None) -> Any:
        """Note that all runners must stop, because of `error` if any. Gives the op to run."""
        with self.state.lock:
            if not self.queue.closed:
                self.queue.stopped = True
                self.queue.failure = self.queue.failure or error
        return self.runner.cancel_op


class _Worker(ServiceThread):
    def __init__(
        self, session: Session, crew: RunnerState, coord: Coordinator | None, index: int
    ) -> None:
        super().__init__(name=crew.name(index))
        self.session, self.crew, self.coord = session, crew, coord
        self.op = crew.runner.enqueue_ops[index]
        self.serves: Operation = crew.runner.queue_op

    def may_help(self, state: State) -> bool:
        return state is self.crew.state

    def run(self) -> None:
        self.crew.began = True
        try:
            self.work()
        except Exception as error:
            if self.crew.state.closed:
                return
            if self.coord is None:
                self.crew.runner.exceptions_raised.append(error)
                raise
            self.coord.request_stop(error)

    def work(self) -> None:
        should_stop = (self.coord or Coordinator()).should_stop
        try:
            self.session.run_until(self.op, should_stop)
        except Exception as error:
            close_op = self.crew.leave(error)
            if self.crew.is_failure(error):
                raise
            if close_op is not None:
                self.session.run(close_op)
        else:
            self.crew.leave(None)


class _StopWatcher(ServiceThread):
    """Sleeps until the coordinator stops or the session closes."""

    def __init__(self, session: Session, crew: RunnerState, coord: Coordinator) -> None:
        super().__init__(name=f"{crew.runner.name} stop watcher")
        self.session, self.crew, self.coord = session, crew, coord
        self.stopping = False

    def may_help(self, state: State) -> bool:
        return state is self.crew.state and (self.stopping or self.coord.should_stop())

    def dormant_in(self) -> State | None:
        state = self.crew.state
        return None if state.closed or self.may_help(state) else state

    def wake(self) -> None:
        with self.crew.state.changed:
            self.stopping = True
            self.crew.state.changed.notify_all()

    def run(self) -> None:
        state = self.crew.state
        self.coord.on_stop(self.wake)
        with state.changed:
            state.changed.wait_for(lambda: self.stopping or state.closed)
        try:
            self.session.run(self.crew.stop(self.coord.error))
        except Exception:
            if not state.closed:
                raise


def add_queue_runner(qr: QueueRunner, collection: str = GraphKeys.QUEUE_RUNNERS) -> None:
    """Put a runner in a collection, where `start_queue_runners` will find it."""
    qr.queue_op.graph.add_to_collection(collection, qr)


def start_queue_runners(
    sess: Session | None = None,
    coord: Coordinator | None = None,
    daemon: bool = True,
    start: bool = True,
    collection: str = GraphKeys.QUEUE_RUNNERS,
) -> list[threading.Thread]:
    """Start the threads of every runner in a collection of the session's graph, and give them."""
    if sess is not None and not isinstance(sess, Session):
        fix = "write start_queue_runners(sess, coord), or name the argument: coord=coord."
        raise mistake(TypeError, f"sess must be a Session, not {type(sess).__name__}.", fix)
    session = session_or_default(sess)
    if session.state.closed:
        raise mistake(RuntimeError, "Attempted to use a closed Session.", "make a new one.")
    return [
        thread
        for runner in session.graph.get_collection(collection)
        for thread in runner.create_threads(session, coord=coord, daemon=daemon, start=start)
    ]
