import random

import numpy as np
import pytest

import dataflow as flow
from dataflow.records import bulk
from tests.records.helpers import (
    DTYPES,
    assert_fails,
    example,
    feature,
    files,
    plain,
    public,
    random_batch,
    results,
    run,
    sequence,
    write,
)

Invalid = flow.errors.InvalidArgumentError
Fixed, Var, Steps = flow.FixedLenFeature, flow.VarLenFeature, flow.FixedLenSequenceFeature


@pytest.fixture
def both_ways(monkeypatch):
    """Parses a batch in bulk and record by record, which must agree, even in their errors."""

    def both_ways(records, spec):
        parsed, outcomes = flow.parse_example(np.array(records, object), spec), []
        for least in (1, 10**9):
            monkeypatch.setattr(bulk, "MIN_RECORDS", least)
            try:
                outcomes.append(plain(run(parsed)))
            except Invalid as error:
                outcomes.append(str(error))
        assert outcomes[0] == outcomes[1]
        return outcomes[0]

    return both_ways


def test_random_batches_parse_alike_in_bulk_and_one_by_one(both_ways):
    rng, refused = random.Random(0), 0
    for _ in range(150):
        records, spec = random_batch(rng)
        refused += isinstance(both_ways(records, spec(flow)), str)
    assert 5 < refused < 75


def test_a_good_batch_is_not_read_one_by_one(monkeypatch):
    monkeypatch.delattr("dataflow.records.parse_ops.parse_batch")
    spec = {
        "n": Fixed([], flow.int64, 9),
        "x": Var(flow.float32),
        "s": Steps([], flow.string, True),
    }
    parsed = run(flow.parse_example([example(n=[1], x=[0.5]), example(s=[b"a"])] * 4, spec))
    assert parsed["n"].tolist() == [1, 9] * 4 and parsed["s"].tolist() == [[b""], [b"a"]] * 4
    assert parsed["x"].indices.tolist() == [[0, 0], [2, 0], [4, 0], [6, 0]]


def test_a_damaged_record_does_not_spill_into_its_neighbours(both_ways):
    rng = random.Random(1)
    spec = {"n": Var(flow.int64), "x": Fixed([], flow.float32, 0.0), "s": Var(flow.string)}
    for _ in range(120):
        records = [example(n=[k, 300], x=[k / 2], s=[b"ab"]) for k in range(3)]
        bad, at = bytearray(records[1]), rng.randrange(len(records[1]))
        bad[at:] = rng.choice([b"", bytes([rng.randrange(32)]) + bad[at + 1 :]])
        found = both_ways([records[0], bytes(bad), records[2]], spec)
        assert "record 1 (from 0)" in found if isinstance(found, str) else found["x"][0][2] == 1


@pytest.mark.parametrize(
    ("record", "values"),
    [
        (example(n=[1]) + example(n=[2]), [2]),  # joined Examples merge, and the last key wins
        (example(n=[bulk._MARKERS["int64_list"]]), [bulk._MARKERS["int64_list"]]),
        (bytes.fromhex("0a0d 0a0b 0a016e 1206 1a04 0803 0804"), [3, 4]),  # not packed
        (bytes.fromhex("0a0e 0a07 1205 1a03 0a0107 0a03 0a016e"), []),  # no key, then no value
        (example(n=feature([])), []),
        (b"", []),
    ],
)
def test_unusual_encodings_give_their_values(both_ways, record, values):
    found = both_ways([example(n=[5]), record, example(n=[6])], {"n": Var(flow.int64)})
    assert found["n"][1][0] == [5, *values, 6]


def test_one_record_gives_the_shapes_of_its_spec():
    spec = {
        "grid": Fixed([2, 2], flow.int64),
        "name": Fixed([], flow.string),
        "rate": Fixed([], flow.float32, flow.constant(2.0) * 2),
        "tags": Var(flow.string),
    }
    parsed = flow.parse_single_example(example(grid=[1, 2, 3, 4], name=[b"a\0"], tags=[b"t"]), spec)
    found = run(parsed)
    assert parsed["grid"].shape == [2, 2] and found["grid"].tolist() == [[1, 2], [3, 4]]
    assert (found["name"], found["rate"], found["tags"].values.tolist()) == (b"a\0", 4, [b"t"])


@pytest.mark.parametrize(
    ("spec", "facts"),
    [
        ({"label": Fixed([], flow.float32)}, ["`label` holds 1 int64 value", "float32 was asked"]),
        ({"lable": Fixed([], flow.int64)}, ["`lable`", "required", "has `label`", "default_value"]),
        ({"labels": Fixed([], flow.int64)}, ["did you mean `label`?"]),
        ({"label": Steps([2], flow.int64, True)}, ["`label`", "rows of shape [2]"]),
    ],
)
def test_an_error_names_the_key_what_it_holds_and_what_was_asked(spec, facts):
    assert_fails(Invalid, lambda: run(flow.parse_single_example(example(label=[1]), spec)), *facts)


def test_mistakes_in_a_spec_are_refused_while_building():
    def parse(wanted, record=b""):
        return lambda: flow.parse_single_example(record, {"x": wanted})

    assert_fails(TypeError, parse(Fixed([], flow.int32)), "flow.int64", "flow.cast")
    assert_fails(ValueError, parse(Fixed([None], flow.int64)), "VarLenFeature")
    assert_fails(ValueError, parse(Fixed([2], flow.int64, [1, 2, 3])), "default_value of `x`")
    assert_fails(ValueError, parse(Var(flow.int64), [b"", b""]), "flow.parse_example")
    assert_fails(TypeError, parse(Var(flow.int64), flow.train.Example()), "SerializeToString")


def test_a_batch_of_sequences_is_padded_and_gives_its_lengths():
    records = [sequence({"id": [1]}, xy=[[1, 2], [3, 4]], w=[[], [b"a"]]), sequence({"id": [2]})]
    steps = {"xy": Steps([2], flow.int64, allow_missing=True), "w": Var(flow.string)}
    parsed = flow.io.parse_sequence_example(records, {"id": Fixed([], flow.int64)}, steps)
    context, lists, lengths = run(parsed)
    assert context["id"].tolist() == [1, 2] and lengths["xy"].tolist() == [2, 0]
    assert lists["xy"].tolist() == [[[1, 2], [3, 4]], [[0, 0], [0, 0]]]
    assert lists["w"].indices.tolist() == [[0, 1, 0]]


def test_sparse_features_pass_through_a_batching_queue(tmp_path):
    path = write(tmp_path / "ids", [example(ids=ids) for ids in ([1, 2], [], [3])])
    record = flow.TFRecordReader().read(files(path)).value
    batch = flow.train.batch(flow.parse_single_example(record, {"ids": Var(flow.int64)}), 3)
    (dense,) = results(flow.sparse_tensor_to_dense(batch["ids"], -1))
    assert dense.tolist() == [[1, 2], [-1, -1], [3, -1]]


def test_the_public_iris_file_gives_its_known_answers():
    records = flow.TFRecordReader().read_up_to(files(public("iris_test.tfrecords")), 99).value
    spec = {"features": Fixed([4], flow.float32), "label": Fixed([], flow.float32)}
    (found,) = results(flow.parse_example(records, spec))
    assert found["features"][0] == pytest.approx([7.2, 3.6, 6.1, 2.5])
    assert found["label"].tolist() == [2, 2, 0, 2, 0, 0, 1, 1, 1, 2, 2, 1, 1, 0, 2]


def test_the_public_taxi_file_gives_its_known_answers():
    path = public("taxi.tfrecords.gz")
    records = list(flow.python_io.tf_record_iterator(path, "GZIP"))
    spec = {"fare": Fixed([], flow.float32), "company": Var(flow.string)}
    found = run(flow.parse_example(records, spec | {"trip_seconds": Fixed([], flow.int64, -1)}))
    assert found["fare"].sum(dtype=float) == pytest.approx(43758.05)
    assert found["trip_seconds"].sum() == 2901119 and len(found["company"].values) == 2479
    assert found["company"].dense_shape.tolist() == [3750, 1]
    required = flow.parse_example(records, {"trip_seconds": Fixed([], flow.int64)})
    assert_fails(Invalid, lambda: run(required), "`trip_seconds`", "record 2936")


def test_the_public_ranking_file_gives_its_known_answers():
    record = flow.TFRecordReader().read(files(public("ranking_sequences.tfrecord"))).value
    steps = {"pos": Var(flow.int64), "label": Var(flow.int64)}
    parsed = flow.parse_single_sequence_example(
        record, {"query_str": Fixed([], flow.string)}, steps
    )
    found = list(results(parsed))
    context, lists = found[0]
    assert len(found) == 1500 and context["query_str"] == b"3G1ETXRM0969A"
    assert (lists["pos"].values.tolist(), lists["label"].values.tolist()) == ([2, 1], [1, 0])
    shapes = sorted(lists["pos"].dense_shape.tolist() for _, lists in found)
    assert (shapes[0], shapes[-1]) == ([1, 2], [1, 19])


@pytest.mark.parametrize("seed", range(40))
def test_a_stream_of_like_records_parses_as_each_would_alone(seed):
    rng = random.Random(seed)
    numbers = rng.choice([range(100), range(200, 9000), range(-5, 300)])
    make = {float: rng.random, int: lambda: rng.choice(numbers), bytes: lambda: rng.randbytes(3)}
    plans = {key: (rng.choice(list(make)), rng.choice([[], [], [1], [2, 3]])) for key in "abc"}
    spec = {key: Fixed(plans[key][1], DTYPES[plans[key][0]]) for key in "ab"}
    record = flow.placeholder(flow.string, [])
    parsed = flow.parse_single_example(record, spec)
    alone, streaming = flow.Session(executor="tokens"), flow.Session(executor="python")
    for _ in range(30):
        features = {
            key: [make[kind]() for _ in range(int(np.prod(shape)))]
            for key, (kind, shape) in plans.items()
        }
        data = bytearray(example(**features))
        if rng.random() < 0.3:
            data[rng.randrange(len(data))] = rng.randrange(256)
        outcomes = []
        for sess in alone, streaming:
            try:
                outcomes.append(repr(plain(sess.run(parsed, {record: bytes(data)}))))
            except Invalid as error:
                outcomes.append(error.cause)
        assert outcomes[0] == outcomes[1]


def test_a_sparse_placeholder_knows_the_shape_that_it_was_given():
    matrix = flow.sparse_placeholder(flow.float32, [4, 6])
    assert run(matrix.dense_shape).tolist() == matrix.shape.as_list() == [4, 6]
    assert flow.sparse_placeholder(flow.float32, [None, 6]).shape.as_list() == [None, 6]


def test_an_error_gives_the_name_of_its_record():
    spec, good, bad = {"n": flow.FixedLenFeature([], flow.int64)}, example(n=[1]), example(m=[1])
    for parsed in [
        flow.parse_example([good, bad], spec, example_names=["ash", "elm"]),
        flow.parse_single_example(bad, spec, example_names="elm"),
        flow.parse_single_sequence_example(bad, spec, example_name="elm"),
    ]:
        with pytest.raises(flow.errors.InvalidArgumentError, match="name is 'elm'"):
            run(parsed)


def test_a_sparse_feature_needs_an_index_for_each_value_in_each_record():
    records = [example(i=[1, 2], v=[5]), example(i=[3], v=[6, 7])]
    parsed = flow.parse_example(records, {"s": flow.SparseFeature("i", "v", flow.int64, 4)})
    assert_fails(flow.errors.InvalidArgumentError, lambda: run(parsed), "as many indices")


def test_a_loops_invariant_for_a_sparse_tensor_gives_its_rank():
    def loop(rank):
        start = [0, flow.SparseTensor([[1]], [1.0], [4])]
        shapes = [flow.TensorShape([]), flow.TensorShape([rank])]
        return flow.while_loop(lambda n, _: n < 2, lambda n, v: [n + 1, v], start, shapes)[1]

    assert run(loop(1)).values.tolist() == run(loop(None)).values.tolist() == [1.0]
    assert_fails(ValueError, lambda: loop(3), "invariant")


@pytest.mark.parametrize(
    ("floats", "fits"),
    [
        ("0a08 0000803f 00000040", True),  # packed, as usual
        ("0d0000803f 0d00000040", True),  # one by one
        ("1001 0a04 0000803f 0a04 00000040 1002", True),  # in two runs, among unknown fields
        ("0a04 0000803f 1001 1002", False),  # as many bytes as two floats would take
        ("0a0c 0000803f 00000040 00000040", False),
    ],
)
def test_one_record_gives_its_floats_however_they_are_encoded(floats, fits):
    record = flow.train.Example()
    record.features.feature["x"].float_list.MergeFromString(bytes.fromhex(floats))
    spec = {"x": flow.FixedLenFeature([2, 1], flow.float32)}
    parsed = flow.parse_single_example(record.SerializeToString(), spec)["x"]
    if fits:
        assert flow.Session().run(parsed).tolist() == [[1], [2]]
    else:
        with pytest.raises(flow.errors.InvalidArgumentError, match="asks for 2"):
            flow.Session().run(parsed)
