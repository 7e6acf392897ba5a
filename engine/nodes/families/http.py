"""The nodes that call an API, read feeds and take values out of a page. None of them starts Hermes."""

from msgspec.structs import replace

from engine.errors import Refused
from engine.flow.graph import Vertex
from engine.flow.model import Params
from engine.flow.ports import Port
from engine.flow.setting import CACHE, CALL_SETTINGS, RETRIES, RETRY_WAIT, TIMEOUT, Setting
from engine.flow.spec import NodeSpec
from engine.flow.values import check_size, to_text
from engine.home.profiles import Home
from engine.nodes.catalog import Catalog
from engine.nodes.definition import Call, Consent, NodeType, Values

LOADED_FOR = ("http.", "feed.", "html.")
_PAGE_NAMES = ("body", "headers", "links", "page")
_FEEDS_TIMEOUT_S = 600
_HOSTS = Setting(
    "hosts",
    "list",
    [],
    help="For the grant, where the address arrives on a wire or its host is on your own network. One on each line.",
    advanced=True,
    syntax="plain",
    example="api.example.com",
)
_REQUEST = NodeSpec(
    id="http.request",
    title="HTTP request",
    category="Web",
    description="Calls an API or fetches an address, page after page if need be. JSON is parsed, and 4xx and 5xx fail.",
    icon="globe-simple",
    keywords=("api", "rest", "url", "fetch", "get", "post", "put", "curl", "download", "webhook", "graphql", "json"),
    outputs=(Port("body"), Port("status", "number"), Port("headers", "json"), Port("items", "json")),
    settings=(
        Setting("method", "choice", "GET", choices=("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")),
        Setting(
            "url",
            "line",
            "",
            "URL",
            "A value in it is escaped, unless the address starts with it.",
            filled_by_node=True,
            required=True,
            example="https://api.example.com/users/{{ id }}",
            editor="address",
        ),
        Setting("query", "json", help="Added to the address's own.", filled_by_node=True, editor="rows"),
        Setting(
            "headers",
            "json",
            help='For a key, use {{ secret("NAME") }}, which reads the profile\'s .env.',
            filled_by_node=True,
            editor="rows",
        ),
        Setting(
            "body",
            "json",
            help="JSON, text, or one {{ value }} such as an object or a file. Values in JSON are escaped.",
            filled_by_node=True,
        ),
        Setting(
            "body_type",
            "choice",
            "auto",
            "Send the body as",
            "Automatic goes by the Content-Type header, or else by what the body is.",
            ("auto", "json", "form", "text"),
            choice_labels=("Automatic", "JSON", "Form fields", "Text"),
            advanced=True,
        ),
        Setting(
            "items",
            "line",
            "",
            help="The list in each page. Blank takes the body itself.",
            syntax="expression",
            given=_PAGE_NAMES,
            example="body.results",
        ),
        Setting(
            "next",
            "line",
            "",
            "Next page",
            "The next page's address, or nothing at the end. It sees body, headers, links and page.",
            syntax="expression",
            given=_PAGE_NAMES,
            advanced=True,
            example="links.next",
        ),
        Setting(
            "max_pages",
            "integer",
            label="Most pages",
            help="It stops there, with a warning if there are more. Blank reads all, and fails past 100.",
            minimum=1,
            maximum=10_000,
            advanced=True,
        ),
        Setting(
            "read_as",
            "choice",
            "auto",
            "Read the answer as",
            choices=("auto", "json", "text", "file"),
            choice_labels=("Automatic", "JSON", "Text", "A file"),
            advanced=True,
        ),
        Setting("allow_status", "list", [], "Statuses that don't fail", advanced=True, example="404, 5xx"),
        _HOSTS,
        CACHE,
        TIMEOUT,
        replace(
            RETRIES, help="More attempts after a failure. Unless this is set, a busy server is asked 3 more times."
        ),
        RETRY_WAIT,
    ),
    summary=("method", "url"),
)
_FEEDS = NodeSpec(
    id="feed.read",
    title="Read feeds",
    category="Web",
    description="Reads RSS and Atom feeds as one list of items with id, title, link, summary, published and feed.",
    icon="rss",
    keywords=("rss", "atom", "news", "blog", "podcast", "xml"),
    outputs=(Port("items", "json"), Port("failed", "json")),
    settings=(
        Setting(
            "urls",
            "list",
            [],
            "Feeds",
            "One address on each line.",
            required=True,
            example="https://example.com/feed.xml",
        ),
        _HOSTS,
        *CALL_SETTINGS,
    ),
    summary=("urls",),
)
_EXTRACT = NodeSpec(
    id="html.extract",
    title="Extract from HTML",
    category="Web",
    description="Takes what a CSS selector matches out of a page: texts, fields, or a table's rows by its header.",
    icon="browser",
    keywords=("scrape", "css", "selector", "table", "parse", "page", "links"),
    inputs=(Port("html", required=True),),
    outputs=(Port("items", "json"),),
    settings=(
        Setting("selector", "line", "", help="Each match is one item. A table gives its rows.", example="ul.news li"),
        Setting(
            "fields",
            "json",
            help="A selector inside the match for each name. a@href takes an attribute, and @id the match's own.",
            editor="rows",
        ),
        Setting(
            "header",
            "choice",
            "auto",
            "A table's header",
            choices=("auto", "first row", "none"),
            choice_labels=("Automatic", "The first row", "None"),
            advanced=True,
        ),
        Setting("base_url", "line", "", "The page's address", "Links are made whole with it.", advanced=True),
    ),
    summary=("selector",),
)


def _request(call: Call) -> Values:
    from engine.nodes.web.request_node import request

    return request(call)


def _describe_request(call: Call) -> Values:
    from engine.nodes.web.request_node import describe_request

    return describe_request(call)


def _request_consents(vertex: Vertex, home: Home) -> list[Consent]:
    from engine.nodes.web.grants import request_consents

    return request_consents(vertex, home)


def _permit_request(call: Call) -> None:
    from engine.nodes.web import grants

    grants.check_listed_hosts(call.vertex)
    if grants.needs_named_host(call.vertex) and not grants.request_consents(call.vertex, call.services.home):
        raise Refused(
            "It sends a secret or more than a GET, so it needs a grant that names the host, and that is not known "
            "before the run. Type the start of the address, or list the host in its Hosts."
        )


def _feed_consents(vertex: Vertex, home: Home) -> list[Consent]:
    from engine.nodes.web.grants import feed_consents

    urls = vertex.params["urls"]
    return feed_consents(vertex, home, map(to_text, urls) if isinstance(urls, list) else to_text(urls).splitlines())


def _read_feeds(call: Call) -> Values:
    from engine.nodes.web import feeds, grants

    grants.check_listed_hosts(call.vertex)
    access = grants.access_of(call, _feed_consents(call.vertex, call.services.home))
    # Silent servers must not use up the node's time, which would lose the other feeds too.
    found = feeds.read_feeds(call.params["urls"], access, call.cancellation, call.timeout_s * 0.8)
    if undated := sum(item["published"] is None for item in found.items):
        call.info["note"] = f"No date could be read for {undated:,} of {len(found.items):,} items."
    if found.failed:
        call.info["warning"] = found.warning
    return {
        "items": check_size(found.items),
        "failed": [{"feed": bad.feed, "error": bad.error} for bad in found.failed],
    }


def _extract(call: Call) -> Values:
    from engine.nodes.web.html_extract import extract

    return extract(call)


def _reading(kind: NodeType, params: Params) -> NodeType:
    """What it reads is never served from the cache, unless the node asks for that."""
    return replace(kind, effects="none", dry_run=None, reuse="briefly" if params[CACHE.name] is True else "never")


def node_types(catalog: Catalog) -> list[NodeType]:
    home = catalog.profile.home
    request: NodeType = NodeType(
        _REQUEST,
        perform=_request,
        dry_run=_describe_request,
        permit=_permit_request,
        consents=lambda vertex: _request_consents(vertex, home),
        unpaid=True,
        variant=lambda params: _reading(request, params) if params["method"] in ("GET", "HEAD") else request,
    )
    feeds: NodeType = NodeType(
        _FEEDS,
        perform=_read_feeds,
        consents=lambda vertex: _feed_consents(vertex, home),
        effects="none",
        unpaid=True,
        timeout_s=_FEEDS_TIMEOUT_S,
        variant=lambda params: _reading(feeds, params),
    )
    return [request, feeds, NodeType(_EXTRACT, perform=_extract, effects="none", unpaid=True)]
