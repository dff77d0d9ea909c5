"""Unrolled code gives the token executor's results bit for bit, or steps aside."""

import collections
import concurrent.futures
import gc
import itertools
import weakref

import numpy as np
import pytest

import dataflow as flow
from dataflow.compiler.unrolling import buffers, finding, kept, recording, stand_ins, stretch
from dataflow.compiler.unrolling.steps import Buffer, Place, Whole
from tests.compiler.array_programs import Program
from tests.compiler.test_shortcuts import bits
from tests.ops import examples
from tests.rewrites.programs import Program as ProgramWithState


@pytest.fixture
def counts(monkeypatch):
    """How often code was recorded, kept and used."""
    counts = collections.Counter()

    def count(owner, name, word):
        method = getattr(owner, name)

        def counting(*arguments):
            result = method(*arguments)
            counts[word] += result is not None
            return result

        monkeypatch.setattr(owner, name, counting)

    count(stretch.Stretch, "record", "recorded")
    count(stretch.Stretch, "unroll", "kept")
    count(stretch.Stretch, "__call__", "used")
    yield counts
    assert counts["kept"] == counts["recorded"], "unrolled code failed its own trial"


@pytest.fixture
def at_once(monkeypatch):
    """Unroll all that can be unrolled, however small, in its first run."""
    monkeypatch.setattr(kept, "SOON", 1)
    monkeypatch.setattr(kept, "LATE", 1)
    monkeypatch.setattr(finding, "FEWEST_CALLS", 1)
    monkeypatch.setattr(stretch, "is_worthwhile", lambda *_: True)


def started(executor="python"):
    sess = flow.Session(executor=executor)
    sess.run(flow.global_variables_initializer())
    return sess


def outcome(sess, fetches, feeds):
    try:
        return list(map(bits, flow.nest.flatten(sess.run(fetches, feeds))))
    except flow.errors.OpError as error:
        return type(error), error.op


def assert_same(fetches, all_feeds):
    tokens, python = started("tokens"), started()
    for feeds in all_feeds:
        assert outcome(python, fetches, feeds) == outcome(tokens, fetches, feeds)
    return python


def code_of(sess):
    return [code for code in sess.state.extension(kept.Kept).code.values() if code]


def calls_of(sess):
    return [call for code in code_of(sess) for calls in code.rounds for call in calls]


def twice(fetches):
    """A value that is needed twice has a statement of its own, and so can be in a stretch."""
    return [fetches, flow.nest.map_structure(flow.identity, fetches)]


def lstm(x=None, units=8, keep=1):
    x = flow.placeholder(flow.float32, [None, None, 3]) if x is None else x
    flow.set_random_seed(1)
    cell = flow.nn.rnn_cell.DropoutWrapper(flow.nn.rnn_cell.LSTMCell(units), 1, keep)
    loss = flow.reduce_mean(flow.square(flow.nn.dynamic_rnn(cell, x, dtype=flow.float32)[0] - 0.5))
    return x, loss


def trained(loss):
    return [loss, flow.train.AdamOptimizer(0.01).minimize(loss)]


def batch(seed, rows=4, steps=10):
    return np.random.default_rng(seed).normal(size=(rows, steps, 3)).astype(np.float32)


def test_every_op_gives_its_bits_on_numbers_that_it_was_not_unrolled_for(at_once, counts):
    programs = examples.SMOOTH + examples.ROUGH + examples.RANDOM
    for program in programs:
        flow.reset_default_graph()
        flow.set_random_seed(1)
        known = examples.knowledge_for(program)[-1]
        outputs, feeds = examples.build(flow, program, known, lambda x: x.astype(np.float32))
        outputs = flow.nest.flatten(outputs)
        if program in examples.SMOOTH:
            slopes = flow.gradients(outputs, [x for x in feeds if x.dtype.is_floating])
            outputs += [slope for slope in slopes if slope is not None]
        mirrored = {x: np.flip(value) for x, value in feeds.items()}
        scaled = {x: v * np.float32(-1.5) if x.dtype.is_floating else v for x, v in feeds.items()}
        assert_same(twice(outputs), [feeds, mirrored, scaled, feeds])
    assert counts["used"] > 3 * len(programs)


@pytest.mark.parametrize("seed", range(25))
def test_random_training_steps_give_the_same_bits(seed, at_once, counts):
    program = Program(seed)
    assert_same(program.fetches, map(program.feeds, range(3)))
    assert counts["used"] >= 3


def test_random_programs_with_state_and_errors_do_the_same(at_once, counts):
    for seed in range(25):
        flow.reset_default_graph()
        program = ProgramWithState(seed)
        first, *others = program.feeds()
        assert_same(program.fetches, [first, first | {"x:0": [-3, 0.5]}, *others])
    assert counts["used"] > 50


@pytest.mark.parametrize("extra", ["nothing", "dropout", "summary", "queue"])
def test_a_recurrent_network_is_unrolled_as_people_write_it(extra, counts):
    queue = flow.FIFOQueue(20, flow.float32, [batch(0).shape])
    x, loss = lstm(queue.dequeue() if extra == "queue" else None, keep=0.5 ** (extra == "dropout"))
    summaries = [flow.summary.scalar("loss", loss)] * (extra == "summary")
    fetches, fill = [summaries, trained(loss)], queue.enqueue_many([[*map(batch, range(15))]])
    tokens, python = started("tokens"), started("auto")
    for sess in tokens, python:
        sess.run(fill)
    for seed in range(15):
        feeds = {} if extra == "queue" else {x: batch(seed)}
        assert outcome(python, fetches, feeds) == outcome(tokens, fetches, feeds)
    assert (counts["kept"], counts["used"]) == (1, 15 - kept.SOON + 1)


def test_like_calls_are_batched_and_no_bookkeeping_is_left(at_once):
    x, loss = lstm()
    fetches, sess = trained(loss), started()
    sess.run(fetches, {x: batch(0, steps=50)})
    functions = collections.Counter(
        function for function, *_ in calls_of(sess) if not isinstance(function, Whole)
    )
    assert functions[np.exp] == 50  # one for each step's three gates
    assert functions[np.subtract] < 10  # the slopes of all steps at once
    assert sum(isinstance(function, Whole) for function, *_ in calls_of(sess)) < 20


def test_memory_does_not_grow_with_a_loop_that_keeps_nothing(at_once):
    x, trips = flow.placeholder(flow.float32, [50, 50]), flow.placeholder(flow.int32, [])
    _, y = flow.while_loop(
        lambda i, _: i < trips, lambda i, y: (i + 1, flow.tanh(y @ x) * y + y), [0, x]
    )
    sess = assert_same(y, [{x: np.eye(50), trips: n} for n in (2, 40)])
    few, many = (code.results[0][0].base.nbytes for code in code_of(sess))
    assert few == many < 5 * 50 * 50 * 4


def test_a_result_that_a_variable_holds_is_not_overwritten_by_the_next_run(at_once, counts):
    x, last = flow.placeholder(flow.float32, [3]), flow.Variable([0.0] * 3)
    y = flow.tanh(x) + x
    change = y - last
    with flow.control_dependencies([change]):
        fetches = [change, y, last.assign(y)]
    assert_same(fetches, [{x: [1, 2, 3]}, {x: [4, 5, 6]}, {x: [7, 8, 0]}])
    assert counts["used"] >= 3


def test_an_error_names_its_op_and_draws_no_number_twice(at_once, counts):
    ids, table = flow.placeholder(flow.int32, [2]), flow.constant([1.0, 2.0, 3.0])
    y = flow.gather(table + flow.random_uniform([3], seed=1), ids) * 2
    assert_same(twice(y), [{ids: pair} for pair in ([0, 1], [0, 5], [2, 1])])
    assert counts["used"] == 2


def test_a_shape_that_depends_on_the_numbers_ends_the_unrolling(at_once, counts):
    x = flow.placeholder(flow.float32, [3])
    y = flow.boolean_mask(x + flow.random_uniform([3], seed=1), x > 0) * 2
    values = [[1, 2, -3], [-1, 2, 3], [1, 2, 3], [1, -2, 3]]
    sess = assert_same(twice(y), [{x: value} for value in values])
    assert (counts["used"], code_of(sess)) == (2, [])


def test_a_loop_that_the_numbers_steer_is_not_unrolled(at_once, counts):
    x = flow.placeholder(flow.float32, [2])
    y = flow.while_loop(lambda y: flow.reduce_sum(y) < 100, lambda y: y * 2, [x])
    assert_same(y, [{x: [1, 2]}, {x: [30, 2]}])
    assert not counts["used"]


def test_a_variable_that_is_laid_out_otherwise_is_summed_as_ever(at_once, counts):
    start = np.random.default_rng(0).normal(size=(70, 70)).astype(np.float32)
    v = flow.Variable(start)
    total, turn = flow.reduce_sum(v * v, 0), v.assign(flow.transpose(v))
    tokens, python = started("tokens"), started()
    fetches = twice(total)
    for _ in range(2):
        assert outcome(python, fetches, {}) == outcome(tokens, fetches, {})
        for sess in tokens, python:
            sess.run(turn)
    assert counts["used"]


def test_a_result_with_gaps_keeps_them_for_a_later_sum(at_once, counts):
    x, runs = flow.placeholder(flow.float32, [90, 180]), flow.Variable(0)
    part = flow.tanh(x)[::-1, ::2]
    with flow.control_dependencies([runs.assign_add(1)]):
        totals = [flow.reduce_sum(part), flow.reduce_sum(part, 0), flow.reduce_sum(part, 1)]
    numbers = np.random.default_rng(0).normal(size=(3, 90, 180))
    assert_same(totals, [{x: each} for each in numbers])
    assert counts["used"] >= 3


def test_code_that_reads_a_fed_variable_is_not_unrolled(at_once):
    v = flow.Variable([1.0, 2.0])
    sess = assert_same(twice(flow.tanh(v) * v), [{v: [3, 4]}, {v: [5, 6]}])
    assert np.tanh not in [function for function, *_ in calls_of(sess)]


def test_a_stretch_may_begin_where_a_large_value_is_freed(at_once, counts):
    x, v = flow.placeholder(flow.float32, [2000]), flow.Variable(flow.zeros([2000]))
    doubled = x * 2
    fetches = [v.assign(doubled).op, v.assign_add(doubled).op, twice(flow.tanh(x))]
    sess = started()
    before = counts["used"]
    sess.run(fetches, {x: np.ones(2000)})
    assert counts["used"] == before + 2


def test_a_kernel_that_changes_an_array_under_a_view_is_called_whole():
    def kernel(x):
        fresh = x + x
        view = fresh[:1]
        fresh += x
        return view

    recorder = stand_ins.Recorder()
    result = recorder.follow(kernel, "Odd", recorder.call_whole(lambda: np.float32([1, 2])))
    assert result.value.tolist() == [3]


def test_a_long_loop_is_not_unrolled_even_if_it_leaves_no_step(at_once, counts, monkeypatch):
    monkeypatch.setattr(recording, "MOST_STEPS", 50)
    _, y = flow.while_loop(lambda i, _: i < 60, lambda i, y: (i + 1, y + 1), [0, flow.zeros([2])])
    assert flow.Session().run(y).tolist() == [60, 60]
    assert not counts["used"]


@pytest.mark.parametrize("shape", [[], [1]])
def test_a_power_is_rounded_as_ever(shape, at_once, counts):
    x, y = flow.placeholder(flow.float64, [2]), flow.placeholder(flow.float64, shape)
    fetches = twice([x**y + x, (x[0] * x[1]) ** y])
    bases = [[-np.inf, 1], *np.random.default_rng(0).random((1500, 2))]
    assert_same(fetches, [{x: base, y: np.full(shape, 0.5)} for base in bases])
    assert counts["used"] > 1000


def test_threads_never_draw_the_same_number_twice(at_once):
    ids, y = flow.placeholder(flow.int32, [1]), flow.random_uniform([1], dtype=flow.float64)
    fetches, sess = twice([y, flow.gather(y, ids)]), started()
    sess.run(fetches, {ids: [0]})
    (code,) = code_of(sess)[-1:]
    drawn = []

    def draw_in_another_thread():
        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            drawn.extend(each.item() for each in pool.map(sess.run, [y, y]))

    code.rounds[0].insert(0, (draw_in_another_thread,))
    with pytest.raises(flow.errors.InvalidArgumentError):
        sess.run(fetches, {ids: [7]})
    drawn += [sess.run(y).item() for _ in range(3)]
    assert len({*drawn}) == 5


def test_unrolling_keeps_nothing_alive(at_once, counts):
    with flow.Graph().as_default() as graph, flow.Session(executor="python") as sess:
        x = flow.placeholder(flow.float32, [3, 4, 2000])
        y = flow.nn.softmax(flow.nn.dropout(x, 0.5)) + flow.cumsum(x)
        sess.run(twice(y), {x: np.ones(x.shape)})
    assert counts["used"]
    found = weakref.ref(graph)
    del graph, sess, x, y
    gc.collect()
    assert found() is None
    assert not [each for each in gc.get_objects() if type(each) is stand_ins.StandIn]


def test_a_place_is_found_quickly_after_many_joins():
    chain = [Buffer(8) for _ in range(1000)]
    for inner, outer in itertools.pairwise(chain):
        inner.outer, inner.start = outer, 8
    place = Place(chain[0], 4, (), (), np.dtype("f4"))
    assert {place.located() for _ in range(12)} == {(chain[-1], 4 + 999 * 8)}
    assert chain[0].outer is chain[-1]


def test_threads_that_share_a_session_get_their_own_results(at_once, counts):
    x, loss = lstm()
    fetches, sess = twice(loss), started()
    expected = [started("tokens").run(loss, {x: batch(seed)}) for seed in range(4)]
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda seed: sess.run(fetches, {x: batch(seed % 4)})[0], range(200))
        assert list(found) == expected * 50
    assert counts["used"]


def test_a_timeout_is_noticed_in_unrolled_code(at_once, counts, monkeypatch):
    x = flow.placeholder(flow.float32, [200, 200])
    _, y = flow.while_loop(lambda i, _: i < 300, lambda i, y: (i + 1, flow.tanh(y @ x)), [0, x])
    sess, feeds = started(), {x: np.eye(200)}
    sess.run(y, feeds)
    with pytest.raises(flow.errors.DeadlineExceededError):
        sess.run(y, feeds, flow.RunOptions(timeout_in_ms=1))
    assert counts["used"] == 1
    assert len(code_of(sess)[0].rounds) > 10


def test_further_shapes_are_unrolled_only_after_many_runs(counts):
    x, loss = lstm()
    sess = started()
    for steps in (8, 9):
        for _ in range(kept.LATE - 1):
            sess.run(loss, {x: batch(0, steps=steps)})
    assert counts["kept"] == 1
    sess.run(loss, {x: batch(0, steps=9)})
    assert counts["kept"] == 2


def test_a_session_keeps_no_more_than_its_limit_and_nothing_once_closed(at_once, monkeypatch):
    x, loss = lstm()
    sess = started()
    sess.run(loss, {x: batch(0)})
    monkeypatch.setattr(kept, "MOST_BYTES", 2 * code_of(sess)[-1].bytes)
    for steps in (7, 8, 9):
        sess.run(loss, {x: batch(0, steps=steps)})
    *_, ten, seven, eight, nine = sess.state.extension(kept.Kept).code.values()
    assert (ten, seven, bool(eight), bool(nine)) == (None, None, True, True)
    del eight, nine
    memory = weakref.ref(code_of(sess)[-1])
    sess.close()
    gc.collect()
    assert memory() is None


@pytest.mark.parametrize("limit", ["steps", "memory", "fixed"])
def test_code_past_a_limit_runs_as_it_is(limit, at_once, counts, monkeypatch):
    where = {"steps": stand_ins, "memory": buffers, "fixed": stand_ins}[limit]
    monkeypatch.setattr(where, *("MOST_STEPS", 30) if limit == "steps" else ("MOST_BYTES", 30_000))
    x = flow.placeholder(flow.float32, [1000])

    def body(i, y):
        return i + 1, y + flow.fill([1000], flow.to_float(i))

    y = flow.while_loop(lambda i, _: i < 80, body, [0, x])[1]
    assert_same(y, [{x: np.ones(1000)}])
    assert not counts["used"]


def test_large_weights_with_few_calls_are_not_worth_unrolling(counts):
    x, w = flow.placeholder(flow.float32, [2, 500]), flow.Variable(flow.ones([500, 500]))
    y = flow.while_loop(lambda i, _: i < 9, lambda i, y: (i + 1, flow.tanh(y @ w)), [0, x])[1]
    sess = started()
    for _ in range(2 * kept.SOON):
        sess.run(y, {x: np.ones((2, 500))})
    assert not counts["used"]
