"""State: resources, the session and the run that they belong to, and what it means to wait.

A value never changes, so what does change (a variable, a stack, a queue) is a resource. One op
makes the resource and sends it along its edges like any value. On an edge it is called a handle.
The ops that get the handle call its methods, so the executor needs to know no kind of state.
"""

from __future__ import annotations

import copy
import os
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from dataflow.base import interrupts
from dataflow.base.errors import CancelledError, DeadlineExceededError, DeadlockError, mistake
from dataflow.base.extensions import Extensible
from dataflow.engine.operation import Operation
from dataflow.engine.tensor import Tensor

R = TypeVar("R", bound="Resource")


class Resource:
    """A piece of state, made by `op`."""

    kind = "resource"  # what messages and pictures call it

    def __init__(self, op: Operation) -> None:
        self.op = op

    def contents(self) -> Sequence[Any]:
        """The values that it holds now, oldest first, for looking at only."""
        return ()

    def copy(self, state: State) -> Self:
        """An independent twin that belongs to `state`. Override it if anything here is mutable."""
        return copy.copy(self)

    def put_back(self, taken: Sequence[Any]) -> None:
        """Undo the taking of these things. See `Run.took`."""
        raise NotImplementedError

    def close(self) -> None:
        """Let go of files and the like, because the session is closing."""

    def fetched(self) -> Any:
        """What fetching the handle gives."""
        return np.array([self.kind.encode(), self.op.name.encode()], dtype=object)

    def fed(self, data: Any) -> Resource:
        """What stands in for this resource in a run that feeds its handle."""
        raise mistake(ValueError, f"The handle of the {self.kind} {self.op} may not be fed.")

    def __repr__(self) -> str:
        return f"<{self.kind} {self.op.name}>"


class State(Extensible):
    """All that a session keeps from one run to the next."""

    def __init__(self) -> None:
        super().__init__()
        self.resources: dict[Operation, Resource] = {}  # by the op that makes each
        # One lock for all that can be waited on, so that a deadlock can be judged at one instant.
        self.lock = threading.RLock()
        self.changed = threading.Condition(self.lock)  # wakes the threads that sleep on it
        # Unseeded random ops draw from this, so that a copy of the state replays exactly.
        self.entropy = int.from_bytes(os.urandom(8))
        self.closed = False
        self.alarms: list[str] = []  # see `Run.alarms`

    def resource(self, op: Operation, make: Callable[[Operation, State], R]) -> R:
        """The resource that `op` stands for in this session, made on first use."""
        found: Any = self.resources.get(op)
        if found is None:
            with self.lock:
                found = self.resources.get(op)  # another thread may just have made it
                if found is None:
                    self.check_open()  # or a run that is under way would start on empty state
                    found = self.resources[op] = make(op, self)
        return found  # type: ignore[no-any-return]

    def check_open(self) -> None:
        if self.closed:
            raise CancelledError("Session has been closed.")

    def copy(self) -> State:
        """An independent twin. It shares the values, which never change, and has no extensions."""
        twin = State()
        twin.entropy = self.entropy
        with self.lock:
            twin.resources = {op: held.copy(twin) for op, held in self.resources.items()}
        return twin

    def close(self) -> None:
        """Free the resources, and wake the runs that wait so that they can end."""
        with self.lock:
            self.closed = True
            self.alarms.append("closed")
            self.changed.notify_all()
            held, self.resources = self.resources, {}
        for resource in held.values():
            resource.close()


class Wait:
    """What a kernel returns in place of its result when it cannot finish yet.

    The executor sets the op aside, and the rest of the run goes on. `str()` says what is awaited.
    """

    resource: Resource  # what it waits on
    # What a thread sleeps on until the wait may be over. With None, it is `State.changed`.
    bell: threading.Condition | None = None

    def can_proceed(self) -> bool:
        """Whether `retry` would get further now. It changes nothing."""
        raise NotImplementedError

    def retry(self) -> Any:
        """The kernel's result, or a wait again if it is still not done."""
        raise NotImplementedError

    def cancel(self) -> None:
        """Give up, and put back whatever was taken."""

    def diagnosis(self) -> tuple[str, str]:
        """A sentence on why nothing ends the wait, and the fix. Either may be empty."""
        return "", ""


class Blocked(NamedTuple):
    """An op that cannot finish yet, and what it waits for."""

    op: Operation
    wait: Wait


class Run:
    """One call of `Session.run`. `deadline` is a time on the `time.monotonic` clock."""

    def __init__(self, state: State, deadline: float | None = None) -> None:
        self.state = state
        self.deadline = deadline
        # Words such as "closed" and "interrupt", each a reason why the run may have to stop.
        # While there is none, `check` cannot fail, so the executor saves time by not calling it.
        self.alarms = state.alarms if deadline is None else ["deadline"]

    def check(self) -> None:
        """Raise if the run should not go on: after Ctrl-C, a close, or its deadline."""
        interrupts.release(self.alarms)  # Ctrl-C only leaves an alarm, and is raised here
        self.state.check_open()
        if self.deadline is not None and time.monotonic() >= self.deadline:
            cause = "Timed out: the run did not finish within its time limit."
            raise DeadlineExceededError(cause, fix="raise the timeout, or see what holds it up.")

    def wait(self, blocked: list[Blocked]) -> None:
        """Return once one of the blocked ops can proceed. The run has nothing else to do.

        Here no other thread could help, so that is never. `flow.Session` has a run that sleeps.
        """
        raise DeadlockError("Deadlock: " + " ".join(f"{op} {wait}." for op, wait in blocked))

    def give_up(self, blocked: list[Blocked]) -> None:
        """Cancel the waits of a run that ends early. The newest goes first, to keep the order."""
        for each in reversed(blocked):
            each.wait.cancel()

    # If `flow.Session` stops a run early, it puts back what was taken off a queue and not used.
    # Its runs keep count through these two methods. A plain run keeps none.

    def took(self, op: Operation, resource: Resource, taken: Sequence[Any]) -> None:
        """Note that an op took things from a resource."""

    def spend(self, op: Operation) -> None:
        """Note that an op has used what was taken, as by adding it to a variable."""


def origin(tensor: Tensor) -> Tensor:
    """The tensor that this one is a mere copy of, from outside any branches and loops.

    For a handle, that is the output of the op that makes the resource.
    """
    while True:
        op = tensor.op
        is_constant_enter = op.type == "Enter" and op.attrs["is_constant"]
        if op.type not in ("Switch", "Identity") and not is_constant_enter:
            return tensor
        tensor = op.inputs[0]
