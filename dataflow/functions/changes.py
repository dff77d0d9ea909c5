"""Refusing what a block changes besides its function's names.

Python runs a block once to build it into a branch or a loop, whatever the graph will do. What the
block does to its function's names can become edges. Any other change, such as a longer list, would
be wrong for most runs. So we look at all that the block can reach, before it runs and after.
"""

import contextlib
import inspect
import types
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from dataflow.base.errors import mistake
from dataflow.engine.context import Context
from dataflow.engine.tensor import Operand
from dataflow.functions.frames import EMPTY, active
from dataflow.functions.sources import codes_in, is_rewritten, is_users


@contextlib.contextmanager
def refused(
    block: Callable[..., Any], where: Context, allowed: Iterable[types.CellType]
) -> Iterator[None]:
    """Raise at the end if anything that `block` can reach has changed, but for `allowed`."""
    free = set(map(id, allowed))
    watched = [(path, thing) for path, thing in reachable([("", block)]) if id(thing) not in free]
    before = [_fingerprint(path, thing) for path, thing in watched]
    yield
    for (path, thing), was in zip(watched, before, strict=True):
        if (now := _fingerprint(path, thing)) != was:
            changed = min((at for at, _ in {*now} ^ {*was}), default=path)
            raise _refuse_change(path, changed, thing, where)


def cells_of(function: Any) -> dict[str, types.CellType]:
    return dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))


def contents(cell: types.CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return EMPTY


def _parts(path: str, thing: Any) -> list[tuple[str, Any]]:
    """The objects that Python code can reach from `thing` in one step, with how to spell each."""
    if isinstance(thing, list | tuple | set | deque):
        return [(path, part) for part in thing]
    if isinstance(thing, dict):
        return [(f"{path}[{key!r}]", part) for key, part in thing.items()]
    if isinstance(thing, types.CellType):
        return [(path, contents(thing))]
    if isinstance(thing, types.MethodType | types.BuiltinMethodType):
        return [(path, thing.__self__)]
    if isinstance(thing, types.FunctionType):
        return _used_by(thing)
    if isinstance(thing, Operand | int | float | str):
        return []
    is_namespace = isinstance(thing, type | types.ModuleType)
    if isinstance(thing, types.SimpleNamespace) or is_users(thing if is_namespace else type(thing)):
        return _attributes(path, thing)
    return [(path, getattr(thing, "__dict__", {}).get("__wrapped__"))]  # under a decorator


def _used_by(function: types.FunctionType) -> list[tuple[str, Any]]:
    cells = cells_of(function).items()
    if not (is_users(function) or is_rewritten(function)):  # but it may wrap one that is
        return [(name, cell) for name, cell in cells if inspect.isfunction(contents(cell))]
    used = [name for code in codes_in(function.__code__) for name in code.co_names]
    defaults = [(function.__name__, each) for each in function.__defaults__ or ()]
    return [*cells, *defaults, *((name, function.__globals__.get(name)) for name in used)]


def _attributes(path: str, thing: Any) -> list[tuple[str, Any]]:
    """The attributes of an object, a class or a module, and the classes that it has more from."""
    kinds = thing.__mro__ if isinstance(thing, type) else type(thing).__mro__
    found = dict(getattr(thing, "__dict__", {}))
    for kind in filter(is_users, type(thing).__mro__):
        slots = [name for name, part in vars(kind).items() if inspect.ismemberdescriptor(part)]
        found |= {name: getattr(thing, name, None) for name in slots}
    # Python keeps notes of its own under names such as `__annotations__`.
    own = {name: part for name, part in found.items() if name[:2] != "__" or callable(part)}
    return [*((f"{path}.{name}", own[name]) for name in own), *((k.__name__, k) for k in kinds)]


def reachable(found: list[tuple[str, Any]]) -> list[tuple[str, Any]]:
    """Adds all that these things lead to. Holding it also keeps its ids from being used again."""
    seen = {id(thing) for _, thing in found}
    for path, thing in found:
        for entry in _parts(path, thing):
            if id(entry[1]) not in seen and not isinstance(entry[1], int | float | str):
                seen.add(id(entry[1]))
                found.append(entry)
    return found


def _fingerprint(path: str, thing: Any) -> list[tuple[str, Any]]:
    if isinstance(thing, np.ndarray):
        return [(path, hash(thing.tobytes()))]
    plain = int | float | str
    return [(at, v if isinstance(v, plain) else id(v)) for at, v in _parts(path, thing)]


def _refuse_change(path: str, name: str, thing: Any, where: Context) -> Exception:
    cause = (
        f"`{name}` is changed in {where}. Python runs that code once, to build it, so the change "
        "would happen once, whatever the graph does in a run."
    )
    fix = "keep the value in a plain local name, or in a flow.Variable."
    if isinstance(thing, types.CellType) and name in active.frame.own:
        fix = "call what sets it in a statement of its own, and not in a test or an expression."
    elif isinstance(thing, dict):
        fix = f"make a new dict, as in `{path} = {{**{path}, key: value}}`."
    elif isinstance(thing, np.ndarray):
        fix = f"make it a tensor first, with flow.constant({path})."
    elif isinstance(thing, list | set | deque):
        fix = "collect values in a flow.TensorArray, as in `items = items.write(i, value)`."
    return mistake(ValueError, cause, fix)
