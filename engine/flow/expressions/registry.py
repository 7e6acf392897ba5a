"""The table of the filters, functions and tests that an expression may use."""

from collections.abc import Callable
from inspect import BoundArguments, signature
from typing import Any, Literal, TypeVar

from msgspec import Struct

from engine.errors import InvalidInput

Function = TypeVar("Function", bound=Callable[..., Any])
BuiltinKind = Literal["filter", "function", "test", "method"]


class Builtin(Struct, frozen=True):
    """A filter, a function, a test or a method. One whose first parameter is `scope` is given that."""

    name: str
    kind: BuiltinKind
    work: Callable[..., Any]
    takes_scope: bool

    @property
    def help(self) -> str:
        return (self.work.__doc__ or "").partition("\n")[0]

    @property
    def usage(self) -> str:
        """Such as `truncate(length=255)`."""
        given = self.takes_scope + (self.kind != "function")
        parameters = list(signature(self.work).parameters.values())[given:]
        shown = ", ".join(str(one.replace(annotation=one.empty)) for one in parameters)
        return f"{self.name}({shown})" if shown or self.kind == "function" else self.name

    def check_arguments(self, count: int, keywords: list[str]) -> BoundArguments:
        """`count` includes the value before a filter."""
        try:
            return signature(self.work).bind(*[None] * (count + self.takes_scope), **dict.fromkeys(keywords))
        except TypeError as error:
            raise InvalidInput(f"{self.name} is used as {self.usage}: {error}.") from None


BUILTINS: dict[BuiltinKind, dict[str, Builtin]] = {"filter": {}, "function": {}, "test": {}, "method": {}}


def builtin(kind: BuiltinKind, *names: str) -> Callable[[Function], Function]:
    """Offers a function under these names. The first line of its docstring is its help."""

    def register(work: Function) -> Function:
        takes_scope = work.__code__.co_varnames[:1] == ("scope",)
        BUILTINS[kind] |= {name: Builtin(name, kind, work, takes_scope) for name in names}
        return work

    return register


def find_builtin(kind: BuiltinKind, name: Any) -> Builtin:
    if type(name) is str and name in BUILTINS[kind]:
        return BUILTINS[kind][name]
    from difflib import get_close_matches

    close = get_close_matches(str(name), BUILTINS[kind], 3)
    hint = f"Did you mean {' or '.join(close)}?" if close else f"There are: {', '.join(sorted(BUILTINS[kind]))}."
    if kind != "filter" and str(name) in BUILTINS["filter"]:
        hint = f"It is a filter: write `value | {name}`."
    raise InvalidInput(f"There is no {kind} named {name}. {hint}")
