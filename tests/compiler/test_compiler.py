"""The generated source, and the ways in which it must behave like the token executor."""

import _thread
import signal
import threading

import numpy as np
import pytest

import dataflow as flow
from dataflow.compiler.compiled import Compiled
from dataflow.compiler.native import NativePrinter
from dataflow.engine.plan import Plan
from dataflow.runtime.program import Programs

EXECUTORS = ["tokens", "python", "native"]


def euclid():
    x, y = (flow.placeholder(flow.int32, [], name=name) for name in "xy")
    return x, y, flow.while_loop(lambda a, b: b > 0, lambda a, b: (b, a % b), [x, y])[0]


def endless():
    return flow.while_loop(lambda i: i < 1, lambda i: i * i, [flow.constant(0)])


def test_a_loop_reads_as_a_person_would_write_it():
    assert flow.to_python(euclid()[2]).splitlines()[3:] == [
        "def graph(run, x, y):",
        "    a, b = x, y",
        "    while b > INT_0:",
        "        a, b = b, FloorMod(a, b)",
        "        if run.alarms: run.check()",
        "    return [a]",
    ]


@pytest.mark.parametrize("executor", EXECUTORS)
@pytest.mark.parametrize("also_needed", [False, True])
def test_a_loop_reuses_a_parameter_only_if_nothing_else_needs_it(executor, also_needed):
    n = flow.placeholder(flow.int32, [], name="n")
    fetches = [flow.while_loop(lambda n: n < 10, lambda n: n * 2, [n]), *[n + 0] * also_needed]
    assert ("n_1" in flow.to_python(fetches)) == also_needed
    assert flow.Session(executor=executor).run(fetches, {n: 3}) == [12, 3][: len(fetches)]


def test_brackets_keep_the_graphs_grouping():
    a, b, c = (flow.placeholder(flow.float32, [], name=name) for name in "abc")
    assert "return [(a - (b - c)) * -(a + b)]" in flow.to_python((a - (b - c)) * -(a + b))


def test_names_and_strings_from_the_graph_never_become_code():
    names = ["import", "run", "np", "os.system", "1", "x-y", "x_y", "max", "graph", "None"]
    inputs = [flow.placeholder(flow.string, [], name=name) for name in names]
    joined = flow.string_join([*inputs, "'); raise SystemExit #\n"], separator='"""')
    assert "SystemExit" not in flow.to_python(joined)
    feed = dict(zip(inputs, names, strict=True))
    results = [flow.Session(executor=e).run(joined, feed) for e in ("tokens", "python")]
    assert results[0] == results[1]


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_constants_keep_every_bit(dtype):
    info = np.finfo(dtype)
    values = [0.1, -0.0, 0.0, 1 / 3, info.max, info.smallest_subnormal, np.inf, np.nan]
    x = flow.placeholder(dtype, [])
    got = flow.Session(executor="python").run([x * dtype(v) for v in values], {x: 1})
    assert np.array(got).tobytes() == np.array(values, dtype).tobytes()


def test_an_error_is_the_same_on_every_executor():
    n = flow.placeholder(flow.int32, [])
    _, y = flow.while_loop(lambda i, _: i < 9, lambda i, y: (i + 1, y + 12 // (n - i) * 2), [0, 0])
    messages = set()
    for executor in EXECUTORS:
        with pytest.raises(flow.errors.InvalidArgumentError) as caught:
            flow.Session(executor=executor).run(y, {n: 3})
        messages.add(str(caught.value))
    (message,) = messages
    assert "`while/floordiv`" in message
    assert "iteration 3" in message


def test_an_error_after_an_effect_names_its_op_and_does_not_repeat_the_effect():
    count, x = flow.Variable(0), flow.placeholder(flow.float32, [None])
    with flow.control_dependencies([count.assign_add(1)]):
        bad = x * 2 + flow.ones([3])
    sess = flow.Session(executor="python")
    sess.run(count.initializer)
    with pytest.raises(flow.errors.InvalidArgumentError) as caught:
        sess.run(flow.tanh(bad) * x, {x: [1, 2]})
    assert caught.value.op is bad.op
    assert sess.run(count) == 1


def test_a_constant_error_in_an_untaken_branch_stays_there():
    go = flow.placeholder(flow.bool, [])
    y = flow.cond(go, lambda: flow.constant(1) // 0, lambda: 7)
    assert flow.Session(executor="python").run(y, {go: False}) == 7


@pytest.mark.parametrize("executor", EXECUTORS)
def test_a_timeout_stops_an_endless_loop(executor):
    with pytest.raises(flow.errors.DeadlineExceededError):
        flow.Session(executor=executor).run(endless(), options=flow.RunOptions(timeout_in_ms=30))


@pytest.fixture
def interruptible():
    """A shell starts a background job with interrupts ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("executor", EXECUTORS)
def test_an_interrupt_or_a_close_stops_an_endless_loop(executor, interruptible):
    loop, sess = endless(), flow.Session(executor=executor)
    with pytest.raises(flow.errors.DeadlineExceededError):  # so that it is compiled already
        sess.run(loop, options=flow.RunOptions(timeout_in_ms=1))
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.05, _thread.interrupt_main).start()
        sess.run(loop)
    with pytest.raises(flow.errors.CancelledError):
        threading.Timer(0.2, sess.close).start()
        sess.run(loop)


def test_nesting_deeper_than_python_allows_falls_back():
    def nested(depth, x):
        if depth == 0:
            return x + 1
        return flow.while_loop(
            lambda i, _: i < 1, lambda i, x: (i + 1, nested(depth - 1, x)), [0, x]
        )[1]

    shallow, deep = nested(18, flow.constant(0)), nested(30, flow.constant(0))
    assert flow.Session(executor="python").run([shallow, deep]) == [1, 1]
    assert flow.to_python(shallow).count("while ") == 18
    with pytest.raises(ValueError, match="nest more deeply"):
        flow.to_python(deep)


def test_a_merge_of_two_live_inputs_falls_back_and_takes_the_first():
    value, index = flow.raw_ops.Merge(inputs=[flow.constant(5), flow.constant(6)])
    assert flow.Session(executor="python").run([value, index]) == [5, 0]


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "int64", "float32", "float64"])
def test_native_loops_keep_exact_dtype_behaviour(dtype):
    def body(i, x):
        grown = x * x * 3 + flow.cast(i, dtype) - 1
        return i + 1, flow.cond(flow.equal(i % 5, 4), lambda: x % 7 + 1, lambda: grown)

    x = flow.placeholder(dtype, [])
    _, y = flow.while_loop(lambda i, _: i < 29, body, [0, x])
    tokens, native = (flow.Session(executor=e).run(y, {x: 117}) for e in ("tokens", "native"))
    assert native.dtype == tokens.dtype
    np.testing.assert_array_equal(native, tokens)


def test_native_compiles_scalar_loops_and_leaves_others_in_python():
    x, y, gcd = euclid()
    _, vector = flow.while_loop(
        lambda i, _: i < 3, lambda i, v: (i + 1, v * 2), [0, flow.ones([2])]
    )
    got = flow.Session(executor="native").run([gcd, vector], {x: 48, y: 18})
    (program,) = gcd.graph.extension(Programs).cache.values()
    assert program.compiled.source.count("= native_") == 1
    assert (got[0], list(got[1])) == (6, [8, 8])


def test_native_int64_overflow_wraps_and_float_division_by_zero_is_infinite():
    start = flow.placeholder(flow.int64, [])
    wrapped = flow.while_loop(lambda x: x > 0, lambda x: x + x, [start])
    _, infinite = flow.while_loop(
        lambda i, _: i > -1.0, lambda i, s: (i - 1, s + 1 / i), [2.0, 0.0]
    )
    assert flow.Session(executor="native").run([wrapped, infinite], {start: 1}) == [
        -(2**63),
        np.inf,
    ]


@pytest.mark.parametrize("use", ["nothing", "old", "new", "itself"])
def test_a_total_grows_in_place_only_where_nothing_else_can_see_it(use):
    start = flow.placeholder(flow.float32, [2], name="total")

    def body(i, total, kept):
        new = total + (total if use == "itself" else start + 1)
        return i + 1, new, {"old": total, "new": new}.get(use, kept)

    fetches = [*flow.while_loop(lambda i, *_: i < 3, body, [0, start, start])[1:], start * 1]
    assert ("+=" in flow.to_python(fetches)) == (use == "nothing")
    fed = np.float32([1, 2])
    tokens, python = (flow.Session(executor=e).run(fetches, {start: fed}) for e in EXECUTORS[:2])
    assert np.array_equal(tokens, python)
    assert fed.tolist() == [1, 2]


@pytest.mark.parametrize("fault", ["empty", "overflowed", "closed"])
def test_a_misused_stack_gives_one_message_on_both_executors(fault):
    stack = flow.Stack(flow.int32, max_size=0 if fault == "overflowed" else -1)
    with flow.control_dependencies([stack.close()] if fault == "closed" else []):
        misuse = stack.push(1) if fault == "overflowed" else stack.pop()
    causes = set()
    for executor in EXECUTORS[:2]:
        with pytest.raises(flow.errors.InvalidArgumentError, match=fault) as caught:
            flow.Session(executor=executor).run(misuse + 1)
        causes.add((caught.value.cause, caught.value.op))
    assert len(causes) == 1


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64"])
def test_native_gives_the_bits_that_numpy_gives(dtype):
    exact = [flow.square, flow.negative, lambda x: x * x - x + 3, lambda x: x % 7, lambda x: x % -3]
    exact += [lambda x, to=to: flow.cast(x, to) for to in ("float32", "float64", "bool")]
    rounded = [flow.sin, flow.exp, flow.tanh, flow.log, flow.sign, lambda x: flow.maximum(x, 0)]
    if "float" in dtype:
        exact += [flow.sqrt, flow.floor, flow.ceil, flow.is_nan, flow.is_inf, flow.is_finite]
        values = [0.0, -0.0, np.inf, -np.inf, np.nan, 1e-40, 3e38, -6.0, 7.0]
        values += list(np.random.default_rng(0).normal(size=40) * 10)
    else:
        rounded, values = [], [0, -1, 5, 2**24 + 1, np.iinfo(dtype).min, np.iinfo(dtype).max]
    x = flow.placeholder(dtype, [])

    # The input is a loop variable, or the compiler would take these ops out of the loop.
    def once(functions):
        starts = [flow.zeros([], f(x).dtype) for f in functions]
        return flow.while_loop(
            lambda i, *_: i < 1,
            lambda i, v, *_: [i + 1, v, *[f(v) for f in functions]],
            [0, x, *starts],
        )[2:]

    fetches = [*once(exact), *[once([f])[0] for f in rounded]]
    tokens, native = (flow.Session(executor=e) for e in ("tokens", "native"))
    for value in values:
        assert repr(native.run(fetches, {x: value})) == repr(tokens.run(fetches, {x: value}))
    assert Compiled(Plan(fetches, feeds=[x]), NativePrinter).source.count("= native_") == 1


@pytest.mark.parametrize("executor", EXECUTORS)
@pytest.mark.parametrize("where", ["op", "copy", "constant", "branch", "variable", "exit"])
def test_a_claim_about_a_shape_is_checked_where_it_is_live(executor, where):
    x, go = flow.placeholder(flow.float32, [None]), flow.placeholder(flow.bool, [])

    def claimed(tensor, place):
        if where == place:
            tensor.set_shape([2])
            claims.append(tensor.op)
        return tensor

    def body(i, v):
        return i + 1, claimed(v, "variable") + 1

    claims, open_constant = [], flow.placeholder_with_default([1.0, 2.0, 3.0], [None])
    y = claimed(flow.identity(claimed(x * 1, "op")), "copy")
    y = flow.cond(go, lambda: claimed(flow.identity(y), "branch"), lambda: y)
    y = claimed(flow.while_loop(lambda i, _: i < 2, body, [0, y])[1], "exit")
    fetches = [y, claimed(flow.identity(open_constant), "constant")]
    sess = flow.Session(executor=executor)
    with pytest.raises(flow.errors.InvalidArgumentError, match="set_shape said") as caught:
        sess.run(fetches, {x: [1, 2, 3], go: True})
    assert [caught.value.op] == claims
    right = [1, 2, 3] if where == "branch" else [1, 2]
    assert sess.run(y, {x: right, go: False})[0] == 3


def test_repeated_constant_and_invariant_work_is_done_once():
    x, w = flow.placeholder(flow.float32, [2], name="x"), flow.placeholder(flow.float32, [2], "w")

    def body(i, y):
        return i + 1, flow.cond(flow.constant(2) > 1, lambda: y, lambda: -y) * flow.exp(
            w
        ) + flow.exp(w)

    source = flow.to_python(flow.while_loop(lambda i, _: i < 9, body, [0, x])[1])
    before, _, inside = source.partition("while ")
    assert (before.count("np.exp"), inside.count("np.exp"), inside.count("else")) == (1, 0, 0)


@pytest.mark.parametrize("grows", [False, True])
def test_a_backward_loop_finds_its_gradient_array_once_unless_that_may_grow(grows):
    x = flow.placeholder(flow.float32, [3])

    def body(i, array):
        return i + 1, array.write(i, flow.sin(x[i]))

    empty = flow.TensorArray(flow.float32, 0 if grows else 3, dynamic_size=grows)
    stacked = flow.while_loop(lambda i, _: i < 3, body, [0, empty])[1].stack()
    slopes = [flow.gradients(y, x)[0] for y in (stacked, stacked * stacked)]
    assert flow.to_python(slopes).count("TensorArrayGrad(") == (4 if grows else 2)
    found = [flow.Session(executor=e).run(slopes, {x: [1, 2, 3]}) for e in ("python", "tokens")]
    np.testing.assert_array_equal(*found)


def test_a_gradient_array_found_in_one_branch_is_found_again_in_the_other():
    x, side = flow.placeholder(flow.float32, [2]), flow.placeholder(flow.bool, [])
    array = flow.TensorArray(flow.float32, 2).unstack(x)
    (slope,) = flow.gradients(flow.cond(side, lambda: array.read(0), lambda: array.read(1)), x)
    sess = flow.Session(executor="python")
    found = [sess.run(slope, {x: [1, 2], side: chosen}).tolist() for chosen in (True, False)]
    assert found == [[1, 0], [0, 1]]


@pytest.mark.parametrize("clears", [False, True])
@pytest.mark.parametrize("executor", ["tokens", "python"])
def test_stacking_a_whole_array_clears_it_as_single_reads_would(executor, clears):
    array = flow.TensorArray(flow.float32, 2, clear_after_read=clears).unstack([1.0, 2.0])
    with flow.control_dependencies([array.stack()]):
        again = array.read(1)
    if clears:
        with pytest.raises(flow.errors.InvalidArgumentError, match="twice"):
            flow.Session(executor=executor).run(again)
    else:
        assert flow.Session(executor=executor).run(again) == 2


@pytest.mark.parametrize("shapes", [[(5, 1), (1, 1)], [(None, None), (None, None)]])
def test_a_product_with_a_single_zero_keeps_its_nans(shapes):
    a, b = (flow.placeholder(flow.float32, shape) for shape in shapes)
    found = flow.Session(executor="python").run(a @ b, {a: np.full((5, 1), np.nan), b: [[0]]})
    assert np.isnan(found).all()
