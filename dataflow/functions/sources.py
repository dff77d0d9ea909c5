"""From a function to its text, and from the rewritten text to a function again."""

import __future__

import ast
import functools
import inspect
import linecache
import sys
import sysconfig
import traceback
import types
import weakref
from collections.abc import Iterator
from typing import Any

from dataflow.base.errors import mistake
from dataflow.functions.jumps import fill
from dataflow.functions.rewriting import Rewriter, first_line

_LIBRARIES = (*map(sysconfig.get_path, ["stdlib", "purelib", "platlib"]), "<frozen")
_PAUSES = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
# By id, because a cell that runs again makes equal code, which may outlive the first.
_rewritten: weakref.WeakValueDictionary[int, types.CodeType] = weakref.WeakValueDictionary()


def is_users(thing: Any) -> bool:
    """Whether a function, class or module is the user's own, and not a library's."""
    module = inspect.getmodule(thing)
    name, file = getattr(module, "__name__", ""), getattr(module, "__file__", None) or ""
    if isinstance(thing, types.FunctionType):
        name, file = thing.__globals__.get("__name__", ""), thing.__code__.co_filename
    ours = name.partition(".")[0] in ("dataflow", *sys.builtin_module_names)
    return not ours and not file.startswith(_LIBRARIES)


def is_rewritten(function: Any) -> bool:
    """Whether this was defined inside a rewritten function, and so was rewritten with it."""
    return isinstance(function, types.FunctionType) and id(function.__code__) in _rewritten


def in_scope() -> list[tuple[str, Any]]:
    """The names that the rewritten functions now under way can read, with their values."""
    found: list[tuple[str, Any]] = []
    for frame, _ in traceback.walk_stack(sys._getframe()):
        if id(frame.f_code) in _rewritten:
            used = [name for code in codes_in(frame.f_code) for name in code.co_names]
            found += [*frame.f_locals.items(), *((n, frame.f_globals.get(n)) for n in used)]
    return found


def can_rewrite(function: Any) -> bool:
    """Whether this is a plain function, not rewritten yet, whose text is at hand."""
    if not isinstance(function, types.FunctionType):
        return False
    code = function.__code__
    has_text = linecache.getlines(code.co_filename, function.__globals__)
    return bool(has_text) and not code.co_flags & _PAUSES and not is_rewritten(function)


def codes_in(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from codes_in(constant)


class Translation:
    """The text of one `def` or `lambda`, and its rewritten code."""

    def __init__(self, function: types.FunctionType) -> None:
        self.original, self.namespace = function.__code__, function.__globals__
        self.file = self.original.co_filename
        if self._is_stale():
            linecache.checkcache(self.file)
            if self._is_stale():
                cause = f"{self.file} has changed since `{function.__name__}` was loaded from it."
                raise mistake(ValueError, cause, "reload the module, or restart Python.")

    def _is_stale(self) -> bool:
        self.lines = linecache.getlines(self.file, self.namespace)
        # A cell has no time of change, since it cannot change. Pytest alters the code it loads.
        entry: Any = linecache.cache.get(self.file, (0, None))
        if entry[1] is None or "@pytest_ar" in self.namespace:
            return False
        return self.original not in _compiled("".join(self.lines))

    def tree(self) -> Any:
        """A new syntax tree of the function, as it was written."""
        code = self.original
        spots = [(line, column) for line, _, column, end in code.co_positions() if end]
        found = None
        for node in ast.walk(ast.parse("".join(self.lines))):
            if isinstance(node, ast.FunctionDef) and node.name == code.co_name:
                if first_line(node) == code.co_firstlineno:
                    return node
            elif isinstance(node, ast.Lambda) and code.co_name == "<lambda>":
                # Lambdas can share a line. This is the innermost that holds all of the code.
                body: Any = node.body
                start, end = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
                if node.lineno == code.co_firstlineno and all(start <= at < end for at in spots):
                    found = node
        return found

    def rewrite(self, noting: bool) -> tuple[ast.FunctionDef, str]:
        """The rewritten tree, and the name by which it knows the module of rules."""
        tree = self.tree()
        if isinstance(tree, ast.Lambda):
            written, tree = tree, fill("def anonymous(): return X", tree, X=tree.body)
            tree.args, tree.end_lineno = written.args, written.end_lineno
        rewriter = Rewriter(tree, self._is_library, (self.file, self.lines) if noting else None)
        rewriter.rewrite(tree)
        tree.decorator_list = []
        return tree, rewriter.build

    def _is_library(self, name: str) -> bool:
        found = self.namespace.get(name)
        return inspect.ismodule(found) and not is_users(found) and name in self.original.co_names

    @functools.cached_property
    def code(self) -> types.CodeType:
        """The new code. It is compiled inside a function and a class like those around the old,
        so that it finds the same closure cells and spells `self.__private` alike."""
        tree, build = self.rewrite(noting=True)
        *around, _ = self.original.co_qualname.split(".")
        classes = [a for a, b in zip(around, [*around[1:], ""], strict=False) if "<" not in a + b]
        owner, free = (classes or ["_"])[-1], self.original.co_freevars
        declared = "pass" if owner in free else f"global {owner}"
        header = f"def outer({', '.join([*free, build])}):\n {declared}\n class {owner}: pass"
        outer = fill(header, tree)
        outer.body[1].body = [tree]
        futures = self.original.co_flags & __future__.annotations.compiler_flag
        codes = list(codes_in(compile(ast.Module([outer], []), self.file, "exec", futures, True)))
        _rewritten.update({id(code): code for code in codes})
        return next(code for code in codes if code.co_qualname.endswith(f"{owner}.{tree.name}"))

    def bind(self, function: types.FunctionType, rules: types.ModuleType) -> types.FunctionType:
        """The rewritten twin of `function`, with the same globals, defaults and closure."""
        cells = dict(zip(self.original.co_freevars, function.__closure__ or (), strict=True))
        closure = tuple(cells.get(name, types.CellType(rules)) for name in self.code.co_freevars)
        twin = types.FunctionType(self.code, function.__globals__, closure=closure)
        twin.__defaults__, twin.__kwdefaults__ = function.__defaults__, function.__kwdefaults__
        twin.__qualname__ = function.__qualname__
        return twin


@functools.lru_cache(maxsize=8)
def _compiled(text: str) -> list[types.CodeType]:
    return list(codes_in(compile(text, "", "exec", dont_inherit=True)))


_translations: dict[tuple[str, types.CodeType], Translation] = {}


def translation_of(function: types.FunctionType) -> Translation:
    key = function.__code__.co_filename, function.__code__
    found = _translations.get(key)
    if found is None or found.original is not function.__code__:
        found = _translations[key] = Translation(function)
    return found
