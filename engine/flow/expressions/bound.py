"""Settings with expressions, bound to a node's inputs: what a node gets where it evaluates them itself."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal

import msgspec
from msgspec import Struct

from engine.errors import InvalidInput
from engine.flow.expressions.operators import as_json, check_length, key_of, text_of, truth_of
from engine.flow.expressions.parsing import has_braces, parse_text
from engine.flow.expressions.program import ParsedText, Reads, ValueText, value_text
from engine.flow.expressions.scope import ALLOWANCE, SECRET, NameScope, RunClock, new_scope
from engine.flow.values import RESERVED_KEYS, check_size

Escape = Callable[[str, str], str]
"""Takes a value, as a `ValueText`, and the text so far. Gives what is written in the value's place."""
TemplateForm = Literal["text", "value", "json"]
JSON_START = re.compile(r'\s*(?:\[|"|\{\s*(?:"|\{%))')
_QUOTE_OR_ESCAPE = re.compile(r'\\.|"', re.DOTALL)
_ITEMS_PER_LOOK = 128


class SettingTemplate(Struct, frozen=True, eq=False):
    """A setting's value, with a `ParsedText` in place of each text that has expressions, at any depth."""

    shape: Any
    reads: Reads
    form: TemplateForm
    """`text` gives text, `value` keeps the type of a single expression, and `json` is JSON text with values in it."""
    typed: Any = None
    plain_text: Callable[[Mapping[str, Any]], str] | None = None
    """For text whose values are all bare names: fills it from them."""

    @property
    def parts(self) -> tuple[str | None, ...]:
        """For a setting that is one text: what was typed, with None for each value or block."""
        return self.shape.parts if isinstance(self.shape, ParsedText) else (text_of(self.shape),)

    @property
    def is_single(self) -> bool:
        """The whole setting is one `{{ … }}`."""
        return isinstance(self.shape, ParsedText) and self.shape.single is not None

    @property
    def is_plain(self) -> bool:
        """Its expressions, if it has any, are all bare names."""
        return all(program.plain_text for program in _programs(self.shape))

    @property
    def has_expressions(self) -> bool:
        return type(self.shape) is ParsedText or any(_programs(self.shape))


def parse_setting(value: Any, form: TemplateForm = "value", literal: frozenset[str] = frozenset()) -> SettingTemplate:
    """Raises InvalidInput. With `form="json"`, text that is JSON is read first, so no value can break out of it."""

    def shape_of(part: Any) -> Any:
        if isinstance(part, dict):
            return {shape_of(f"_{key}" if key in RESERVED_KEYS else key): shape_of(one) for key, one in part.items()}
        if isinstance(part, list):
            return [shape_of(item) for item in part]
        return (parse_text(part, literal, form != "text") or part) if type(part) is str and has_braces(part) else part

    typed = value
    if form == "text" and type(value) is str and (program := parse_text(value, literal)):
        return SettingTemplate(program, program.reads, form, typed, program.plain_text)
    if form == "json" and not (type(value) is str and JSON_START.match(value)):
        form = "value"
    if form == "json" and not literal and has_braces(value):
        try:
            if not isinstance(decoded := msgspec.json.decode(value), str):
                value, form = check_size(decoded), "value"
        except (msgspec.DecodeError, RecursionError):
            pass
    shape, reads = shape_of(value), Reads()
    for program in _programs(shape):
        reads.add(program.reads)
    return SettingTemplate(shape, reads, form, typed)


def _programs(shape: Any) -> Iterator[ParsedText]:
    if isinstance(shape, ParsedText):
        yield shape
    elif isinstance(shape, dict | list):
        for part in (*shape, *shape.values()) if isinstance(shape, dict) else shape:
            yield from _programs(part)


class BoundTemplate:
    """A setting that is `filled_by_node`, with the node's inputs."""

    def __init__(self, title: str, template: SettingTemplate, values: Mapping[str, Any], clock: RunClock) -> None:
        self.template = template
        self._title = title
        self._values = values
        self._clock = clock

    def render(self, escape: Escape | None = None, secret: Callable[[str], str] | None = None) -> Any:
        """The setting, filled in. Lists and objects keep their shape, and a single `{{ … }}` in them its type."""
        return self._guarded(lambda scope: self._filled(self.template.shape, scope, escape), secret)

    def pieces(self, secret: Callable[[str], str] | None = None) -> list[str]:
        """For a setting that is one text: the typed pieces, and the values as `ValueText`."""
        shape = self.template.shape
        pieces: list[str] = self._guarded(shape.pieces, secret) if isinstance(shape, ParsedText) else [text_of(shape)]
        return pieces

    def _guarded(self, work: Callable[[NameScope], Any], secret: Callable[[str], str] | None) -> Any:
        # Read first, so that the fault of a secret that is missing is told as it is.
        secrets = {name: secret(name) for name in self.template.reads.secrets} if secret else {}
        scope = new_scope(self._values, self._clock, secrets.__getitem__ if secrets else None)
        try:
            return work(scope)
        except RecursionError:
            raise InvalidInput(f"{self._title}: The data is nested too deeply.") from None
        except InvalidInput as error:
            cause = self._fault_without_secrets(work, scope) if secrets else error
            raise InvalidInput(f"{self._title}: {cause}") from None

    def _fault_without_secrets(self, work: Callable[[NameScope], Any], scope: NameScope) -> str:
        """A fault shows values, so it is found again with stand-ins for the secrets."""
        scope[ALLOWANCE].restart()
        try:
            work(scope | {SECRET: lambda name: "secret"})
        except InvalidInput as error:
            return str(error)
        return "It can't be filled in with the value of its secret."

    def _filled(self, shape: Any, scope: NameScope, escape: Escape | None) -> Any:
        if isinstance(shape, dict):
            return {
                key_of(self._filled(key, scope, escape)): self._filled(one, scope, escape) for key, one in shape.items()
            }
        if isinstance(shape, list):
            return [self._filled(item, scope, escape) for item in shape]
        if not isinstance(shape, ParsedText):
            return shape
        if shape.single and self.template.form == "value":
            value = _leaving(shape.single(scope), shape.reads, scope)
            return escape(value_text(value), "") if escape and type(value) is str else value
        if self.template.form == "json":
            return _as_json_text(shape, scope)
        pieces = shape.pieces(scope)
        check_length(str, sum(map(len, pieces)))
        if escape is None:
            return "".join([*pieces, ""])
        text = ""
        for piece in pieces:
            text += escape(piece, text) if isinstance(piece, ValueText) else piece
        return text


def _leaving(value: Any, reads: Reads, scope: NameScope) -> Any:
    """A value as it leaves an expression: JSON that fits on a wire. Only what knows the time zone makes dates."""
    if any(value is scope.get(name) for name in reads.names):
        return value
    return as_json(check_size(value)) if reads.clock else check_size(value)


def _as_json_text(program: ParsedText, scope: NameScope) -> str:
    """Inside quotes a value is escaped, and outside them it is one JSON value."""
    written, is_quoted = [], False
    for piece in program.pieces(scope):
        if not isinstance(piece, ValueText):
            is_quoted ^= leaves_quote_open(piece)
            written.append(piece)
        elif is_quoted:
            written.append(msgspec.json.encode(str(piece)).decode()[1:-1])
        else:
            written.append(
                piece if piece.encoded_by == "tojson" else msgspec.json.encode(as_json(piece.value)).decode()
            )
    check_length(str, sum(map(len, written)))
    return "".join([*written, ""])


def leaves_quote_open(text: str) -> bool:
    """Whether JSON text has an odd number of quotes that are not escaped."""
    return _QUOTE_OR_ESCAPE.findall(text).count('"') % 2 == 1


class BoundExpression:
    """A setting that is one expression, with the node's inputs. Call it with the names that the node gives."""

    def __init__(self, title: str, program: ParsedText, values: Mapping[str, Any], clock: RunClock) -> None:
        assert program.single
        self.reads = program.reads
        self._title = title
        self._evaluate = program.single
        self._values = values
        self._clock = clock

    def __call__(self, **given: Any) -> Any:
        try:
            scope = new_scope({**self._values, **given}, self._clock)
            return _leaving(self._evaluate(scope), self.reads, scope)
        except InvalidInput as error:
            raise self._fault(error, given.get("index") if "item" in given else None) from None

    def each(self, items: list[Any], of: str = "", keep_dates: bool = False) -> list[Any]:
        """Its value for each item, which it is given as `item`, with `index` counting from 1. `of` names the list."""
        scope = new_scope({**self._values, "item": items}, self._clock)
        evaluate, allowance = self._evaluate, scope[ALLOWANCE]
        values: list[Any] = []
        try:
            for start in range(0, len(items), _ITEMS_PER_LOOK):
                allowance.check_time()
                for scope["index"], scope["item"] in enumerate(items[start : start + _ITEMS_PER_LOOK], start + 1):
                    values.append(evaluate(scope))
        except InvalidInput as error:
            raise self._fault(error, len(values) + 1, of) from None
        return values if keep_dates or not self.reads.clock else _leaving(values, self.reads, {})

    def holds(self, **given: Any) -> bool:
        """Its value as a condition."""
        value = self(**given)
        try:
            return truth_of(value)
        except InvalidInput as error:
            raise self._fault(error, None) from None

    def holds_for_each(self, items: list[Any]) -> list[Any]:
        """For each item, a value that is true or not."""
        verdicts = self.each(items, keep_dates=True)
        if str in set(map(type, verdicts)):
            for number, verdict in enumerate(verdicts, 1):
                try:
                    truth_of(verdict)
                except InvalidInput as error:
                    raise self._fault(error, number) from None
        return verdicts

    def _fault(self, error: InvalidInput, number: Any, of: str = "") -> InvalidInput:
        """It is a `MissingValue` if `error` is."""
        where = "" if number is None else f", item {number}{f' of {of}' if of else ''}"
        return type(error)(f"{self._title}{where}: {error}")
