"""When an optimizer's updates happen, what they touch, and what they refuse."""

import concurrent.futures

import numpy as np
import pytest

import dataflow as flow
from dataflow.engine.executor import Executor
from dataflow.engine.op_table import OPS
from dataflow.engine.operation import needed_by
from dataflow.engine.resources import Run
from dataflow.engine.support.feeds import Request


def in_a_loop(a, b, table):
    start = flow.reduce_sum(flow.gather(table, [0, 0]))
    return flow.while_loop(lambda y: y < 50, lambda y: y * a + b, [start])


def in_a_cond(a, b, table):
    return flow.cond(a > 0, lambda: a * b, lambda: b) * table[1] + b


def at_top_level(a, b, table):
    return a * b + a + flow.gather(table, 1) * b


@pytest.mark.parametrize("model", [at_top_level, in_a_cond, in_a_loop])
@pytest.mark.parametrize("kind", ["GradientDescent", "Adam", "Adagrad"])
def test_the_loss_and_every_gradient_see_the_old_values_under_any_schedule(model, kind):
    variables = [flow.Variable(start) for start in (2.0, 3.0, [1.0, 4.0])]
    loss = model(*variables)
    train = getattr(flow.train, f"{kind}Optimizer")(0.1).minimize(loss)
    start, request = flow.global_variables_initializer(), Request(loss.graph, [loss, train], [])
    outcomes = set()
    for seed in range(12):
        sess = flow.Session()
        sess.run(start)
        before = sess.run(loss)
        (seen,) = Executor(request.wiring, Run(sess.state), [], "random", seed).run()
        assert seen == before
        outcomes.add(str(sess.run(variables)))
    assert len(outcomes) == 1


@pytest.mark.parametrize("executor", ["tokens", "python"])
def test_training_a_lookup_builds_nothing_as_large_as_the_table_and_changes_no_old_value(executor):
    table = flow.Variable(flow.ones([1000, 2]))
    before = flow.identity(table)
    train = flow.train.GradientDescentOptimizer(0.5).minimize(flow.gather(table, [1, 1, 3]))
    assert "UnsortedSegmentSum" not in {
        op.type for op in Request(train.graph, [train], []).plan.ops
    }
    sess = flow.Session(executor=executor)
    sess.run(table.initializer)
    sess.run(train)
    assert sess.run([before, train])[0][:4, 0].tolist() == [1, 0, 1, 0.5]
    assert sess.run(table)[:4, 0].tolist() == [1, -1, 1, 0]


def test_the_gradient_of_a_lookup_can_be_fed_as_rows():
    table, optimizer = flow.Variable([1.0, 2.0]), flow.train.GradientDescentOptimizer(0.5)
    ((rows, _),) = optimizer.compute_gradients(
        flow.gather(table, flow.placeholder(flow.int32, [1]))
    )
    train, sess = optimizer.apply_gradients([(rows, table)]), flow.Session()
    sess.run(table.initializer)
    sess.run(train, {rows: ([4.0], [0], [2])})
    assert sess.run(table).tolist() == [-1, 2]


def test_with_the_graph_gated_no_gradient_is_given_before_all_are():
    a, b, x = flow.Variable(1.0), flow.Variable(2.0), flow.placeholder(flow.float32, [])
    optimizer = flow.train.GradientDescentOptimizer(0.5)
    for gate in (optimizer.GATE_OP, optimizer.GATE_GRAPH):
        (of_a, _), _ = optimizer.compute_gradients(a + b * x, gate_gradients=gate)
        needs_x = x.op in needed_by([of_a.op])
        assert needs_x == (gate == optimizer.GATE_GRAPH)


def test_a_step_can_run_inside_a_loop():
    w = flow.Variable(0.0)
    optimizer = flow.train.MomentumOptimizer(0.25, 0.0)

    def step(i):
        with flow.control_dependencies([i]):
            train = optimizer.minimize(flow.square(w - 4))
        with flow.control_dependencies([train]):
            return i + 1

    done, sess = flow.while_loop(lambda i: i < 2, step, [0]), flow.Session()
    sess.run(flow.global_variables_initializer())
    sess.run(done)
    assert sess.run(w) == 3


def test_an_average_is_restored_in_place_of_its_variable():
    w, step = flow.Variable(1.0, name="w"), flow.train.get_or_create_global_step()
    average = flow.train.ExponentialMovingAverage(0.9)
    assert average.variables_to_restore() == {"w/ExponentialMovingAverage": w, "global_step": step}


def test_dropout_as_a_layer_drops_only_in_training():
    training = flow.placeholder(flow.bool, [])
    y, sess = flow.layers.dropout(np.ones(200), 0.5, seed=1, training=training), flow.Session()
    assert [set(sess.run(y, {training: on})) for on in (False, True)] == [{1}, {0, 2}]


@pytest.mark.parametrize(
    ("program", "kind", "words"),
    [
        ("train.AdamOptimizer().minimize(3.0)", ValueError, "pass the tensor"),
        ("train.AdamOptimizer([0.1, 0.2]).minimize(w * w)", ValueError, "must be a scalar"),
        ("train.AdamOptimizer().apply_gradients([(w, w * w)])", TypeError, "in that order"),
        ("train.AdamOptimizer().minimize(w, gate_gradients=7)", ValueError, "GATE_GRAPH"),
        ("gradients(w, w, aggregation_method='tree')", ValueError, "aggregation_method"),
        ("layers.batch_normalization(x[None], training=True)", ValueError, "how many features"),
        ("train.exponential_decay(0.1, None, 10, 0.5)", ValueError, "global_step is required"),
        ("train.piecewise_constant(0, [5], [0.1])", ValueError, "one value more"),
        ("train.ExponentialMovingAverage(0.9).apply([x])", ValueError, "fixed shape"),
        ("losses.mean_squared_error(x, x[:, None])", ValueError, "incompatible"),
        ("layers.dense(placeholder(float32), 2)", ValueError, "last dimension"),
        ("nn.static_rnn(nn.rnn_cell.GRUCell(2), x)", TypeError, "unstack"),
    ],
)
def test_a_mistake_is_explained(program, kind, words):
    names = {"w": flow.Variable(1.0), "x": flow.placeholder(flow.float32, [None])}
    with pytest.raises(kind, match=words):
        eval(program, vars(flow) | names)


@pytest.mark.parametrize("kind", ["Adam", "RMSProp", "Adagrad", "Adadelta"])
def test_a_large_variable_takes_the_same_steps_as_its_rows_would(kind):
    start = np.random.default_rng(0).normal(size=(70, 15_001)).astype("float32")
    whole, rows = flow.Variable(start), flow.Variable(start[::23])
    loss = flow.reduce_sum(flow.sin(whole)) + flow.reduce_sum(flow.sin(rows))
    train = getattr(flow.train, f"{kind}Optimizer")(0.1).minimize(loss)
    sess = flow.Session()
    sess.run(flow.global_variables_initializer())
    for _ in range(3):
        sess.run(train)
    np.testing.assert_allclose(sess.run(whole)[::23], sess.run(rows), rtol=1e-6)


@pytest.mark.parametrize("size", [3, 1_200_000])
def test_a_step_changes_no_slot_value_that_something_else_still_holds(size):
    v = flow.Variable(flow.ones([size]))
    optimizer = flow.train.AdamOptimizer(0.1)
    step = optimizer.minimize(flow.reduce_sum(v * v))
    mean, copy = optimizer.get_slot(v, "m"), flow.Variable(flow.zeros([size]))
    sess = flow.Session()
    sess.run(flow.global_variables_initializer())
    sess.run(step)
    sess.run(copy.assign(mean))  # both variables now hold the very same array
    sess.run(step)
    np.testing.assert_allclose(sess.run(copy), 0.2, rtol=1e-5)
    np.testing.assert_allclose(sess.run(mean), 0.9 * 0.2 + 0.1 * 1.8, rtol=1e-5)


def test_a_step_that_fails_leaves_its_slots_whole_and_free():
    v, velocity = flow.Variable([1.0, 2.0]), flow.Variable([3.0, 4.0])
    grad = flow.placeholder(flow.float32, [None])
    step = OPS["ApplyMomentum"](v.as_feed(), velocity.as_feed(), 0.1, grad, 0.5)
    sess = flow.Session()
    sess.run(flow.global_variables_initializer())
    with pytest.raises(flow.errors.InvalidArgumentError, match="gradient or a slot"):
        sess.run(step, {grad: [1, 2, 3]})
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        found = pool.submit(sess.run, velocity.assign_add([0.0, 0.0]))
        assert found.result(30).tolist() == [3, 4]


def test_a_step_sees_a_slot_that_is_fed():
    v, velocity = flow.Variable([1.0, 2.0]), flow.Variable([0.0, 0.0])
    step = OPS["ApplyMomentum"](v.as_feed(), velocity.as_feed(), 1.0, [1.0, 1.0], 0.5)
    sess = flow.Session()
    sess.run(flow.global_variables_initializer())
    assert sess.run(step, {velocity: [10, 20]}).tolist() == [-5, -9]
    assert sess.run(velocity).tolist() == [6, 11]
