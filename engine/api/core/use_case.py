"""Declares a use case: a typed function of a Context, which front ends call with an Api in its place."""

import importlib
from collections.abc import Callable
from typing import Any, Concatenate, Generic, Literal, ParamSpec, TypeVar

from engine.api.core.client import Api, Request
from engine.api.core.context import Context
from engine.errors import NotFound

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")
Allowed = Literal["anyone", "no_agent", "person"]

PACKAGE = "engine.api"


class UseCase(Generic[Parameters, Result]):
    def __init__(
        self,
        function: Callable[Concatenate[Context, Parameters], Result],
        changes: bool,
        by: Allowed,
        masks_itself: bool,
    ) -> None:
        self.name = f"{function.__module__.removeprefix(f'{PACKAGE}.')}.{function.__name__}"
        self.function = function
        self.changes = changes
        self.by = by
        self.masks_itself = masks_itself
        self.__doc__ = function.__doc__

    def __call__(self, api: Api, /, *arguments: Parameters.args, **options: Parameters.kwargs) -> Result:
        return api.connection.call(Request(self.name, api.actor, api.task, arguments, options))

    def within(self, context: Context, /, *arguments: Parameters.args, **options: Parameters.kwargs) -> Result:
        """Do it for the actor of a call that is under way. Its rules hold, and its result is not yet masked."""
        if self.changes:
            context.require_writable()
        if self.by == "person" or (self.by == "no_agent" and context.actor.is_agent):
            context.require_person()
        return self.function(context, *arguments, **options)


class _Declaration:
    def __init__(self, changes: bool, by: Allowed, masks_itself: bool) -> None:
        self._rules = (changes, by, masks_itself)

    def __call__(self, function: Callable[Concatenate[Context, Parameters], Result]) -> UseCase[Parameters, Result]:
        return UseCase(function, *self._rules)


def query(by: Allowed = "anyone", masks_itself: bool = False) -> _Declaration:
    """A use case that changes nothing of the user's. Its result is masked for the actor, unless it does that itself."""
    return _Declaration(False, by, masks_itself)


def command(by: Allowed = "anyone", masks_itself: bool = False) -> _Declaration:
    """A use case that changes, runs or spends something, and so is refused to a read-only actor."""
    return _Declaration(True, by, masks_itself)


def use_case_named(name: str) -> UseCase[..., Any]:
    module, _, function = name.rpartition(".")
    try:
        found = getattr(importlib.import_module(f"{PACKAGE}.{module}"), function)
    except (ModuleNotFoundError, AttributeError):
        found = None
    if not isinstance(found, UseCase):
        raise NotFound(f"This Clew has no use case {name}.")
    return found
