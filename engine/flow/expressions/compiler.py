"""Turns Jinja's syntax tree of an expression into nested functions.

Only what is built here can happen, so an expression reaches nothing of Python. It is also several times quicker than
Jinja's own sandbox, which counts when a list node evaluates it for each of a million items.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from operator import eq, ge, gt, le, lt, ne
from typing import Any

from jinja2 import nodes

from engine.errors import ClewError, InvalidInput
from engine.flow.expressions.builtins import DATE_MAKERS, find_builtin
from engine.flow.expressions.operators import (
    ARITHMETIC,
    COMPARISONS,
    NUMBERS,
    check_length,
    child,
    described,
    finite,
    key_of,
    missing_name,
    number_of,
    text_of,
)
from engine.flow.expressions.program import Reads
from engine.flow.expressions.registry import Builtin
from engine.flow.expressions.scope import ALLOWANCE, LARGE, Evaluator, MissingValue, NameScope, counted
from engine.flow.expressions.text_order import may_mislead

_ALLOW_MISSING = ("default", "d", "defined", "undefined")
_PYTHON_COMPARISONS = {"eq": eq, "ne": ne, "gt": gt, "gteq": ge, "lt": lt, "lteq": le}
_SIZED = (str, list, dict)


class ExpressionCompiler:
    """Compiles the expressions of one text, and notes what they read."""

    def __init__(self, text_brace: str = "{") -> None:
        self.reads = Reads()
        self.local_names: set[str] = set()
        self._text_brace = text_brace
        self._may_be_missing = False
        self._tested: set[str] = set()

    def typed(self, text: str) -> str:
        return text.replace(self._text_brace, "{")

    def compile(self, node: nodes.Node) -> Evaluator:
        match node:
            case nodes.Const(value=value):
                constant = self.typed(value) if type(value) is str else finite(value) if type(value) is float else value
                return lambda scope: constant
            case nodes.Name():
                return self._name(node.name)
            case nodes.Getattr():
                return self._field(node.node, node.attr)
            case nodes.Getitem():
                return self._item(node)
            case nodes.List() | nodes.Tuple():
                items = [self.compile(item) for item in node.items]
                if all(isinstance(item, nodes.Const) for item in node.items):
                    constants = [item({}) for item in items]
                    return lambda scope: constants
                return lambda scope: [item(scope) for item in items]
            case nodes.Dict():
                return self._object(node)
            case nodes.Compare():
                return self._comparison(node)
            case nodes.BinExpr():
                return self._binary(node)
            case nodes.UnaryExpr():
                return self._unary(node)
            case nodes.CondExpr():
                test, yes = self.compile(node.test), self.compile(node.expr1)
                no = self.compile(node.expr2 or nodes.Const(None))
                return lambda scope: yes(scope) if test(scope) else no(scope)
            case nodes.Concat():
                return self._concatenation([self.compile(part) for part in node.nodes])
            case nodes.Filter() | nodes.Test() if node.node:
                return self._filter(node, node.node)
            case nodes.Call():
                return self._call(node)
        raise InvalidInput(f"Expressions have no {type(node).__name__.lower()}.")

    def _name(self, name: str) -> Evaluator:
        if name == "null":
            return lambda scope: None
        if name not in self.local_names:
            is_needed = not self._may_be_missing and name not in self._tested
            self.reads.add(Reads({name: is_needed}))

        def look_up(scope: NameScope) -> Any:
            try:
                return scope[name]
            except KeyError:
                raise missing_name(name, scope) from None

        return look_up

    def _field(self, owner: nodes.Node, key: str) -> Evaluator:
        evaluate, path = self.compile(owner), _path(owner)

        def field(scope: NameScope) -> Any:
            value = evaluate(scope)
            try:
                return value[key]
            except (KeyError, TypeError):
                return child(value, key, path)

        if not isinstance(owner, nodes.Name):
            return field
        name = owner.name

        def field_of_name(scope: NameScope) -> Any:
            try:
                return scope[name][key]
            except (KeyError, TypeError):
                return child(evaluate(scope), key, path)

        return field_of_name

    def _item(self, node: nodes.Getitem) -> Evaluator:
        if isinstance(node.arg, nodes.Const) and type(node.arg.value) is str:
            return self._field(node.node, node.arg.value)
        evaluate, path = self.compile(node.node), _path(node.node)
        if not isinstance(node.arg, nodes.Slice):
            key = self.compile(node.arg)
            return lambda scope: child(evaluate(scope), key(scope), path)
        bounds = [self.compile(end or nodes.Const(None)) for end in (node.arg.start, node.arg.stop, node.arg.step)]

        def part(scope: NameScope) -> Any:
            value, ends = evaluate(scope), [bound(scope) for bound in bounds]
            if (
                type(value) not in (str, list)
                or any(type(end) not in (int, type(None)) for end in ends)
                or ends[2] == 0
            ):
                raise InvalidInput(
                    f"[from:to] takes whole numbers, and a text or a list. {path} is {described(value)}."
                )
            return counted(value[slice(*ends)], scope)

        return part

    def _object(self, node: nodes.Dict) -> Evaluator:
        values = [self.compile(pair.value) for pair in node.items]
        if all(isinstance(pair.key, nodes.Const) for pair in node.items):
            fields = [
                (key_of(self.compile(pair.key)({})), value) for pair, value in zip(node.items, values, strict=True)
            ]

            def build(scope: NameScope) -> dict[str, Any]:
                # A comprehension would cost one more call for each item.
                built = {}
                for key, value in fields:
                    built[key] = value(scope)
                return built

            return build
        pairs = list(zip((self.compile(pair.key) for pair in node.items), values, strict=True))
        return lambda scope: {key_of(key(scope)): value(scope) for key, value in pairs}

    def _comparison(self, node: nodes.Compare) -> Evaluator:
        first = self.compile(node.expr)
        steps = [(COMPARISONS[operand.op], self.compile(operand.expr)) for operand in node.ops]
        if len(steps) == 1:
            ((holds, second),) = steps
            if isinstance(node.ops[0].expr, nodes.Const) and node.ops[0].op in _PYTHON_COMPARISONS:
                return _with_constant(first, node.ops[0].op, second({}))
            return lambda scope: holds(first(scope), second(scope), scope)

        def chain(scope: NameScope) -> bool:
            left = first(scope)
            return all(test(left, left := operand(scope), scope) for test, operand in steps)

        return chain

    def _binary(self, node: nodes.BinExpr) -> Evaluator:
        left, right = self.compile(node.left), self.compile(node.right)
        if node.operator == "and":
            return lambda scope: left(scope) and right(scope)
        if node.operator == "or":
            return lambda scope: left(scope) or right(scope)
        calculate = ARITHMETIC[node.operator]

        def binary(scope: NameScope) -> Any:
            value = calculate(left(scope), right(scope))
            return counted(value, scope) if type(value) in _SIZED else value

        return binary

    def _unary(self, node: nodes.UnaryExpr) -> Evaluator:
        operand = self.compile(node.node)
        if node.operator == "not":
            return lambda scope: not operand(scope)
        sign = -1 if node.operator == "-" else 1
        return lambda scope: sign * number_of(operand(scope))

    def _concatenation(self, parts: list[Evaluator]) -> Evaluator:
        def concatenate(scope: NameScope) -> Any:
            # Most results are short, and then a call or a comprehension costs more than the work.
            texts, length = [], 0
            for part in parts:
                texts.append(text := value if type(value := part(scope)) is str else text_of(value))
                length += len(text)
            if length <= LARGE:
                return "".join(texts)
            check_length(str, length)
            return counted("".join(texts), scope)

        return concatenate

    def _filter(self, node: nodes.Filter | nodes.Test, subject: nodes.Node) -> Evaluator:
        found = find_builtin("filter" if isinstance(node, nodes.Filter) else "test", node.name)
        if node.name not in _ALLOW_MISSING:
            return self._apply(found, node, [self.compile(subject)])
        if isinstance(node, nodes.Test) and isinstance(subject, nodes.Name):
            self._tested.add(subject.name)
        with self._allowing_missing():
            evaluate = self.compile(subject)
        is_test = isinstance(node, nodes.Test)

        def or_nothing(scope: NameScope) -> Any:
            try:
                value = evaluate(scope)
            except MissingValue:
                return node.name == "undefined" if is_test else None
            return node.name == "defined" if is_test else value

        return or_nothing if is_test else self._apply(found, node, [or_nothing])

    def _call(self, node: nodes.Call) -> Evaluator:
        if isinstance(node.node, nodes.Getattr):
            return self._apply(find_builtin("method", node.node.attr), node, [self.compile(node.node.node)])
        found = find_builtin("function", node.node.name if isinstance(node.node, nodes.Name) else _path(node.node))
        if found.name == "secret":
            name = node.args[0].value if node.args and isinstance(node.args[0], nodes.Const) else None
            if type(name) is not str:
                raise InvalidInput('A secret is named by plain text, as in secret("API_KEY").')
            self.reads.add(Reads(secrets=[name]))
        elif found.name in ("now", "today"):
            self.reads.clock.add(found.name)
        return self._apply(found, node, [])

    def _apply(self, found: Builtin, node: nodes.Filter | nodes.Test | nodes.Call, first: list[Evaluator]) -> Evaluator:
        if node.dyn_args or node.dyn_kwargs:
            raise InvalidInput("Expressions have no * or ** before an argument.")
        arguments = [*first, *map(self.compile, node.args)]
        keywords = {str(keyword.key): self.compile(keyword.value) for keyword in node.kwargs}
        found.check_arguments(len(arguments), list(keywords))
        # A filter that `map` is given by a name which is not known yet may be any.
        applied = getattr(node.args[0], "value", "date") if found.name == "map" and node.args else found.name
        if applied in DATE_MAKERS:
            self.reads.clock.add("zone")
        call = _caller(found.work, [lambda scope: scope, *arguments] if found.takes_scope else arguments, keywords)

        def apply(scope: NameScope) -> Any:
            try:
                value = call(scope)
            except ClewError:
                raise
            except (TypeError, ValueError, ArithmeticError, LookupError, AttributeError, AssertionError) as error:
                raise InvalidInput(f"{found.usage} can't work with these values: {error}.") from None
            if type(value) in _SIZED and len(value) > LARGE:
                scope[ALLOWANCE].made(value)
            return value

        return apply

    @contextmanager
    def _allowing_missing(self) -> Iterator[None]:
        before, self._may_be_missing = self._may_be_missing, True
        yield
        self._may_be_missing = before


def _with_constant(evaluate: Evaluator, comparison: str, constant: Any) -> Evaluator:
    """The commonest condition, which Python gets right by itself while the two are of one kind."""
    quick, careful = _PYTHON_COMPARISONS[comparison], COMPARISONS[comparison]
    is_plain_text = type(constant) is str and (comparison in ("eq", "ne") or not may_mislead(constant))
    alike = NUMBERS if type(constant) in NUMBERS else (str,) if is_plain_text else ()

    def compare(scope: NameScope) -> Any:
        value = evaluate(scope)
        return quick(value, constant) if type(value) in alike else careful(value, constant, scope)

    return compare


def _caller(work: Callable[..., Any], arguments: list[Evaluator], keywords: dict[str, Evaluator]) -> Evaluator:
    """The usual calls build no list of arguments, which halves their time."""
    match arguments:
        case [only] if not keywords:
            return lambda scope: work(only(scope))
        case [first, second] if not keywords:
            return lambda scope: work(first(scope), second(scope))
    return lambda scope: work(
        *[argument(scope) for argument in arguments], **{name: value(scope) for name, value in keywords.items()}
    )


def _path(node: nodes.Node) -> str:
    """How an error names a value."""
    match node:
        case nodes.Name():
            return node.name
        case nodes.Getattr():
            return f"{_path(node.node)}.{node.attr}"
        case nodes.Getitem():
            return f"{_path(node.node)}[{repr(node.arg.value) if isinstance(node.arg, nodes.Const) else '…'}]"
    return "The value"
