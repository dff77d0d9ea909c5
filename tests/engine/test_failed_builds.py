"""A cond or a loop that fails while it is built leaves nothing behind."""

import contextlib
import threading

import pytest

import dataflow as flow


def fail(*_):
    raise KeyError("the user's slip")


def go(x):
    return x.graph.get_tensor_by_name("go:0")


def failing_body(x):
    weight = flow.get_variable("weight", initializer=2.0)
    flow.train.batch([x], 2)
    flow.layers.dense(flow.ones([1, 2]), 2)
    flow.cond(x > 0, lambda: x * weight, lambda: x)
    fail()


BUILDS = {
    "false branch": lambda x: flow.cond(go(x), lambda: x + 1, fail),
    "branches differ": lambda x: flow.cond(go(x), lambda: x + 1, lambda: [x, x]),
    "condition": lambda x: flow.while_loop(fail, lambda v: v, [x]),
    "body": lambda x: flow.while_loop(lambda v: v < 9, failing_body, [x]),
    "dtype": lambda x: flow.while_loop(lambda v: v < 9, lambda v: flow.to_int32(v), [x]),
}


def mended(x):
    def body(v):
        return flow.cond(v > 0, lambda: v * flow.get_variable("weight", initializer=2.0), lambda: v)

    flow.layers.dense(flow.ones([1, 2]), 2)
    return flow.while_loop(lambda v: v < 9, body, [x])


@pytest.mark.parametrize("build", BUILDS.values(), ids=BUILDS)
def test_the_graph_is_as_if_the_failed_build_had_never_been_tried(build):
    def history(fails):
        with flow.Graph().as_default() as graph:
            x = flow.placeholder(flow.float32, [], name="x")
            flow.greater(x, 0, name="go")
            if fails:
                with pytest.raises((KeyError, ValueError, TypeError)):
                    build(x)
            mended(x)
        kept = {key: len(graph.get_collection(key)) for key in ("variables", "queue_runners")}
        return graph.as_graph_def(), kept, [op.name for op in x.consumers()], graph.version

    assert history(fails=True) == history(fails=False)


def test_an_outer_loop_goes_on_after_an_inner_cond_has_failed():
    step = flow.constant(3)

    def body(i):
        with contextlib.suppress(KeyError):
            flow.cond(i > 0, lambda: i + step, fail)  # this brings `step` into the loop
        return i + step

    assert flow.Session().run(flow.while_loop(lambda i: i < 10, body, [0])) == 12


def test_a_tensor_that_escaped_from_a_failed_build_says_so():
    x, kept = flow.constant(1), []
    with pytest.raises(KeyError):
        flow.cond(x > 0, lambda: kept.append(x + 1) or x, fail)
    with pytest.raises(ValueError, match="failed while it was built"):
        flow.add(x, kept[0])


def test_another_threads_ops_are_never_removed():
    x, made = flow.constant(1), []

    def branch():
        other = threading.Thread(target=lambda: made.append(x + 1))
        other.start()
        other.join()
        fail()

    with pytest.raises(KeyError):
        flow.cond(x > 0, branch, lambda: x)
    assert flow.Session().run(made) == [2]


def test_whatever_a_failed_branch_put_in_a_collection_is_taken_out():
    flow.add_to_collection("mine", "earlier")

    def branch():
        flow.add_to_collection("mine", {"loss": flow.constant(1.0)})
        fail()

    with pytest.raises(KeyError):
        flow.cond(flow.placeholder(flow.bool, []), branch, branch)
    assert flow.get_collection("mine") == ["earlier"]
