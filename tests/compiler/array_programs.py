"""Random programs on small matrices, full of views, broadcasts, like ops, loops and gradients."""

import random

import numpy as np

import dataflow as flow


class Program:
    """Every value in a scope has the shape (rows, 4), and `rows` is known only from the feed."""

    def __init__(self, seed):
        self.dice = dice = random.Random(seed)
        self.dtype = dtype = dice.choice([np.float32, np.float32, np.float64])
        self.rows = rows = dice.choice([1, 3, 4, 9])
        self.x = flow.placeholder(dtype, [dice.choice([None, rows]), 4])
        self.steps = flow.placeholder(dtype, [None, dice.choice([None, rows]), 4])
        self.trips = flow.placeholder(flow.int32, [])
        numbers = np.random.default_rng(seed)
        self.w, self.b, self.gates = (
            flow.Variable(numbers.normal(size=shape).astype(dtype) / 2)
            for shape in [(4, 4), (4,), (8, 12)]
        )
        ends = self.block([self.x], 8, depth=2)[-3:]
        loss = flow.reduce_mean(flow.square(flow.add_n(ends)))
        slopes = flow.gradients(loss, [self.x, self.steps, self.w, self.b, self.gates])
        self.fetches = [loss, *ends, ends[0][:, ::-2], *[x for x in slopes if x is not None]]
        self.fetches = [flow.identity(x) for x in self.fetches] + self.fetches
        if any(x is not None for x in slopes[2:]):
            self.fetches.append(flow.train.MomentumOptimizer(0.01, 0.5).minimize(loss))

    def feeds(self, seed):
        numbers = np.random.default_rng(seed)
        x, steps = numbers.normal(size=(self.rows, 4)), numbers.normal(size=(3, self.rows, 4))
        return {self.x: x, self.steps: steps, self.trips: 2}

    def block(self, scope, size, depth):
        scope = list(scope)
        for _ in range(size):
            scope.append(self.step(scope, depth))
        return scope

    def step(self, scope, depth):
        dice = self.dice
        a, b, c = dice.choice(scope[-2:]), dice.choice(scope), dice.choice(scope)
        squash = [flow.sigmoid, flow.sigmoid, flow.tanh, flow.sin, flow.nn.relu]

        def gates():
            parts = flow.split(flow.matmul(flow.concat([a, b], 1), self.gates), 3, 1)
            parts = [dice.choice(squash)(x + 1 if dice.random() < 0.3 else x) for x in parts]
            dice.shuffle(parts)
            return parts[0] * c + parts[1] * parts[2]

        def shuffled():
            parts = flow.split(a, dice.choice([2, 4, [1, 3]]), 1)
            return flow.concat(dice.sample(parts, len(parts)), 1)

        def loop():
            trips = dice.choice([0, 3, self.trips])
            return flow.while_loop(
                lambda i, *_: i < trips,
                lambda i, u, total: (i + 1, inner([u]), total + inner([u])),
                [0, a, b],
                [flow.TensorShape([]), *[flow.TensorShape([None, 4])] * 2],
            )[dice.choice([1, 2])]

        def scan():
            def cell(state, x):
                return flow.ensure_shape(flow.tanh(inner([x, state])), a.shape)

            states = flow.scan(cell, self.steps, a)
            return dice.choice([states[-1], flow.reduce_sum(states, 0)])

        def inner(more):
            return self.block([*scope[-3:], *more], 3, depth - 1)[-1]

        kinds = [
            gates,
            gates,
            shuffled,
            lambda: a + b,
            lambda: a * b - c * b,
            lambda: a * a * 0.5,
            lambda: dice.choice(squash)(a) + dice.choice(squash)(b),
            lambda: flow.nn.bias_add(
                flow.matmul(a, self.w, transpose_b=dice.random() < 0.5), self.b
            ),
            lambda: flow.matmul(a, flow.nn.softmax(self.w * self.w)),
            lambda: a - flow.reduce_mean(b, dice.choice([0, 1]), keepdims=True),
            lambda: a * b[:, :1] + c[0, 1],
            lambda: flow.transpose(flow.tanh(flow.transpose(a)) * flow.transpose(b)),
            lambda: flow.reshape(flow.transpose(a), [-1, 4]) + b[::-1],
            lambda: flow.where(a > b, a, c) + flow.maximum(a, b),
            lambda: flow.nn.dropout(a, 0.75, seed=dice.randrange(1, 9)),
            lambda: a + np.arange(4, dtype=self.dtype),
        ]
        nested = [
            loop,
            scan,
            scan,
            lambda: flow.cond(self.trips > dice.choice([1, 2]), lambda: inner([]), lambda: b),
        ]
        result = dice.choice(kinds + nested * bool(depth))()
        result.set_shape([None, 4])
        return result
