"""The HTTP request node: one request, or one for each page."""

import time
from fnmatch import fnmatchcase
from typing import Any

from engine.errors import ClewError, InvalidInput, Refused
from engine.flow.expressions.scope import MissingValue
from engine.flow.setting import RETRIES
from engine.flow.values import check_size, defuse, sample
from engine.flow.wording import one_line
from engine.nodes.definition import Call, Values
from engine.nodes.secrets import CallSecrets
from engine.nodes.web import bodies
from engine.nodes.web.addresses import is_named
from engine.nodes.web.client import RETRIES_WHEN_BUSY, NoAnswer, WebClient, WebRequest, WebResponse
from engine.nodes.web.connections import WebError
from engine.nodes.web.grants import access_of, needs_named_host, request_consents
from engine.nodes.web.outgoing import RequestMaker
from engine.nodes.web.paging import links_in, next_url
from engine.nodes.web.urls import READING_METHODS, Url
from engine.storage.files import size_in_words

USUAL_MAX_PAGES = 100
_EXCERPT = 300
_MAX_GATHERED_BYTES = 256 * 1024 * 1024
# A gateway gave up on a server that may well have done the work.
_OUTCOME_UNKNOWN = (502, 504)


def request(call: Call) -> Values:
    secrets = CallSecrets(call.services.home)
    with secrets.hidden_in_errors():
        return _Pages(call, secrets).fetch_all()


def describe_request(call: Call) -> Values:
    """For a dry run."""
    secrets = CallSecrets(call.services.home)
    with secrets.hidden_in_errors():
        first = RequestMaker(call, secrets).request()
    body = ""
    if first.body:
        text = secrets.hide(first.body.decode(errors="replace"))
        body = f" with {size_in_words(len(first.body))}" + (f": {_shortened(text)}" if "\0" not in text else "")
    call.info["would"] = f"Would send {first.method} {_shown(first.url, secrets)}{body}"
    return {}


class _Pages:
    """The requests of one call."""

    def __init__(self, call: Call, secrets: CallSecrets) -> None:
        self._call = call
        self._params = call.params
        self._secrets = secrets
        self._first = RequestMaker(call, secrets).request()
        self._client = WebClient(
            access=access_of(call, request_consents(call.vertex, call.services.home)),
            cancellation=call.cancellation,
            deadline=time.monotonic() + call.timeout_s,
            retries=call.params[RETRIES.name] if RETRIES.name in call.vertex.node.params else RETRIES_WHEN_BUSY,
            holds_secret=secrets.are_in,
            on_wait=lambda words: call.progress({"progress": secrets.hide(words)}),
        )

    def fetch_all(self) -> Values:
        request, own_hosts = self._first, self._client.access.own_hosts
        if needs_named_host(self._call.vertex) and not is_named(request.url, own_hosts):
            raise Refused(
                f"Its grant names {', '.join(own_hosts) or 'no host'}, so nothing is sent to {request.url.place}. "
                "Add that to its Hosts, and grant it."
            )
        items: list[Any] = []
        seen, size, page = {request.url.text}, 0, 0
        while True:
            page += 1
            response = self._fetch(request, page)
            body = self._body(response)
            shown = self._secrets.hide(body), defuse(self._secrets.hide(response.headers))
            items += self._items(*shown, page)
            if (size := size + len(response.content)) > _MAX_GATHERED_BYTES:
                raise Refused(f"The pages hold more than {size_in_words(_MAX_GATHERED_BYTES)}. Set Most pages.")
            following = self._following(response, body, page) if self._params["next"] else None
            if following is None or self._is_last(page):
                outputs = {"body": shown[0], "status": response.status, "headers": shown[1]}
                return outputs | {"items": check_size(items) if page > 1 else items}
            if following.url.text in seen:
                raise InvalidInput(f"Next page leads from page {page} back to a page that was read, so it never ends.")
            seen.add(following.url.text)
            request = following

    def _fetch(self, request: WebRequest, page: int) -> WebResponse:
        info, client, acts = self._call.info, self._client, request.method not in READING_METHODS
        try:
            response = client.fetch(request)
        except ClewError as error:
            if acts and (isinstance(error, NoAnswer) or client.has_acted):
                info["outcome"] = "unknown"
                raise WebError(f"{error} The {request.method} was sent and may have had its effect.") from None
            raise
        status = response.status
        if status < 400 or any(fnmatchcase(str(status), _as_pattern(one)) for one in self._allowed_statuses()):
            client.has_acted |= acts
            return response
        if acts and (status in _OUTCOME_UNKNOWN or client.has_acted):
            info["outcome"] = "unknown"
        # A busy server has had its retries, and sooner ones would not honour its Retry-After.
        if response.is_busy or (status < 500 and status != 408):
            info["denied"] = True
        raise WebError(self._failure(response, page))

    def _allowed_statuses(self) -> list[str]:
        return " ".join(self._params["allow_status"] or ()).replace(",", " ").split()

    def _failure(self, response: WebResponse, page: int) -> str:
        request = response.request
        path = _shortened(_shown(request.url, self._secrets).removeprefix(request.url.origin).partition("?")[0])
        sentences = [f"{response.status_line} to {request.method} {path}{f' (page {page})' if page > 1 else ''}."]
        if response.is_busy and (wait := response.retry_after):
            sentences.append(f"It asks to wait {wait:,.0f} s. Raise Timeout or Retries to wait for it.")
        if self._first.headers.keys() - request.headers.keys() - {"Content-Type"}:
            sentences.append("Your headers were not sent on to this other host.")
        if not bodies.is_file(response) and (text := self._secrets.hide(bodies.text_of_answer(response)).strip()):
            if text.startswith("<"):
                from engine.nodes.web.html_text import text_of_html

                text = self._secrets.hide(text_of_html(text[:100_000]))
            sentences.append(_shortened(text))
        return " ".join(sentences)

    def _body(self, response: WebResponse) -> Any:
        read_as = self._params["read_as"]
        if read_as == "file" or (read_as == "auto" and bodies.is_file(response)):
            return bodies.file_of(response, self._call, self._secrets)
        return bodies.value_of(response, read_as)

    def _items(self, body: Any, headers: dict[str, str], page: int) -> list[Any]:
        if not (expression := self._params["items"]):
            return [] if body is None else body if isinstance(body, list) else [body]
        found = expression(**_names(body, headers, page)) if body is not None else None
        if not isinstance(found, list | None):
            raise InvalidInput(f"Items gave {sample(found)}, which is not a list.")
        return found or []

    def _following(self, response: WebResponse, body: Any, page: int) -> WebRequest | None:
        try:
            given = self._params["next"](**_names(body, response.headers, page))
        except MissingValue as error:
            # A last page often leaves the field out. On the first it may be a typo, unless it is the Link header.
            if page > 1 or body is None or "headers has no field 'link'" in str(error).lower():
                return None
            raise InvalidInput(f"{error} If a last page has none, add `| default(none)`.") from None
        url = next_url(given, response, body, self._first.url, self._secrets)
        return self._client.moved(self._first, url) if url else None

    def _is_last(self, page: int) -> bool:
        """For a page that has a next one."""
        most = self._params["max_pages"]
        if not most and page >= USUAL_MAX_PAGES:
            raise Refused(f"There are more than {page} pages. Set Most pages to how many you want.")
        if most and page >= most:
            self._call.info["warning"] = f"It stopped at page {page}, as Most pages says, and there are more."
        return bool(most and page >= most)


def _names(body: Any, headers: dict[str, str], page: int) -> dict[str, Any]:
    """What `items` and `next` are given. A header is there as `x-next-page` and as `X-Next-Page`."""
    spellings = {name.title(): value for name, value in headers.items()}
    return {"body": body, "headers": headers | spellings, "links": links_in(headers.get("link", "")), "page": page}


def _shown(url: Url, secrets: CallSecrets) -> str:
    return str(secrets.hide(url.text))


def _as_pattern(status: str) -> str:
    return status.lower().replace("x", "?")


def _shortened(text: str) -> str:
    return one_line(text[: _EXCERPT * 4], _EXCERPT)
