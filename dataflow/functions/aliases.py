"""Refusing a change to a list or a dict that, in some runs, is the same one as another.

After `y = a if test else b`, Python's `y` is `a` itself or `b` itself. The graph's `y` is a new
list, of Merges. No code can tell the difference until it changes one and still holds the other.
"""

from typing import Any, NamedTuple

from dataflow.base import nest
from dataflow.base.errors import mistake
from dataflow.functions import changes, sources
from dataflow.functions.frames import active

CROWDED = 50  # with more records than this, those of lists that no name reaches are dropped


class Alias(NamedTuple):
    value: Any
    contents: list[int]
    origins: set[object]  # a mark for each of Python's lists that it may be


def _contents(value: Any) -> list[int]:
    return list(map(id, [*value, *value.values()] if isinstance(value, dict) else value))


def note(new: Any, old: Any) -> None:
    """Record that in some runs each list or dict in `new` is the matching one in `old`."""
    if nest.is_nested(old):
        if not isinstance(old, tuple):
            was = active.aliases.setdefault(id(old), Alias(old, _contents(old), {object()}))
            now = active.aliases.setdefault(id(new), Alias(new, _contents(new), set()))
            now.origins.update(was.origins)
        for key in old if isinstance(old, dict) else range(len(old)):
            note(new[key], old[key])


def checked(result: Any = None) -> Any:
    """Called after each statement that may have changed a list, and on what a `return` gives."""
    aliases: dict[int, Alias] = active.aliases
    changed = [each for each in aliases.values() if _contents(each.value) != each.contents]
    if changed or len(aliases) > CROWDED:
        names = {id(thing): f"`{path}`" for path, thing in changes.reachable(sources.in_scope())}
        held = [each for each in aliases.values() if id(each.value) in names]
        for one in changed:
            for other in held:
                if other is not one and other.origins & one.origins:
                    raise _refuse(one.value, other.value, names)
            del aliases[id(one.value)]
        if len(aliases) > CROWDED:
            for key in aliases.keys() - names.keys():
                del aliases[key]
    return result


def _refuse(changed: Any, other: Any, names: dict[int, str]) -> Exception:
    kind = type(changed).__name__
    cause = (
        f"{names.get(id(changed), 'A value')} is changed here, and a test of a tensor decides "
        f"whether it is the same {kind} as {names[id(other)]}. Python cannot know now whether to "
        "change both."
    )
    return mistake(ValueError, cause, "change a copy, as in `items = items.copy()`.")
