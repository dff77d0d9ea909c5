"""Compiled code does repeated and invariant work once, and nobody can tell."""

import threading
import tracemalloc

import numpy as np
import pytest

import dataflow as flow
from dataflow.engine.op_table import OPS


@pytest.fixture
def softmaxes(monkeypatch):
    """Each input that Softmax's kernel is given."""
    seen, kernel = [], OPS["Softmax"].kernel
    monkeypatch.setattr(OPS["Softmax"], "kernel", lambda x: (seen.append(x), kernel(x))[1])
    return seen


def run(fetches, feeds=None, executor="python"):
    with flow.Session(executor=executor) as sess:
        sess.run(flow.global_variables_initializer())
        return sess.run(fetches, feeds)


def repeat(trips, body, start):
    return flow.while_loop(lambda i, _: i < trips, lambda i, x: (i + 1, body(i, x)), [0, start])[1]


@pytest.mark.parametrize("source", ["variable", "open shape", "branch"])
def test_invariant_work_is_done_once(source, softmaxes):
    fed = flow.placeholder(flow.float32, None)
    w = fed if source == "open shape" else flow.Variable([[1.0, 2.0], [3.0, 5.0]])

    def body(i, x):
        def mixed():
            return flow.reshape(flow.matmul(x, flow.raw_ops.Softmax(logits=w * w)), [2, 2])

        return flow.cond(i > 1, mixed, lambda: x) if source == "branch" else mixed()

    y, feeds = repeat(6, body, flow.eye(2)), {fed: [[1, 2], [3, 5]]}
    found = run(y, feeds)
    assert len(softmaxes) == 1
    assert found.tobytes() == run(y, feeds, "tokens").tobytes()


def test_invariant_work_that_fails_does_so_only_if_the_loop_runs():
    w, trips = flow.placeholder(flow.float32, [None]), flow.placeholder(flow.int32, [])
    y = repeat(trips, lambda i, x: x + flow.reshape(w, [2], name="pair"), flow.ones([2]))
    assert run(y, {w: [1, 2, 3], trips: 0}).tolist() == [1, 1]
    with pytest.raises(flow.errors.InvalidArgumentError, match="while/pair"):
        run(y, {w: [1, 2, 3], trips: 1})


def test_an_inner_loop_works_again_for_each_iteration_of_the_outer(softmaxes):
    def outer(_, w):
        return repeat(4, lambda i, x: x + flow.nn.softmax(w), flow.ones([1, 2]))

    y = repeat(3, outer, flow.constant([[1.0, 3.0]]))
    found = run(y)
    assert len(softmaxes) == 3
    assert found.tobytes() == run(y, executor="tokens").tobytes()


@pytest.mark.parametrize("through", ["itself", "a loop variable"])
def test_a_variable_that_the_loop_changes_is_not_invariant(through):
    v = flow.Variable([1.0, 2.0])

    def body(i, handle, total):
        before = flow.square(v)
        with flow.control_dependencies([before, total]):
            target = v.as_feed() if through == "itself" else handle
            added = OPS["AssignAdd"](target, [1.0, 1.0])
        return i + 1, handle, total + before + flow.square(v) + added * 0

    total = flow.while_loop(lambda i, *_: i < 3, body, [0, v.as_feed(), flow.zeros([2])])[2]
    assert run(total).tolist() == run(total, executor="tokens").tolist() == [43, 79]


def test_a_loop_sees_what_another_thread_assigns():
    other, v = flow.Variable([1.0, 1.0]), flow.Variable([0.0, 0.0])
    waited = flow.while_loop(lambda i: flow.reduce_sum(other * v) < 1, lambda i: i + 1, [0])
    sess, assign = flow.Session(executor="python"), v.assign([1.0, 1.0])
    sess.run(flow.global_variables_initializer())
    timer = threading.Timer(0.05, sess.run, [assign])
    timer.start()
    assert sess.run(waited, options=flow.RunOptions(timeout_in_ms=30_000)) >= 0
    timer.join()


def test_repeated_work_on_a_variable_is_shared_unless_it_changes_in_between():
    v = flow.Variable([1.0, 2.0])
    first, again, update = flow.exp(v), flow.exp(v), v.assign_add([1.0, 1.0])
    fetches = [first, again, update, flow.exp(v)]
    assert flow.to_python(fetches).count("np.exp") == 2
    np.testing.assert_array_equal(run(fetches), run(fetches, executor="tokens"))


def test_what_was_done_once_is_freed_after_its_loop():
    w = flow.Variable(flow.ones([100_000]))
    y = flow.constant(0.0)
    for _ in range(20):
        y = repeat(2, lambda i, x: flow.reduce_sum(flow.exp(w) * x), y)
    sess = flow.Session()
    sess.run([w.initializer])
    sess.run(y)
    tracemalloc.start()
    sess.run(y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * 400_000
