"""Parses with Jinja, and compiles what stands around expressions: text, `{% if %}`, `{% for %}` and `{% set %}`."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from jinja2 import Environment, TemplateSyntaxError, nodes
from jinja2.parser import Parser

from engine.errors import InvalidInput
from engine.flow.expressions.compiler import ExpressionCompiler
from engine.flow.expressions.operators import check_length, described, list_of
from engine.flow.expressions.program import ParsedText, value_text
from engine.flow.expressions.scope import ALLOWANCE, Evaluator, NameScope, counted

MAX_SOURCE = 200_000
_ENCODINGS = ("urlencode", "tojson")
_AS_TEXT = "To keep braces as text, put them between {% raw %} and {% endraw %}."
_MEANT_AS_VALUE = re.compile(r"\{\{\s*(?:item|index|value|\w+\s*[.|\[(])[^{}]{0,80}\}\}")
_FROM_OTHER_LANGUAGES = {"&&": "and", "||": "or", "===": "==", "!==": "!=", "?": "a if test else b", "$": "a name"}
_ENVIRONMENTS = {end: Environment(keep_trailing_newline=True, newline_sequence=end) for end in ("\n", "\r\n")}


class _Output:
    def __init__(self) -> None:
        self.pieces: list[str] = []
        self._length = 0

    def write(self, text: str) -> None:
        self._length += len(text)
        check_length(str, self._length)
        self.pieces.append(text)


class _Namespace(dict[str, Any]):
    """The fields that `{% set ns.field = … %}` changes. Being no plain dict, it can't pass for a value."""


Statement = Callable[[NameScope, _Output], None]


def compile_text(text: str, text_brace: str, keeps_type: bool) -> ParsedText:
    """`text_brace` stands in the text for each { that opens nothing."""
    compiler = _StatementCompiler(text_brace)
    with _explaining(text, _AS_TEXT):
        body = _ENVIRONMENTS["\r\n" if "\r\n" in text else "\n"].parse(text).body
        top = [part for node in body for part in (node.nodes if isinstance(node, nodes.Output) else [node])]
        run = compiler.block(body)
        parts = tuple(compiler.typed(node.data) if isinstance(node, nodes.TemplateData) else None for node in top)
        solid = [node for node, part in zip(top, parts, strict=True) if not (keeps_type and part and part.isspace())]
        is_single = len(solid) == 1 and isinstance(solid[0], nodes.Expr) and None in parts
        single = compiler.compile(solid[0]) if is_single else None

    def pieces(scope: NameScope) -> list[str]:
        run(scope.copy(), output := _Output())
        return output.pieces

    return ParsedText(compiler.reads, parts, pieces, single)


def compile_expression(source: str) -> ParsedText:
    compiler = ExpressionCompiler()
    with _explaining(source, "This setting is one expression, with no {{ }} in it." if "{{" in source else ""):
        parser = Parser(_ENVIRONMENTS["\n"], source, state="variable")
        tree = parser.parse_tuple()
        if not parser.stream.eos:
            parser.fail(f"unexpected {parser.stream.current.value!r}")
        for constant in nodes.Output([tree]).find_all(nodes.Const):
            if found := _MEANT_AS_VALUE.search(str(constant.value)):
                raise InvalidInput(f"In quotes, {found[0]} is only text. Leave out the braces, and join texts with ~.")
        evaluate = compiler.compile(tree)
    return ParsedText(compiler.reads, (None,), lambda scope: [value_text(evaluate(scope))], evaluate)


@contextmanager
def _explaining(source: str, remedy: str) -> Iterator[None]:
    if len(source) > MAX_SOURCE:
        raise InvalidInput(f"A text with expressions has at most {MAX_SOURCE:,} characters. Wire long text in.")
    try:
        yield
    except TemplateSyntaxError as error:
        line = source.split("\n")[error.lineno - 1 : error.lineno] or [""]
        where = f"line {error.lineno}" if "\n" in source.strip() else repr(line[0].strip()[:80])
        inside = "".join(re.findall(r"\{[{%](.*?)[%}]\}", line[0])) or line[0]
        hints = [
            f"Write {ours} in place of {other}." for other, ours in _FROM_OTHER_LANGUAGES.items() if other in inside
        ]
        cause = str(error.message).replace("print statement", "expression").rstrip(".")
        if re.match(r"(unexpected|expected token .*, got) 'end of (template|expression)'", cause):
            raise InvalidInput(f"It ends too soon, at {where}.") from None
        raise InvalidInput(" ".join([f"It can't be read at {where}: {cause}.", *hints[:1], remedy]).strip()) from None
    except (RecursionError, ValueError):
        raise InvalidInput("It is nested too deeply, or has too long a number.") from None


class _StatementCompiler(ExpressionCompiler):
    def __init__(self, text_brace: str) -> None:
        super().__init__(text_brace)
        self._namespaces: set[str] = set()

    def block(self, body: Sequence[nodes.Node]) -> Statement:
        statements = [self._statement(node) for node in body]

        def run(scope: NameScope, output: _Output) -> None:
            for statement in statements:
                statement(scope, output)

        return run

    def compile(self, node: nodes.Node) -> Evaluator:
        evaluate = super().compile(node)
        if isinstance(node, nodes.Name) and node.name in self._namespaces:
            return lambda scope: dict(value) if type(value := evaluate(scope)) is _Namespace else value
        return evaluate

    def _statement(self, node: nodes.Node) -> Statement:
        match node:
            case nodes.Output():
                return self.block(node.nodes)
            case nodes.TemplateData():
                text = self.typed(node.data)
                return lambda scope, output: output.write(text)
            case nodes.Expr():
                return self._value(node)
            case nodes.If():
                return self._if(node)
            case nodes.For() if not node.recursive:
                return self._for(node)
            case nodes.Assign():
                return self._assign(node.target, self._assigned(node))
            case nodes.AssignBlock() if not node.filter:
                return self._assign(node.target, self._captured(node.body))
        raise InvalidInput(f"Line {node.lineno}: the only blocks are for, if, set and raw. {_AS_TEXT}")

    def _value(self, node: nodes.Expr) -> Statement:
        evaluate = self.compile(node)
        encoding = node.name if isinstance(node, nodes.Filter) and node.name in _ENCODINGS else ""
        return lambda scope, output: output.write(value_text(evaluate(scope), encoding))

    def _if(self, node: nodes.If) -> Statement:
        branches = [(self.compile(branch.test), self.block(branch.body)) for branch in (node, *node.elif_)]
        otherwise = self.block(node.else_)
        return lambda scope, output: next((run for test, run in branches if test(scope)), otherwise)(scope, output)

    def _for(self, node: nodes.For) -> Statement:
        source, outside = self.compile(node.iter), self.local_names.copy()
        bind = self._binder(node.target)
        keeps = self.compile(node.test) if node.test else None
        self.local_names.add("loop")
        body = self.block(node.body)
        self.local_names = outside
        otherwise = self.block(node.else_)
        uses_loop = any(name.name == "loop" for name in node.find_all(nodes.Name))

        def entered(scope: NameScope, item: Any) -> NameScope:
            scope[ALLOWANCE].step()
            bind(inner := scope.copy(), item)
            return inner

        def run(scope: NameScope, output: _Output) -> None:
            items = list_of(source(scope))
            if keeps:
                items = [item for item in items if keeps(entered(scope, item))]
            for place, item in enumerate(items):
                inner = entered(scope, item)
                if uses_loop:
                    inner["loop"] = _loop_facts(items, place)
                body(inner, output)
            if not items:
                otherwise(scope, output)

        return run

    def _assigned(self, node: nodes.Assign) -> Evaluator:
        evaluate, value = self.compile(node.node), node.node
        is_namespace = isinstance(value, nodes.Call) and getattr(value.node, "name", "") == "namespace"
        if is_namespace and isinstance(node.target, nodes.Name):
            self._namespaces.add(node.target.name)
            return lambda scope: _Namespace(evaluate(scope))
        return evaluate

    def _captured(self, body: Sequence[nodes.Node]) -> Evaluator:
        run = self.block(body)

        def capture(scope: NameScope) -> Any:
            run(scope.copy(), output := _Output())
            return counted("".join(output.pieces), scope)

        return capture

    def _assign(self, target: nodes.Node, evaluate: Evaluator) -> Statement:
        bind = self._binder(target)
        return lambda scope, output: bind(scope, evaluate(scope))

    def _binder(self, target: nodes.Node) -> Callable[[NameScope, Any], None]:
        if isinstance(target, nodes.Name):
            self.local_names.add(name := target.name)
            return lambda scope, value: scope.__setitem__(name, value)
        if isinstance(target, nodes.NSRef):
            return lambda scope, value: _namespace(scope, target.name).__setitem__(target.attr, value)
        assert isinstance(target, nodes.Tuple)
        binders = [self._binder(item) for item in target.items]

        def unpack(scope: NameScope, value: Any) -> None:
            # A group of `groupby` unpacks as Jinja's does.
            parts = list(value.values()) if type(value) is dict and list(value) == ["grouper", "list"] else value
            if type(parts) is not list or len(parts) != len(binders):
                raise InvalidInput(f"{len(binders)} names can't be taken from {described(value)}. Try `| items`.")
            for bind, part in zip(binders, parts, strict=True):
                bind(scope, part)

        return unpack


def _namespace(scope: NameScope, name: str) -> _Namespace:
    if not isinstance(found := scope.get(name), _Namespace):
        raise InvalidInput(f"A field of {name} can be set only after {{% set {name} = namespace() %}}.")
    return found


def _loop_facts(items: list[Any], place: int) -> dict[str, Any]:
    left = len(items) - place
    facts = {"index": place + 1, "index0": place, "first": place == 0, "last": left == 1, "length": len(items)}
    facts |= {"revindex": left, "revindex0": left - 1}
    if place:
        facts["previtem"] = items[place - 1]
    if left > 1:
        facts["nextitem"] = items[place + 1]
    return facts
