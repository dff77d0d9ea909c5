import dataflow as flow
from checkers.patterns import first_over, weighted_mean
from tests.course.answers import right, wrong


@wrong(weighted_mean, "should be")
def never_divides_by_less_than_one(values, weights):
    return flow.reduce_sum(values * weights) / flow.maximum(flow.reduce_sum(weights), 1.0)


@wrong(weighted_mean, "should be")
def adds_a_little(values, weights):
    return flow.reduce_sum(values * weights) / (flow.reduce_sum(weights) + 0.001)


@right(weighted_mean)
def with_a_cond(values, weights):
    total = flow.reduce_sum(weights)
    return flow.cond(total > 0, lambda: flow.reduce_sum(values * weights) / total, lambda: 0.0)


@wrong(first_over, "could stop after")
def keeps_the_first_but_goes_on(items, limit):
    def look(i, found):
        return i + 1, flow.where((items[i] > limit) & (found < 0), i, found)

    return flow.while_loop(lambda i, _: i < flow.size(items), look, [0, -1])[1]


@wrong(first_over, "all at once")
def all_at_once(items, limit):
    over = items > limit
    return flow.where(flow.reduce_any(over), flow.to_int32(flow.argmax(flow.to_int32(over))), -1)


@right(first_over)
def looks_in_the_condition(items, limit):
    size = flow.size(items)

    def goes_on(i):
        return flow.cond(i < size, lambda: items[i] <= limit, lambda: False)

    stop = flow.while_loop(goes_on, lambda i: i + 1, [0])
    return flow.where(stop < size, stop, -1)


@wrong(first_over, "all at once")
def counts_up_to_the_answer_for_show(items, limit):
    found = all_at_once(items, limit)
    end = flow.where(found < 0, flow.size(items), found)
    return flow.where(found < 0, -1, flow.while_loop(lambda i: i < end, lambda i: i + 1, [0]))


@right(first_over)
def compares_first_and_searches_in_the_loop(items, limit):
    over = flow.concat([items > limit, [True]], 0)
    stop = flow.while_loop(lambda i: ~over[i], lambda i: i + 1, [0])
    return flow.where(stop < flow.size(items), stop, -1)
