"""The one-time codes with which Ask me is answered from a chat. Only their hashes are kept."""

import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from engine.errors import InvalidInput, Refused
from engine.storage.files import digest, read_json, write_json
from engine.storage.locks import locked

MAX_WRONG_TRIES = 5
_LOCKED_S = 3600
# 80 bits, with no two characters that look alike.
_ALPHABET, _LENGTH = "23456789ABCDEFGHJKLMNPQRSTUVWXYZ", 16


class IssuedCode(Struct, frozen=True):
    """What one code answers, and where it was sent."""

    run_id: str
    question_id: str
    flow_id: str
    node_id: str
    """With `flow_id`, the Ask me node, which may be in a sub-flow."""
    target: str
    chats: tuple[str, ...] = ()
    """Each name, as `platform:id`, by which Hermes may know the chat that the target led to."""


class _CodeFile(Struct):
    version: Literal[1]
    codes: dict[str, IssuedCode] = {}
    """By hash."""
    wrong_tries: dict[str, list[float]] = {}
    """Their times, by chat. So one chat can't lock out another."""


class ChatCodes:
    """A profile's codes, in `chat-codes.json`."""

    def __init__(self, data_dir: Path) -> None:
        self._path = data_dir / "chat-codes.json"
        self._lock = data_dir / "locks" / "chat-codes.lock"

    @staticmethod
    def new_code() -> str:
        return "".join(secrets.choice(_ALPHABET) for _ in range(_LENGTH))

    def sent_for(self, run_id: str) -> set[tuple[str, str]]:
        """The question and the target of each code that the run has out."""
        return {(one.question_id, one.target) for one in self._read().codes.values() if one.run_id == run_id}

    def keep(self, codes: dict[str, IssuedCode], still_waiting: Callable[[], Sequence[str]]) -> None:
        """Also drops the codes of all runs but those that `still_waiting` names."""
        with self._editing() as file:
            run_ids = set(still_waiting())
            file.codes = {key: one for key, one in file.codes.items() if one.run_id in run_ids}
            file.codes |= {_hashed(code): one for code, one in codes.items()}

    def redeem(self, code: str, chat: str) -> IssuedCode:
        """Uses up the code, and the others of its question. `chat` is empty if Hermes does not say which it is."""
        chat, now = chat.casefold(), time.time()
        with self._editing() as file:
            recent = {key: [at for at in times if at > now - _LOCKED_S] for key, times in file.wrong_tries.items()}
            file.wrong_tries = {key: times for key, times in recent.items() if times}
            if len(file.wrong_tries.get(chat, ())) >= MAX_WRONG_TRIES:
                raise Refused("Too many wrong codes came from here. Try again in an hour, or answer in Clew.")
            found = file.codes.get(_hashed(code))
            if found and (not chat or chat in found.chats):
                asked = (found.run_id, found.question_id)
                file.codes = {key: one for key, one in file.codes.items() if (one.run_id, one.question_id) != asked}
                return found
            file.wrong_tries.setdefault(chat, []).append(now)
        raise Refused("That code is wrong, has been used, or was sent to another chat.")

    def _read(self) -> _CodeFile:
        # Without the file no code works, which is safe. Each question can still be answered in Clew.
        with suppress(FileNotFoundError, InvalidInput, msgspec.ValidationError):
            return msgspec.convert(read_json(self._path), _CodeFile)
        return _CodeFile(1)

    @contextmanager
    def _editing(self) -> Iterator[_CodeFile]:
        with locked(self._lock):
            yield (file := self._read())
            write_json(self._path, file)


def _hashed(code: str) -> str:
    return digest(code.strip("`'\".,:").upper())
