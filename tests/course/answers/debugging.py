import dataflow as flow
from checkers.debugging import average, safe_root
from tests.course.answers import right, wrong


@wrong(safe_root, "Item `[1]")
def clips_at_zero(x):
    return flow.sqrt(flow.maximum(x, 0.0))


@wrong(safe_root, "Item `[1]")
def has_no_gradient_at_all(x):
    return flow.stop_gradient(flow.sqrt(flow.maximum(x, 0.0)))


@wrong(safe_root, "Item `[0]")
def only_the_inner_where(x):
    return flow.sqrt(flow.where(x > 0, x, flow.ones_like(x)))


@right(safe_root)
def multiplies_by_a_mask(x):
    return flow.to_float(x > 0) * flow.maximum(x, 1e-9) ** 0.5


def mean_by_loop(items, counts):
    def add(sums, item):
        return sums + flow.to_float(counts(item)) * flow.stack([item, 1.0])

    sums = flow.foldl(add, items, flow.zeros([2]))
    return sums[0] / sums[1]


@wrong(average, "should be")
def counts_zeros_too(items):
    return mean_by_loop(items, lambda item: item >= 0)


@wrong(average, "Let the loop do")
def throws_the_loop_away(items):
    return flow.reduce_mean(flow.boolean_mask(items, items > 0))


@right(average)
def with_a_fold(items):
    return mean_by_loop(items, lambda item: item > 0)


@wrong(average, "`Mean` op")
def copies_the_items_in_a_loop_for_show(items):
    copied = flow.map_fn(lambda item: item, items)
    return flow.reduce_mean(flow.boolean_mask(copied, copied > 0))


@wrong(average, "all at once")
def does_it_all_in_one_iteration(items):
    def body(i, _):
        return i + 1, flow.reduce_mean(flow.boolean_mask(items, items > 0))

    return flow.while_loop(lambda i, _: i < 1, body, [0, 0.0])[1]


@wrong(average, "should be")
def unrolls_beside_a_loop_for_show(items):
    padded = flow.pad(items, [[0, 8]])
    total = flow.while_loop(lambda x: x > 0, lambda x: x - 1, [2.0])
    total += sum(flow.nn.relu(padded[i]) for i in range(8))
    return total / sum(flow.to_float(padded[i] > 0) for i in range(8))


@right(average)
def drops_the_others_first(items):
    kept = flow.boolean_mask(items, items > 0)
    return flow.foldl(flow.add, kept) / flow.to_float(flow.size(kept))
