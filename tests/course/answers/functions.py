import dataflow as flow
from checkers.functions import first_factor, running_totals
from tests.course.answers import right, wrong


@wrong(first_factor, "With n = 4,")
@flow.function
def misses_a_square(n):
    factor = 2
    while factor * factor < n:
        if n % factor == 0:
            return factor
        factor += 1
    return n


@wrong(first_factor, "Stop as soon")
@flow.function
def tries_them_all(n):
    smallest = n
    for factor in range(2, n):
        if n % factor == 0:
            smallest = min(smallest, factor)
    return smallest


@right(first_factor)
def by_hand(n):
    return flow.while_loop(lambda factor: n // factor * factor < n, lambda factor: factor + 1, [2])


def collecting(stops, skips):
    @flow.function(shape_invariants={"totals": [None]})
    def answer(xs, limit):
        total, totals = 0, flow.zeros([0], flow.int32)
        for x in xs:
            total += x
            if stops(total, limit):
                break
            if not skips(total, limit):
                totals = flow.concat([totals, [total]], 0)
        return totals

    return answer


@wrong(running_totals, "should be")
def stops_at_the_limit_itself(xs, limit):
    return collecting(flow.greater_equal, lambda *_: False)(xs, limit)


@wrong(running_totals, "should be")
def skips_and_goes_on(xs, limit):
    return collecting(lambda *_: False, flow.greater)(xs, limit)


@right(running_totals)
def with_a_growing_tensor(xs, limit):
    return collecting(flow.greater, lambda *_: False)(xs, limit)


@wrong(running_totals, "`Cumsum` op")
@flow.function
def only_counts_in_its_loop(xs, limit):
    totals, count = flow.cumsum(xs), 0
    for total in totals:
        if total > limit:
            break
        count += 1
    return totals[:count]


@wrong(running_totals, "all at once")
@flow.function
def has_a_loop_for_show(xs, limit):
    for _ in xs:
        limit += 0
    totals = flow.cumsum(xs)
    return totals[: flow.reduce_sum(flow.cumprod(flow.to_int32(totals <= limit)))]
