"""The nodes that search the web and read pages, through Hermes' web tools."""

from engine.bridge.client import HermesError
from engine.errors import InvalidInput
from engine.flow.ports import Port
from engine.flow.setting import CALL_SETTINGS, Setting
from engine.flow.spec import NodeSpec
from engine.nodes.catalog import Catalog
from engine.nodes.definition import Call, NodeType, Values
from engine.nodes.tools.calls import permit_tool, use_tool


def _given(call: Call, name: str) -> str:
    text = (call.inputs.get(name) or call.params[name]).strip()
    if not text:
        raise InvalidInput(f"The {name} is blank.")
    return text


def _search(call: Call) -> Values:
    result = use_tool(call, "web_search", {"query": _given(call, "query"), "limit": call.params["limit"]})
    hits = (result.get("data") or {}).get("web") or []
    entries = (
        f"{number}. {hit.get('title') or 'Untitled'}\n{hit.get('url') or ''}\n{hit.get('description') or ''}".strip()
        for number, hit in enumerate(hits, 1)
    )
    return {"results": hits, "text": "\n\n".join(entries)}


def _extract(call: Call) -> Values:
    url = _given(call, "url")
    limit = {"char_limit": call.params["char_limit"]} if call.params["char_limit"] else {}
    page = (use_tool(call, "web_extract", {"urls": [url], **limit}).get("results") or [{}])[0]
    if page.get("error") or not page.get("content"):
        raise HermesError(f"{url} could not be read: {page.get('error') or 'it has no text'}", "tool_failed")
    return {"text": page["content"]}


def node_types(catalog: Catalog) -> list[NodeType]:
    return [
        NodeType(
            NodeSpec(
                id="preset.web_search",
                title="Web search",
                category="Web",
                description="Searches the web, and gives the hits as a list and as text.",
                icon="magnifying-glass",
                inputs=(Port("query", "text", required=True),),
                outputs=(Port("results", "json"), Port("text", "text")),
                settings=(
                    Setting("query", "line", "", help="Used when nothing is wired in."),
                    Setting("limit", "integer", 5, "Results", minimum=1, maximum=100),
                    *CALL_SETTINGS,
                ),
                summary=("query",),
                wraps=("web_search",),
                hermes_needs=("tools",),
            ),
            permit=lambda call: permit_tool(call, "web_search"),
            perform=_search,
            effects="none",
            reuse="briefly",
        ),
        NodeType(
            NodeSpec(
                id="preset.web_extract",
                title="Web extract",
                category="Web",
                description="Reads one web page as text.",
                icon="globe",
                inputs=(Port("url", "text", required=True),),
                outputs=(Port("text", "text"),),
                settings=(
                    Setting("url", "line", "", "URL", "Used when nothing is wired in."),
                    Setting(
                        "char_limit",
                        "integer",
                        label="Most characters",
                        help="Blank reads the whole page.",
                        minimum=1,
                        advanced=True,
                    ),
                    *CALL_SETTINGS,
                ),
                summary=("url",),
                wraps=("web_extract",),
                hermes_needs=("tools",),
            ),
            permit=lambda call: permit_tool(call, "web_extract"),
            perform=_extract,
            effects="none",
            reuse="briefly",
        ),
    ]
