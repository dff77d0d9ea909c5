"""A run that ends in a timeout or a deadlock puts back what it took and did not use."""

import time

import numpy as np
import pytest

import dataflow as flow
from dataflow.runtime import run

STOPPED = flow.errors.DeadlockError, flow.errors.DeadlineExceededError


@pytest.fixture(params=["tokens", "python"])
def sess(request):
    with flow.Session(executor=request.param) as session:
        yield session


def queue_of(sess, numbers, capacity=-1):
    queue = flow.FIFOQueue(capacity, flow.int32, [[]])
    sess.run(queue.enqueue_many([np.array(numbers, np.int32)]))
    return queue


def held(sess, queue):
    return sess.run(queue.dequeue_many(queue.size())).tolist()


def stop(sess, fetches, timeout=20):
    with pytest.raises(STOPPED) as caught:
        sess.run(fetches, options=flow.RunOptions(timeout_in_ms=timeout))
    return str(caught.value)


@pytest.mark.parametrize("timeout", [0, 20])
def test_an_element_that_could_not_be_passed_on_goes_back(sess, timeout):
    source, sink = queue_of(sess, [1, 2, 3]), queue_of(sess, [], capacity=1)
    move = sink.enqueue(source.dequeue() * 10)
    sess.run(move)
    stop(sess, move, timeout)
    assert (held(sess, source), held(sess, sink)) == ([2, 3], [10])


def test_the_first_of_two_dequeues_goes_back(sess):
    full, empty = queue_of(sess, [1, 2, 3]), queue_of(sess, [])
    assert "put back 2 elements" in stop(sess, [full.dequeue_many(2), empty.dequeue()], 0)
    assert held(sess, full) == [1, 2, 3]


def test_an_element_that_was_used_stays_used(sess):
    full, empty, total = queue_of(sess, [1, 2]), queue_of(sess, []), flow.Variable(0)
    sess.run(total.initializer)
    with flow.control_dependencies([total.assign_add(full.dequeue())]):
        stop(sess, empty.dequeue(), 0)
    assert (sess.run(total), held(sess, full)) == (1, [2])


@pytest.mark.parametrize("in_flight", [1, 10])
def test_a_loop_keeps_what_it_passed_on_and_returns_the_rest(sess, in_flight):
    source, sink = queue_of(sess, range(20)), queue_of(sess, [], capacity=3)

    def body(i):
        with flow.control_dependencies([sink.enqueue(source.dequeue())]):
            return i + 1

    stop(sess, flow.while_loop(lambda i: i < 20, body, [0], parallel_iterations=in_flight), 0)
    assert held(sess, sink) + held(sess, source) == list(range(20))


def summing_loop(queue):
    return flow.while_loop(lambda _: True, lambda total: total + queue.dequeue(), [0])


def test_a_loop_whose_result_is_lost_returns_all_its_elements(sess):
    queue = queue_of(sess, [1, 2, 3])
    stop(sess, summing_loop(queue), 0)
    assert held(sess, queue) == [1, 2, 3]


def test_a_loop_that_took_too_many_to_keep_says_how_many_are_lost(sess, monkeypatch):
    monkeypatch.setattr(run, "MOST_KEPT", 4)
    queue = queue_of(sess, range(12))
    said, left = stop(sess, summing_loop(queue), 0), held(sess, queue)
    assert f"lost {12 - len(left)} elements" in said and left == list(range(12))[-len(left) :]


def test_a_batch_that_went_in_only_in_part_says_how_many_are_lost(sess):
    source, sink = queue_of(sess, range(6)), queue_of(sess, [], capacity=2)
    assert "lost 3 elements" in stop(sess, sink.enqueue_many(source.dequeue_many(5)), 0)
    assert (held(sess, source), held(sess, sink)) == ([5], [0, 1])


def test_an_ops_own_error_drops_the_bad_element(sess):
    queue = queue_of(sess, [0, 2])
    inverse = 6 // queue.dequeue()
    with pytest.raises(flow.errors.InvalidArgumentError):
        sess.run(inverse)
    assert sess.run(inverse) == 3


def test_a_timeout_stops_a_run_with_no_loop(sess):
    y, calls = flow.constant(1.0), []
    for _ in range(20):
        y = flow.py_func(lambda v: calls.append(time.sleep(0.03)) or v, [y], flow.float32)
    stop(sess, y, 50)
    assert len(calls) <= 2


def test_both_executors_leave_a_blocked_loop_in_the_same_state():
    queue, count = flow.FIFOQueue(1, flow.int32, [[]]), flow.Variable(0)

    def body(i, _):
        with flow.control_dependencies([count.assign_add(1)]):
            following = i + 1
        return following, queue.dequeue()

    loop, counts = flow.while_loop(lambda i, _: i < 50, body, [0, 0]), set()
    for executor in ("tokens", "python"):
        sess = flow.Session(executor=executor)
        sess.run(count.initializer)
        stop(sess, loop, 0)
        counts.add(sess.run(count))
    assert len(counts) == 1


@pytest.mark.parametrize("in_flight", [1, 10])
@pytest.mark.parametrize("carried", [1, 2])
def test_an_element_that_waits_in_a_loop_variable_goes_back(sess, carried, in_flight):
    source, sink = queue_of(sess, range(5)), queue_of(sess, [])

    def body(i, *line):
        newest = source.dequeue()
        with flow.control_dependencies([sink.enqueue(line[0])]):
            return i + 1, *line[1:], flow.identity(newest)

    starts = [0] + [-1] * carried
    stop(sess, flow.while_loop(lambda i, *_: i < 9, body, starts, parallel_iterations=in_flight), 0)
    assert [n for n in held(sess, sink) if n >= 0] + held(sess, source) == list(range(5))


def test_a_batch_that_went_in_only_in_part_costs_later_iterations_nothing(sess):
    source, sink = queue_of(sess, range(12)), queue_of(sess, [], capacity=4)

    def body(i, _):
        with flow.control_dependencies([sink.enqueue_many(source.dequeue_many(3))]):
            done = flow.constant(True)
        return i + 1, done

    assert "lost 2 elements" in stop(sess, flow.while_loop(lambda i, _: i < 4, body, [0, True]), 0)
    assert (held(sess, sink), held(sess, source)) == ([0, 1, 2, 3], list(range(6, 12)))


def test_elements_that_were_too_many_to_keep_are_not_lost_once_they_are_used(sess, monkeypatch):
    monkeypatch.setattr(run, "MOST_KEPT", 2)
    queue, total = queue_of(sess, range(8)), flow.Variable(0)
    loop = flow.while_loop(lambda i, _: i < 8, lambda i, n: (i + 1, n + queue.dequeue()), [0, 0])
    with flow.control_dependencies([total.assign(loop[1])]):
        said = stop(sess, queue.dequeue(), 0)
    assert "The run lost" not in said
