"""Where Python goes by identity, a function gives Python's result or says why it cannot."""

import collections

import pytest

import dataflow as flow
from tests.functions.programs import define


def text_of(body):
    return "def f(n):\n" + "".join(f"  {line}\n" for line in body.splitlines())


@pytest.mark.parametrize(
    "body",
    [
        "return 1 if (n > 1) is True else 2",
        "return 1 if False is (n > 1) else 2",
        "wanted = True\nreturn 1 if (n > 1) is not wanted else 2",
        "return 1 if (n > 1) is (n > 2) else 2",
        "return 1 if n is True or n is None else 2",
        "s = {1, 2}\nreturn n in s",
        "s = {1, 'one', None, (2, 3)}\nreturn n in s",
        "return (n, 1) in {(2, 1): 'a', (3, 0): 'b'}",
        "return 3 in {n: 1}",
        "return 3 not in {n: 1}.keys()",
        "return n + 1 in {n * 2: 1}",
        "return {'a': 1}.get(n, 7)",
        "d = {}\nfor i in range(3):\n  d[i] = d.get(i - 1, n) + 1\ndel d[0]\nreturn d[2] + len(d)",
        "y = [1] if n > 1 else [2]\ny.append(n)\nreturn y",
        "y = [0, 1]\nfor i in range(n):\n  y = [y[1], y[0] + y[1]]\ny[0] = 9\nreturn y",
        "a, b = [1], [2]\ny = list(a if n > 1 else b)\ny[0] = 5\na[0] = 6\nreturn a + b + y",
        "a = [1]\nif n > 1:\n  n = n + a[0]\na.append(n)\nreturn a",
    ],
)
def test_it_gives_what_python_does(body):
    plain, n = define(text_of(body)), flow.placeholder(flow.int32, [])
    result, session = flow.function(plain)(n), flow.Session()
    assert [session.run(result, {n: i}) for i in range(4)] == [plain(i) for i in range(4)]


CHOSEN = "a, b = [1], [2]\ny = a if n > 1 else b\n"
REFUSED = {
    "return {1: 5, 2: 6}[n]": (2, "equals 1"),
    "d = {1: 5}\nreturn d.get(n, 0)": (3, "equals 1"),
    "d = {(1, 2): 5}\nreturn d.pop((n, 2), 0)": (3, r"equals \(1, 2\)"),
    "d = {1: 5}\nd[n] = 6": (3, "equals 1"),
    "return {n: 5}.get(3, 0)": (2, "3 equals"),
    "return {1: 5}.get(n > 0)": (2, "equals 1"),
    "return {'1': 5}.get(flow.as_string(n))": (2, "equals '1'"),
    "return {n: 5} == {3: 5}": (2, "equals 3"),
    "return len({n: 5, 3: 6})": (2, "equals 3"),
    "d = collections.Counter()\nfor x in n % 2, n % 3:\n  d[x] += 1": (4, "equals"),
    "return len(collections.Counter([n % 2, 1]))": (2, "equals 1"),
    "return [1, 2].count(n)": (2, "equals 1"),
    "return len({n, 3})": (2, "A set"),
    "return len({n * i for i in (1, 2)})": (2, "A set"),
    "return len(set([(n, 1)]))": (2, "A set"),
    "s = {1}\ns.discard(n)": (3, "A set"),
    "s = set()\ns.update([n])": (3, "A set"),
    CHOSEN + "y.append(3)\nreturn a": (4, "`y` .* `a`"),
    CHOSEN + "b[0] = 3\nreturn y": (4, "`b` .* `y`"),
    CHOSEN + "y += [3]\nreturn a": (4, "`y` .* `a`"),
    CHOSEN + "return y.pop() + len(a)": (4, "`y` .* `a`"),
    CHOSEN + "y = y if n > 2 else [3]\ny.clear()": (5, "`y` .* `a`"),
    "a, b = [1], [2]\n(a if n > 1 else b).append(3)": (3, "`a`"),
    "a = {'k': 1}\ny = (a, 1) if n else ({'k': 2}, 2)\ny[0]['k'] = 3": (4, "dict .* `a`"),
    "if n:\n  y = z = [1]\nelse:\n  y = z = [2]\ny[0] = 3\nreturn z": (6, "`y` .* `z`"),
    "a = y = [1]\nfor i in range(n):\n  y = [i]\ny[0] = 3\nreturn a": (5, "`y` .* `a`"),
    "y = outside if n else [2]\ny[0] = 3": (3, "`y` .* `outside`"),
}


@pytest.mark.parametrize("body", REFUSED)
def test_what_only_a_run_could_tell_is_refused_on_its_line(body):
    text, (line, message) = text_of(body), REFUSED[body]
    plain = define(text, flow=flow, collections=collections, outside=[1])
    with pytest.raises((TypeError, ValueError), match=message) as caught:
        flow.function(plain)(flow.placeholder(flow.int32, []))
    assert f"At line {line}: {text.splitlines()[line - 1].strip()}\n  Fix: " in str(caught.value)


def test_a_feed_dict_may_mix_string_placeholders_with_names():
    text, other = flow.placeholder(flow.string, []), flow.placeholder(flow.int32, [])
    feed = {other.name: 1}
    flow.function(lambda: feed.setdefault(text, "a"))()
    assert feed == {other.name: 1, text: "a"}


def test_tensors_can_be_keys_that_stand_for_themselves():
    n, m, k = (flow.placeholder(flow.int32, []) for _ in range(3))
    v, w, mask = flow.Variable(1), flow.Variable(1), flow.constant([True])

    @flow.function
    def look(feed):
        feed[m] = feed.get(m, 4)
        labels, a, b = {}, n + 1, n * 2
        labels[a], labels[b] = "a", "b"
        totals = collections.defaultdict(int)
        for each in v, w, v, flow.sqrt(2.0), flow.sqrt(2.0), mask:
            totals[each] += 1
        found = [feed[n], labels[b], feed.get(k), n in feed, k in feed, "x:0" in feed, totals[v]]
        seen.extend([*found, len({v, w, mask}), mask is True, a is a, [v, w].index(w)])

    feed, seen = {n: 3, "x:0": 0}, []
    look(feed)
    assert seen == [3, "b", None, True, False, True, 2, 3, False, True, 1]
    assert feed[m] == 4
