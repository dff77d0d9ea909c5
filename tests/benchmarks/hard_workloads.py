"""Workloads that suit TensorFlow: large arrays, fused kernels, and `tf.data`.

Run them with `run.py --workloads hard_workloads.py`. Those that read records have no target.
"""

import itertools
import os

import numpy as np

os.environ["TF_USE_LEGACY_KERAS"] = "1"  # TensorFlow finds its recurrent cells in tf-keras

WORKLOADS = {}


def target(ratio):
    def register(build):
        WORKLOADS[build.__name__] = (build, ratio)
        return build

    return register


def _start(*shape):
    values = np.random.default_rng(sum(shape)).normal(size=shape) / np.sqrt(np.prod(shape[:-1]))
    return values.astype("float32")


def _weights(tf, *shape):
    return tf.Variable(_start(*shape))


def _training(tf, network, *input_shape, is_open=False):
    x = tf.placeholder(tf.float32, [None, *input_shape[1:]] if is_open else input_shape)
    loss = tf.reduce_mean(tf.square(network(x) - 0.5))
    train, session = tf.train.AdamOptimizer().minimize(loss), tf.Session()
    session.run(tf.global_variables_initializer())
    data = np.random.default_rng(0).normal(size=input_shape).astype("float32")
    return lambda: session.run([loss, train], {x: data})[0]


def _dense(tf, rows, *widths):
    def network(layer):
        for size in itertools.pairwise(widths):
            layer = tf.tanh(tf.matmul(layer, _weights(tf, *size)))
        return layer

    return _training(tf, network, rows, widths[0])


def _convolutional(tf, images, taps, *channels, stride=1):
    def network(layer):
        for pair in itertools.pairwise([images[-1], *channels]):
            filters = _weights(tf, taps, taps, *pair)
            layer = tf.nn.relu(tf.nn.conv2d(layer, filters, [1, stride, stride, 1], "SAME"))
            if stride == 1:
                layer = tf.nn.max_pool(layer, [1, 2, 2, 1], [1, 2, 2, 1], "SAME")
        return layer

    return _training(tf, network, *images)


def _lstm(tf, steps, rows, features, units):
    def network(inputs):
        weights = _weights(tf, features + units, 4 * units)

        def cell(state, x):
            gates = tf.matmul(tf.concat([x, state[0]], 1), weights)
            keep, take, show, new = tf.split(gates, 4, 1)
            memory = tf.sigmoid(keep) * state[1] + tf.sigmoid(take) * tf.tanh(new)
            return tf.sigmoid(show) * tf.tanh(memory), memory

        return tf.scan(cell, inputs, (tf.zeros([rows, units]), tf.zeros([rows, units])))[0]

    return _training(tf, network, steps, rows, features)


def _dynamic_rnn(tf, kind, rows, steps, features, *units):
    """A recurrent network as most people write it, with an open batch size."""

    def network(inputs):
        cells = tf.nn.rnn_cell.MultiRNNCell([getattr(tf.nn.rnn_cell, kind)(n) for n in units])
        with tf.variable_scope("net", custom_getter=same_start):
            return tf.nn.dynamic_rnn(cells, inputs, dtype=tf.float32)[0]

    def same_start(get, name, **options):
        shape = [int(size) for size in options.pop("shape")]
        return get(name, **options | {"initializer": _start(*shape) / 2})

    return _training(tf, network, rows, steps, features, is_open=True)


def _loop_inputs(shape):
    dice = np.random.default_rng(0)
    x, w = dice.random([size or 8 for size in shape]), dice.random([shape[1]] * 2) / shape[1]
    return x.astype("float32"), w.astype("float32")


def _loop_with_invariant_work(tf, steps, shape, body, is_variable=False):
    """`body(x, w)` works out things from `w` alone, and some things twice."""
    start, weights = _loop_inputs(shape)
    x = tf.placeholder(tf.float32, shape)
    w = tf.Variable(weights) if is_variable else tf.placeholder(tf.float32, weights.shape)
    _, y = tf.while_loop(lambda i, _: i < steps, lambda i, x: (i + 1, body(x, w)), [0, x])
    session, feeds = tf.Session(), {x: start} if is_variable else {x: start, w: weights}
    session.run(tf.global_variables_initializer())
    return lambda: session.run(y, feeds)


@target(1.3)
def adam_on_270_000_weights(tf, tmp):
    return _dense(tf, 100, 784, 256, 256, 10)


@target(1.3)
def adam_on_a_million_weights(tf, tmp):
    return _dense(tf, 32, 1000, 700, 400, 50)


@target(2)
def adam_on_eight_small_layers(tf, tmp):
    return _dense(tf, 16, *[24] * 9)


@target(0.45)
def convolutional_step(tf, tmp):
    return _convolutional(tf, (32, 28, 28, 1), 5, 16, 32)


@target(0.45)
def convolution_in_colour(tf, tmp):
    return _convolutional(tf, (16, 32, 32, 3), 3, 32, 64, 64)


@target(0.45)
def convolution_with_strides(tf, tmp):
    return _convolutional(tf, (8, 45, 60, 3), 4, 12, 24, stride=2)


@target(2.5)
def lstm_step(tf, tmp):
    return _lstm(tf, 50, 16, 8, 32)


@target(2.5)
def lstm_long_and_narrow(tf, tmp):
    return _lstm(tf, 120, 4, 10, 20)


@target(2.5)
def lstm_short_and_wide(tf, tmp):
    return _lstm(tf, 20, 32, 64, 128)


@target(2.5)
def dynamic_rnn_of_lstm_cells(tf, tmp):
    return _dynamic_rnn(tf, "BasicLSTMCell", 12, 45, 14, 36)


@target(2.5)
def dynamic_rnn_of_two_layers(tf, tmp):
    return _dynamic_rnn(tf, "LSTMCell", 6, 25, 7, 28, 18)


@target(2.5)
def dynamic_rnn_of_gru_cells(tf, tmp):
    return _dynamic_rnn(tf, "GRUCell", 20, 32, 12, 40)


@target(8)
def loop_with_invariant_work(tf, tmp):
    def body(x, w):
        mixed = tf.matmul(w, w, transpose_b=True) / tf.reduce_sum(tf.exp(w))
        return tf.tanh(tf.matmul(x, mixed)) + 0.5 * tf.tanh(tf.matmul(x, mixed))

    return _loop_with_invariant_work(tf, 200, [16, 64], body)


@target(8)
def loop_with_a_large_invariant(tf, tmp):
    def body(x, w):
        return tf.tanh(tf.matmul(x, tf.matmul(w, tf.nn.sigmoid(w)))) + tf.square(x) - tf.square(x)

    return _loop_with_invariant_work(tf, 100, [4, 128], body)


@target(8)
def loop_with_open_batch_size(tf, tmp):
    def body(x, w):
        unit = w / tf.sqrt(tf.reduce_sum(tf.square(w), 0, keepdims=True))
        return tf.matmul(tf.sin(x), tf.transpose(unit)) * 0.1 + tf.sin(x)

    return _loop_with_invariant_work(tf, 500, [None, 20], body)


@target(8)
def loop_over_a_variable(tf, tmp):
    def body(x, w):
        moves = tf.nn.softmax(tf.matmul(w, w))
        return 0.5 * (tf.matmul(x, moves) + x)

    return _loop_with_invariant_work(tf, 150, [3, 80], body, is_variable=True)


def _records(tf, count):
    for index in range(count):
        example = tf.train.Example()
        example.features.feature["x"].float_list.value.extend([index / 7] * 64)
        example.features.feature["label"].int64_list.value.append(index % 10)
        yield example.SerializeToString()


def _parse(tf, records):
    spec = {"x": tf.FixedLenFeature([64], tf.float32), "label": tf.FixedLenFeature([], tf.int64)}
    return tf.parse_example(records, spec)


@target(0)
def parse_1024_examples(tf, tmp):
    records, given = np.array(list(_records(tf, 1024)), object), tf.placeholder(tf.string, [None])
    parsed, session = _parse(tf, given), tf.Session()
    return lambda: session.run(parsed, {given: records})["label"]


@target(0)
def batches_beside_tf_data(tf, tmp):
    """Each library's best way to read and parse batches of 256."""
    path = os.path.join(tmp, "examples.tfrecord")
    with tf.python_io.TFRecordWriter(path) as writer:
        for record in _records(tf, 5120):
            writer.write(record)
    if hasattr(tf, "data"):
        dataset = tf.data.TFRecordDataset(path).repeat().batch(256)
        dataset = dataset.map(lambda records: _parse(tf, records)).prefetch(2)
        batch = tf.data.make_one_shot_iterator(dataset).get_next()
    else:
        files = tf.train.string_input_producer([path])
        batch = _parse(tf, tf.TFRecordReader().read_up_to(files, 256)[1])
    session = tf.Session()
    tf.train.start_queue_runners(session, tf.train.Coordinator())
    return lambda: sum(session.run(batch)["label"].sum() for _ in range(20))
