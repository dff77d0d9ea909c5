"""Tensors in dicts and sets, which find a tensor by its identity and never by its value.

That is right for a `feed_dict`, where a tensor stands for itself. It is wrong where a tensor stands
for a number, as in `prices[n]`, and there it is refused.
"""

import itertools
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from dataflow.base import dtypes, nest
from dataflow.base.errors import mistake
from dataflow.engine.tensor import Operand, Tensor
from dataflow.functions.builtins import has_tensor

KEYS_SEARCHED = 100  # for a tensor, when the key is a Python value. A long table then stays fast.


def _is_scalar(value: Any) -> bool:
    """Whether this tensor may be one number or string. Python has no arrays as keys."""
    return isinstance(value, Tensor) and not value.shape.rank


def _is_same(a: Any, b: Any) -> bool:
    return a is b or (isinstance(a, tuple) and isinstance(b, tuple) and a == b)


def _may_equal(a: Any, b: Any, among_tensors: bool) -> bool:
    if isinstance(a, tuple) and isinstance(b, tuple) and len(a) == len(b):
        return all(x is y or _may_equal(x, y, among_tensors) for x, y in zip(a, b, strict=True))
    if not isinstance(a, Operand):
        return _may_equal(b, a, among_tensors) if isinstance(b, Operand) else bool(a == b)
    if isinstance(b, Operand):
        alike = _is_scalar(a) and _is_scalar(b) and a.dtype is b.dtype and not a.dtype.is_floating
        are_fed = all(each.op.type.startswith("Placeholder") for each in (a, b))
        return among_tensors and alike and not are_fed
    if a.dtype is dtypes.string:
        names_a_tensor = isinstance(b, str) and a.graph.has_operation(b.rpartition(":")[0])
        return isinstance(b, str | bytes) and not names_a_tensor
    return isinstance(b, int | float | np.number | np.bool_)


def rivals(key: Any, keys: Collection[Any], storing: bool = False) -> list[Any]:
    """The other keys that Python tells apart from `key`, though in a run they may equal it."""
    if not has_tensor(key):
        keys = list(filter(has_tensor, itertools.islice(keys, KEYS_SEARCHED)))
    others = [other for other in keys if not _is_same(key, other)]
    is_a_miss = not storing and len(others) == len(keys)
    return [other for other in others if _may_equal(key, other, is_a_miss)]


def check(key: Any, keys: Collection[Any], storing: bool = False) -> Any:
    if found := rivals(key, keys, storing):
        cause = (
            f"Python must know now whether {key!r} equals {found[0]!r}, and only a run can tell."
        )
        fix = (
            "compare them with `==` in an `if`, or look the value up with flow.gather. "
            "If you mean the tensor itself and not its value, use its `.name`."
        )
        raise mistake(TypeError, cause, fix)
    return key


def _check_members(members: Any) -> Any:
    for tensor in filter(_is_scalar, nest.flatten(members)):
        cause = f"A set needs the value of {tensor!r} now, and only a run can give it."
        fix = "use a list, or flow.unique. If you mean the tensor itself, use its `.name`."
        raise mistake(TypeError, cause, fix)
    return members


def distinct(made: Any) -> Any:
    """A new set or dict, unless a run could show that two of its keys are one."""
    if isinstance(made, set | frozenset):
        _check_members(list(made))
    else:
        for key in filter(has_tensor, made):
            is_counted = isinstance(made, Counter)
            check(key, [other for other in made if other is not key], storing=not is_counted)
    return made


@dataclass
class _Checked:
    table: dict[Any, Any]

    def __getitem__(self, key: Any) -> Any:
        return self.table[check(key, self.table)]

    def __setitem__(self, key: Any, value: Any) -> None:
        self.table[check(key, self.table, storing=True)] = value

    def __delitem__(self, key: Any) -> None:
        del self.table[check(key, self.table)]


def indexed(thing: Any) -> Any:
    """What stands before the brackets in `thing[key]`."""
    return _Checked(thing) if isinstance(thing, dict) else thing


def with_checks(builtin: Any) -> Any:
    """`builtin`, with a check of its keys if it makes or searches a dict, a set or a list."""
    owner = getattr(builtin, "__self__", None)
    if builtin in (set, frozenset, dict, Counter):
        return lambda *args, **kwargs: distinct(builtin(*args, **kwargs))
    searches = (
        ("get", "pop", "setdefault") if isinstance(owner, dict) else ("count", "index", "remove")
    )
    if isinstance(owner, dict | list | tuple) and builtin.__name__ in searches:
        return lambda key, *args, **kwargs: builtin(check(key, owner), *args, **kwargs)
    if isinstance(owner, set | frozenset):
        return lambda *args: builtin(*_check_members(args))
    return builtin
