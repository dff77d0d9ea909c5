"""A copy of a session's state at an instant when no queue runner has an element in its hands."""

import threading
import time

from dataflow.base.errors import DeadlineExceededError
from dataflow.engine.queue import Put
from dataflow.engine.resources import State
from dataflow.runtime import deadlock, turns
from dataflow.runtime.run import SessionRun

PAUSE = "pause"  # the alarm that asks the runners to wait between two runs
PATIENCE_SECONDS = 60.0


class AtWork(set[threading.Thread]):
    """A session's extension: the runners' threads that may be in the middle of a run."""


def between_runs(state: State) -> None:
    """Called by a runner's thread: wait here while a copy is being taken."""
    at_work, thread = state.extension(AtWork), threading.current_thread()
    with state.changed:
        at_work.discard(thread)
        state.changed.wait_for(lambda: PAUSE not in state.alarms or state.closed)
        at_work.add(thread)


def snapshot(state: State) -> State:
    """An independent twin of the state, which lacks no element that is on its way."""
    if not turns.HAS_THREADS:
        turns.Turns.of(state).settle()
    give_up_at = time.monotonic() + PATIENCE_SECONDS
    with state.changed:
        try:
            state.alarms.append(PAUSE)
            while busy := state.extension(AtWork) - deadlock.sleepers.keys():
                if time.monotonic() > give_up_at:
                    cause = f"The session cannot be copied: {busy.pop().name!r} is still in an op."
                    raise DeadlineExceededError(cause, fix="leave `session` out, to start afresh.")
                state.changed.wait(0.002)
            return _copy(state)
        finally:
            state.alarms.remove(PAUSE)
            state.changed.notify_all()


def _copy(state: State) -> State:
    twin = state.copy()  # in it, an enqueue that waits for room waits on
    for run, blocked in deadlock.sleepers.copy().values():
        if run.state is state and isinstance(run, SessionRun):
            puts = [(op, wait) for op, wait in blocked if isinstance(wait, Put)]
            enqueued = {place for put in puts for place in run.in_the_hands_of(*put)}
            for place, (_, resource, things) in reversed(list(enumerate(run.unused))):
                if resource and place not in enqueued:
                    twin.resources[resource.op].put_back(things)
    return twin
