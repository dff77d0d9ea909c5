"""Wherever a generated loop is cut short, each element is still in its queue or was used once.

The elements are powers of two, and a program only moves and adds them. So any number in it shows
which elements it is made of.
"""

import itertools
import random

import numpy as np
import pytest

import dataflow as flow
from dataflow.engine.resources import Run
from dataflow.runtime.program import Programs
from dataflow.runtime.run import SessionRun

ELEMENTS = 2 ** np.arange(14)


class Mover:
    """A program that takes elements, passes them round a loop, and uses each at most once."""

    def __init__(self, seed):
        self.dice = dice = random.Random(seed)
        self.source, self.gate = (flow.FIFOQueue(-1, flow.int32, [[]]) for _ in range(2))
        self.sinks = [flow.FIFOQueue(dice.choice([1, 2, 99]), flow.int32, [[]]) for _ in range(2)]
        self.total = flow.Variable(0)
        self.devices = dice.choice([1, 1, 1, 2])
        # How many ops of the loop may take, and use. It can be compiled only if one does either.
        self.takes, self.uses = dice.choice([(9, 9), (9, 9), (1, 0), (0, 1)])
        first = flow.constant(0) if self.takes else self.take()
        values, done = self.loop([flow.constant(0)] * dice.randint(0, 2) + [first], depth=0)
        if dice.random() < 0.5:
            with flow.control_dependencies([done]):
                self.end = self.use(sum(values))
        else:
            for value in dice.sample(values, len(values)):
                with flow.control_dependencies([done]):
                    done = self.use(value)
            with flow.control_dependencies([done]):
                self.end = self.gate.dequeue_many(99)
        self.start = [
            self.total.initializer,
            self.source.enqueue_many([ELEMENTS.astype(np.int32)]),
            self.gate.enqueue_many([np.zeros(dice.randint(0, 5), np.int32)]),
        ]

    def take(self):
        if self.dice.random() < 0.2:
            return flow.reduce_sum(self.source.dequeue_many(2))
        return self.source.dequeue()

    def use(self, value):
        """A token that says that `value` has been used."""
        with flow.control_dependencies(
            [self.dice.choice([self.total.assign_add, *(q.enqueue for q in self.sinks)])(value)]
        ):
            return flow.constant(True)

    def loop(self, starts, depth):
        dice, trips = self.dice, self.dice.randint(1, 3) if depth else self.dice.randint(2, 6)
        outside = starts.pop() if len(starts) > 1 and dice.random() < 0.3 else None

        def body(i, done, *carried):
            values, signals = list(carried), []
            if outside is not None:
                values.append(flow.cond(flow.equal(i, trips - 1), lambda: outside, lambda: 0))
            for _ in range(dice.randint(2, 5)):
                dice.shuffle(values)
                with flow.device(f"/cpu:{dice.randrange(self.devices)}"):
                    self.step(i, values, signals, depth)
            values += [flow.constant(0)] * (len(carried) - len(values))
            dice.shuffle(values)
            with flow.control_dependencies(signals):
                done = flow.identity(done)
            with flow.control_dependencies(signals if dice.random() < 0.3 else []):
                return i + 1, done, *(sum(values[k :: len(carried)]) for k in range(len(carried)))

        _, done, *ends = flow.while_loop(
            lambda i, *_: i < trips,
            body,
            [0, True, *starts],
            parallel_iterations=dice.choice([1, 3, 10]),
        )
        return ends, done

    def step(self, i, values, signals, depth):
        """Replace the last of `values` by what becomes of it."""
        dice, zero = self.dice, flow.constant(0)
        now = flow.equal(i % dice.randint(2, 3), dice.randint(0, 1))
        value = values.pop() if values else zero
        takes, uses = self.takes > 0, self.uses > 0
        kinds = ["take", "maybe take"] * takes + ["use", "maybe use"] * uses
        kind = dice.choice(kinds * 2 + ["route"] + ["hold"] * takes * uses + ["loop"] * (not depth))
        self.takes -= kind.endswith("take")
        self.uses -= kind.endswith("use")
        match kind:
            case "take":
                values += [value, self.take()]
            case "maybe take":
                values += [value, flow.cond(now, self.take, lambda: zero)]
            case "use":
                signals.append(self.use(value))
            case "maybe use":
                kept, done = flow.cond(now, lambda: (zero, self.use(value)), lambda: (value, True))
                values.append(kept)
                signals.append(done)
            case "route":
                values += flow.cond(now, lambda: (value, zero), lambda: (zero, value))
            case "hold":
                values.append(value + flow.cond(now, self.gate.dequeue, lambda: zero))
            case "loop":
                ends, done = self.loop([zero, value], depth + 1)
                values += ends
                signals.append(done)


def cut_at_check(number):
    """A `Run.check` that times out when it has been called so many times."""
    calls = itertools.count(1)

    def check(run):
        if next(calls) >= number:
            raise flow.errors.DeadlineExceededError("Timed out.")

    return check


@pytest.mark.parametrize("executor", ["tokens", "python"])
@pytest.mark.parametrize("seeds", [range(start, start + 30) for start in (0, 30, 60, 90)])
def test_a_loop_that_is_cut_short_neither_loses_nor_repeats_an_element(
    seeds, executor, monkeypatch
):
    monkeypatch.setattr(SessionRun, "wait", Run.wait)  # it reports a deadlock at once
    config = flow.ConfigProto(device_count={"CPU": 2}, operation_timeout_in_ms=10**9)
    for seed in seeds:
        with flow.Graph().as_default():
            mover = Mover(seed)
            for checks in (10**9, mover.dice.randint(1, 8), mover.dice.randint(1, 300)):
                sess = flow.Session(config=config, executor=executor)
                sess.run(mover.start)
                with monkeypatch.context() as patch:
                    patch.setattr(SessionRun, "check", cut_at_check(checks))
                    try:
                        sess.run(mover.end)
                    except (flow.errors.DeadlockError, flow.errors.DeadlineExceededError) as error:
                        assert "The run lost" not in str(error)
                left, *passed = (
                    sess.run(queue.dequeue_many(queue.size())).tolist()
                    for queue in (mover.source, *mover.sinks)
                )
                everything = [*left, *itertools.chain(*passed), sess.run(mover.total)]
                counts = [sum(bool(each & bit) for each in everything) for bit in ELEMENTS]
                assert counts == [1] * len(ELEMENTS) and left == sorted(left), (seed, checks)


@pytest.mark.parametrize("use", ["after its loop", "in its loop"])
def test_a_run_stays_compiled_if_it_surely_uses_what_it_took(use):
    source, sink = (flow.FIFOQueue(5, flow.float32, [[3]]) for _ in range(2))
    rows, total = source.dequeue(), flow.Variable(0.0)

    def body(i, so_far):
        so_far += rows[i]
        with flow.control_dependencies([total.assign(so_far)] if use == "in its loop" else []):
            return i + 1, flow.identity(so_far)

    _, end = flow.while_loop(lambda i, _: i < 3, body, [0, 0.0])
    if use == "after its loop":
        with flow.control_dependencies([total.assign(end)]):
            end = sink.enqueue(rows)
    sess = flow.Session()
    sess.run([total.initializer, source.enqueue([[1, 2, 3]])])
    sess.run(end)
    assert sess.run(total) == 6
    assert all(each.executor == "auto" for each in rows.graph.extension(Programs).cache.values())
