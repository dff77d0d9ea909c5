"""The second step of rewriting: each piece of control flow becomes a call to a rule in `build`.

Whether `n > 1` is a tensor is known only when the function is called. So each block becomes a small
inner function, and the rule decides then whether to run it in Python or to build it into the graph.
New code keeps the line numbers of the old, so ops and errors point at what the user wrote.
"""

import ast
import copy
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from dataflow.functions.jumps import Jumps, fill
from dataflow.functions.liveness import Liveness, Scope, assigned, blocks_of, read, walk

Text = tuple[str, list[str]]  # a file's name, and its lines
_COMPARISONS = {ast.Eq: "equal", ast.NotEq: "not_equal", ast.In: "in_", ast.NotIn: "not_in"}
_COMPARISONS |= {ast.Is: "is_", ast.IsNot: "is_not"}
# Expressions made of these alone have no effect and cannot fail in a run.
_HARMLESS = (
    ast.Name | ast.Load | ast.Constant | ast.Compare | ast.cmpop | ast.BoolOp | ast.boolop
    | ast.UnaryOp | ast.unaryop | ast.BinOp | ast.Add | ast.Sub | ast.Mult
)  # fmt: skip


def _has(kind: Any, *nodes: ast.AST) -> bool:
    return any(isinstance(node, kind) for node in walk(nodes))


def _if_harmless(node: ast.expr) -> str:
    return ", harmless=True" if all(isinstance(each, _HARMLESS) for each in ast.walk(node)) else ""


def first_line(function: ast.FunctionDef) -> int:
    return function.decorator_list[0].lineno if function.decorator_list else function.lineno


def _parameters(function: ast.FunctionDef | ast.Lambda) -> list[str]:
    args = function.args
    every = [*args.posonlyargs, *args.args, args.vararg, *args.kwonlyargs, args.kwarg]
    return [each.arg for each in every if each]


def _declared(kind: type[ast.Global | ast.Nonlocal], nodes: Iterable[ast.AST]) -> list[str]:
    return list(dict.fromkeys(name for n in nodes if isinstance(n, kind) for name in n.names))


class Expressions(ast.NodeTransformer):
    """Rewrites the operators that a tensor cannot overload, and calls."""

    def __init__(self, tree: ast.AST, is_library: Callable[[str], bool]) -> None:
        nodes = list(ast.walk(tree))
        parameters = [node.arg for node in nodes if isinstance(node, ast.arg)]
        self.taken = {*read(tree), *assigned(nodes), *parameters}
        self.is_library = is_library
        self.build = self.fresh("build")
        self.self_name = ""

    def fresh(self, stem: str) -> str:
        """A name that the function does not use yet."""
        names = itertools.chain([stem], (f"{stem}_{n}" for n in itertools.count(2)))
        name = next(name for name in names if name not in self.taken)
        self.taken.add(name)
        return name

    def rule(self, call: str, at: Any, **parts: ast.expr) -> Any:
        """`build.<call>` in place of the expression `at`."""
        visited = {name: self.visit(part) for name, part in parts.items()}
        return ast.copy_location(fill(f"{self.build}.{call}", at, **visited).value, at)

    def tested(self, node: ast.expr) -> ast.expr:
        """Mark an `and` or an `or` of which only the truth matters."""
        if isinstance(node, ast.BoolOp):
            vars(node)["tested"] = True
            for value in node.values:
                self.tested(value)
        return node

    def visit_BoolOp(self, node: ast.BoolOp) -> Any:
        if _has(ast.NamedExpr, *node.values[1:]):  # in a lambda, := would set another name
            return self.generic_visit(node)
        first, *others = node.values
        rest = copy.copy(node)
        rest.values = others
        second = rest if others[1:] else others[0]
        options = _if_harmless(second)
        if hasattr(node, "tested") and not all(isinstance(v, ast.Compare) for v in node.values):
            options += ", as_bool=True"
        name = "and_" if isinstance(node.op, ast.And) else "or_"
        return self.rule(f"{name}(A, lambda: B{options})", node, A=first, B=second)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Any:
        if isinstance(node.op, ast.Not):
            return self.rule("not_(A)", node, A=self.tested(node.operand))
        return self.generic_visit(node)

    def visit_IfExp(self, node: ast.IfExp) -> Any:
        if _has(ast.NamedExpr, node.body, node.orelse):
            return self.generic_visit(node)
        parts = {"T": self.tested(node.test), "A": node.body, "B": node.orelse}
        return self.rule("choose(T, lambda: A, lambda: B)", node, **parts)

    def visit_Compare(self, node: ast.Compare) -> Any:
        left, middle, *others = node.left, *node.comparators
        if not others:
            name = _COMPARISONS.get(type(node.ops[0]))
            if not name or (name.startswith("is") and ast.unparse(middle) == "None"):
                return self.generic_visit(node)
            if isinstance(node.ops[0], ast.In | ast.NotIn) and isinstance(middle, ast.Set):
                # A set would find a tensor by its identity, and not by its value.
                middle = ast.copy_location(ast.Tuple(middle.elts, ast.Load()), middle)
            return self.rule(f"{name}(A, B)", node, A=left, B=middle)
        if _has(ast.NamedExpr, node):
            return self.generic_visit(node)
        # `a < b < c` is `a < b and b < c`, with each of them worked out once and in order.
        simple = isinstance(middle, ast.Name | ast.Constant)
        a, b = left, middle
        if not simple:
            a, b = (fill(self.fresh(stem), node).value for stem in ("left", "middle"))
        pair = [ast.Compare(a, node.ops[:1], [b]), ast.Compare(b, node.ops[1:], others)]
        both = ast.BoolOp(ast.And(), [ast.copy_location(each, node) for each in pair])
        chain = self.visit(ast.copy_location(both, node))
        if simple:
            return chain
        call = f"(lambda {ast.unparse(a)}, {ast.unparse(b)}: C)(A, B)"
        return fill(call, node, A=self.visit(left), B=self.visit(middle), C=chain).value

    def visit_Call(self, node: ast.Call) -> Any:
        if ast.unparse(node) == "super()" and self.self_name:  # it must work in a block too
            return fill(f"super(__class__, {self.self_name})", node).value
        path = ast.unparse(node.func).split(".")
        self.generic_visit(node)
        plain = all(map(str.isidentifier, path)) and path[-1] not in ("Variable", "Counter")
        if not (plain and self.is_library(path[0])):
            node.func = fill(f"{self.build}.callee(F)", node, F=node.func).value
        return node


class Rewriter(Expressions):
    """Rewrites a function. Given its file's `text`, the new code records and checks too."""

    def __init__(self, tree: ast.AST, is_library: Callable[[str], bool], text: Text | None) -> None:
        super().__init__(tree, is_library)
        self.text = text
        self.users_names = set(self.taken)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.FunctionDef:
        if not _has(ast.Yield | ast.YieldFrom, *node.body):
            copy.copy(self).rewrite(node)  # the copy keeps an inner function's facts apart
        return node

    def _checked(self, rule: str, node: Any) -> Any:
        return fill(f"{self.build}.{rule}(X)", node, X=node).value if self.text else node

    def visit_Subscript(self, node: ast.Subscript) -> ast.Subscript:
        self.generic_visit(node)
        node.value = self._checked("indexed", node.value)
        return node

    def visit_Set(self, node: ast.AST) -> Any:
        return self._checked("distinct", self.generic_visit(node))

    visit_SetComp = visit_Dict = visit_DictComp = visit_Set

    def visit_Return(self, node: ast.Return) -> ast.Return:
        node.value = node.value and self._checked("checked", self.visit(node.value))
        return node

    def visit_ClassDef(self, node: ast.AST) -> ast.AST:
        return node

    visit_AsyncFunctionDef = visit_ClassDef

    def rewrite(self, function: ast.FunctionDef) -> None:
        documented = ast.get_docstring(function) is not None and len(function.body) > 1
        docstring, body = function.body[:documented], function.body[documented:]
        parameters = _parameters(function)
        self.self_name = self.self_name or next(iter(parameters), "")
        self.globals, nonlocals = (_declared(k, walk(body)) for k in (ast.Global, ast.Nonlocal))
        # An inner function may be called at any time, so what it shares is always live.
        inner = [node for node in walk(body) if isinstance(node, Scope)]
        self.shared = _declared(ast.Nonlocal, (each for node in inner for each in ast.walk(node)))
        self.always_live = {*nonlocals, *self.shared}.union(*map(_read_from_outside, inner))
        at_risk = Liveness(body, {}).at_start | self.always_live

        jumps = Jumps(self.fresh)
        body = jumps.remove(body)
        self.flags, self.live = jumps.flags, Liveness(body, jumps.flags)
        names = dict.fromkeys(parameters + assigned(body) + nonlocals)
        added = [name for name in names if name not in self.users_names]
        self.names = [name for name in names if name not in added + self.globals] + added
        own = [name for name in self.names if name not in nonlocals]

        # `nonlocal` needs the name to belong to this function. A name that some path may read
        # too early is only declared, so that reading it fails as it would in Python.
        late = [name for name in own if name not in parameters and not _set_first(name, body)]
        start = self._declarations(nonlocals, function)
        start += [fill(f"{name}: object", function) for name in late if name in at_risk]
        if unset := [name for name in late if name not in at_risk]:
            start.append(fill(f"{' = '.join(unset)} = {self.build}.UNSET", function))
        body = self._note(parameters, function) + self._block(body)
        if self.text:
            file, lines = self.text
            first = first_line(function)
            written = tuple(line.rstrip() for line in lines[first - 1 : function.end_lineno])
            place = f"{(function.name, file, first, written)}, {own}, {added}"
            call = fill(f"with {self.build}.calling({place}): pass", function)
            call.body, body = body, [call]
        function.body = docstring + start + body

    def _declarations(self, names: Sequence[str], at: ast.AST) -> list[ast.stmt]:
        groups = {"global": self.globals, "nonlocal": names}
        return [fill(f"{word} {', '.join(group)}", at) for word, group in groups.items() if group]

    def _note(self, names: list[str], at: ast.AST) -> list[ast.stmt]:
        pairs = ", ".join(f"{name}={name}" for name in names if name in self.users_names)
        return [fill(f"{self.build}.assigned({pairs})", at)] if names and self.text else []

    def _block(self, body: list[ast.stmt]) -> list[ast.stmt]:
        lowered = [new for node in body for new in self._statement(node)]
        return lowered or [fill("pass", body[0])]

    def _sets(self, nodes: Sequence[ast.AST]) -> list[str]:
        names = assigned(nodes) + (self.shared if _has(ast.Call, *nodes) else [])
        return [name for name in self.names if name in names]

    def _define(self, stem: str, body: list[ast.stmt], at: ast.stmt, parameter: str = "") -> Any:
        """An inner function that runs these statements on the outer function's names."""
        flags = [name for name in self.flags.get(at, ()) if name not in self._sets(body)]
        function = fill(f"def {self.fresh(stem)}({parameter}): pass", at)
        function.body = self._declarations(self._sets(body) + flags, at) + self._block(body)
        return function

    def _statement(self, node: ast.stmt) -> list[ast.stmt]:
        match node:
            case ast.If() | ast.For():
                return self._control(node)
            case ast.While(test) if not _has(ast.NamedExpr, test):
                return self._control(node)
            case ast.While(test):  # := cannot go in a lambda, so this loop is left to Python
                node.test = fill(" and ".join([*self.flags[node], "T"]), test, T=test).value
            case ast.Global() | ast.Nonlocal() | ast.AnnAssign(value=None):
                return []
            case ast.AnnAssign(target, _, value) if value:  # a nonlocal name takes no annotation
                node = fill("A = B", node, A=target, B=value)
            case ast.Assert(test, message):
                text = message or fill(repr(ast.unparse(test)), node).value
                parts = {"T": self.visit(self.tested(test)), "M": self.visit(text)}
                return [fill(f"{self.build}.assert_(T, lambda: M)", node, **parts)]
            case ast.Raise():
                return [fill(f"{self.build}.check_raise()", node), self.visit(node)]
            case ast.Match(subject):
                node.subject = fill(f"{self.build}.check_match(S)", node, S=subject).value
        if blocks := blocks_of(node):  # `with`, `try` and `match` stay, around rewritten blocks
            rewritten = [self._block(block) for block in blocks]
            for block in blocks:
                block.clear()
            self.generic_visit(node)
            for block, new in zip(blocks, rewritten, strict=True):
                block += new
            return [node]
        targets = node.targets if isinstance(node, ast.Assign) else []
        names = assigned([node.target] if isinstance(node, ast.AugAssign) else targets)
        check = [fill(f"{self.build}.checked()", node)] if self.text else []
        return [self.visit(node), *check, *self._note(names, node)]

    def _control(self, node: ast.If | ast.While | ast.For) -> list[ast.stmt]:
        subject = node.iter if isinstance(node, ast.For) else self.tested(node.test)
        if isinstance(node, ast.For):
            item = self.fresh("item")
            node.body.insert(0, fill(f"T = {item}", node, T=node.target))
        live = self.live.at_head.get(node, self.live.after[node]) | self.always_live
        keep = [name for name in self._sets(node.body + node.orelse) if name in live]
        options = f"keep={keep}" + (f", flags={self.flags[node]}" if self.flags.get(node) else "")
        if isinstance(node, ast.For):
            blocks = [self._define("for_body", node.body, node, item)]
            call = f"for_(S, {blocks[0].name}, {options}, target={ast.unparse(node.target)!r})"
        elif isinstance(node, ast.While):
            blocks = [self._define("while_body", node.body, node)]
            options += _if_harmless(subject) if self.flags[node] else ""
            call = f"while_(lambda: S, {blocks[0].name}, {options})"
        elif node in self.flags:
            blocks = [self._define("rest", node.body, node)]
            call = f"guard({blocks[0].name}, {options})"
        else:
            sides = {"if_true": node.body, "if_false": node.orelse}
            blocks = [self._define(stem, side, node) for stem, side in sides.items() if side]
            call = f"if_(S, {', '.join(block.name for block in blocks)}, {options})"
        # The ops that steer a block point at its test, unless that is on another line.
        statement = fill(f"{self.build}.{call}", node, S=self.visit(subject))
        if subject.lineno == node.lineno:
            ast.copy_location(statement.value, subject)
        return [*blocks, statement]


def _read_from_outside(scope: ast.AST) -> set[str]:
    if isinstance(scope, ast.FunctionDef):
        return read(scope) - {*_parameters(scope), *assigned(scope.body)}
    return read(scope) - set(_parameters(scope) if isinstance(scope, ast.Lambda) else ())


def _set_first(name: str, body: list[ast.stmt]) -> bool:
    """Whether a plain statement sets the name before any block does."""
    return not blocks_of(next(node for node in body if name in assigned([node])))
