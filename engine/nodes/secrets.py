"""What `secret("NAME")` reads for one call, and how it is kept out of all that the call gives."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from engine.errors import ClewError, InvalidInput, explain
from engine.home.env_file import read_env
from engine.home.profiles import Home
from engine.storage.known_secrets import SecretValues
from engine.storage.redact import MASK

_TELLING_LENGTH = 8
_ADDRESS = re.compile(r"https?://[^/?]+([^?]*)\??(.*)")


class CallSecrets:
    """The secrets that one call has read. They are hidden by value, whatever their name or length."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._variables: dict[str, str] | None = None
        self._known = SecretValues(shortest=1)
        self._values: set[str] = set()

    def read(self, name: str) -> str:
        if self._variables is None:
            self._variables = read_env(self._home.path)
        if not isinstance(name, str) or not (value := self._variables.get(name, "")).strip():
            raise InvalidInput(f"The profile's .env has no secret {name}. Add it with `clew secret add {name}`.")
        self.add(value)
        # A webhook's address is secret for what follows its host, which a server and an error show alone.
        if address := _ADDRESS.fullmatch(value.strip()):
            for part in (address[1], address[2], *re.findall(r"[\w-]*\d[\w-]*", address[1] + address[2])):
                if len(part) >= _TELLING_LENGTH:
                    self.add(part)
        return value

    def add(self, text: str) -> None:
        """Also hide this text, which was made from a secret."""
        self._values.add(text.strip())
        self._known.add([text.strip()])

    def are_in(self, text: str) -> bool:
        return bool(self._values and self._known.spans(text))

    def hide(self, value: Any) -> Any:
        """A JSON value with a mask for each secret, also where it is escaped or in base64."""
        if not self._values or value is None or isinstance(value, bool):
            return value
        if isinstance(value, dict):
            return {self.hide(key): self.hide(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.hide(item) for item in value]
        if not isinstance(value, str):
            return MASK if str(value) in self._values else value
        parts, done = [], 0
        for start, end in sorted(self._known.spans(value)):
            if start >= done:
                parts += [value[done:start], MASK]
            done = max(done, end)
        return "".join([*parts, value[done:]])

    @contextmanager
    def hidden_in_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not self._values:
                raise
            message = self.hide(explain(error))
            for value in self._values:
                # A message shortens a long value, and the start of a key is still too much.
                if len(value) > _TELLING_LENGTH:
                    message = re.sub(rf"{re.escape(value[:_TELLING_LENGTH])}\S*…", MASK, message)
            hidden = error if isinstance(error, ClewError) else ClewError()
            hidden.args = (message,)
            raise hidden from None
