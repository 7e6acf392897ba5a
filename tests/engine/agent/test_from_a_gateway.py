"""A real gateway runs a flow with shell, MCP, model and file steps, from a route and from its own scheduler."""

import json

from engine.home.profiles import Home
from engine.triggers.routes import add_flow_route, link_for
from engine.workspace import Workspace
from tests.support.agent import grant_all
from tests.support.crons import iso, put
from tests.support.flows import build
from tests.support.gateway import eventually, post, running_gateway, signal_variables, webhook_settings
from tests.support.hermes import HERMES_IS_0_19, MCP_SERVER_PYTHON, make_hermes_home

SHOUTER = '''
from mcp.server.fastmcp import FastMCP
server = FastMCP("words")

@server.tool()
def shout(text: str) -> str:
    """Upper case."""
    return text.strip().upper()

server.run()
'''


def report_flow(folder):
    nodes = {
        "body": ("input.json", {"value": '{"title": "on time"}'}),
        "title": ("json.pick", {"path": "title"}),
        "shell": ("tool:terminal", {"command": f"cat '{folder / 'stock.txt'}'"}),
        "mcp": "tool:mcp__words__shout",
        "model": ("llm.complete", {"template": "{{stock}} / {{title}}"}),
        "write": ("tool:write_file", {"path": str(folder / "report.txt")}),
        "out": "output.preview",
    }
    wires = ("body.value title.data", "shell.text mcp.text", "mcp.text model.stock", "title.value model.title")
    return build(nodes, *wires, "model.text write.content", "model.text out.value", name="Report")


class Profile:
    """One that runs the report from a route and on a schedule."""

    def __init__(self, home, chat, providers, clew):
        self.home, self.chat, self.providers = home, chat, providers
        put(home.path / "words.py", SHOUTER)
        own_listener = home.profile == "default" or HERMES_IS_0_19
        make_hermes_home(
            home.path,
            providers.url,
            env=signal_variables(providers, account=f"{chat}9", chat=chat),
            mcp_servers={"words": {"command": str(MCP_SERVER_PYTHON), "args": [str(home.path / "words.py")]}},
            **({"platforms": webhook_settings()} if own_listener else {}),
        )
        self.clew = lambda *words: clew("--profile", home.profile, *words, "--json")
        with Workspace(home) as workspace:
            grant_all(workspace, flow := workspace.library.add(report_flow(home.path)))
            link = link_for(workspace, flow, flow.id, f"report-{home.profile}", "", "signal")
            self.route = add_flow_route(workspace, link, lambda consent: True)
        assert self.clew("flow", "schedule", "Report", "every 1h", "--deliver", "signal").status == 0

    def stock(self, text):
        put(self.home.path / "stock.txt", text)

    def make_job_due(self):
        path = self.home.path / "cron" / "jobs.json"
        stored = json.loads(path.read_text())
        stored["jobs"][0]["next_run_at"] = iso(-1)
        put(path, json.dumps(stored))

    def messages(self):
        sent = (body["params"] for body in self.providers.bodies("/api/v1/rpc") if body["method"] == "send")
        texts = [each["message"] for each in sent if each["recipient"] == [self.chat]]
        # The gateway says so when it stops.
        return [text for text in texts if "gateway" not in text.lower()]

    def expect(self, text, printed):
        def why():
            return f"{self.messages()} {self.clew('flow', 'runs').out} {printed()}"

        eventually(lambda: any(text in message for message in self.messages()), why)
        assert (self.home.path / "report.txt").read_text() == text


def test_a_gateway_runs_a_flow_twice_from_its_schedule_and_from_a_route(hermes, home, providers, clew):
    default = Profile(Home(home), "+15550101", providers, clew)
    work = Profile(Home(home, "work"), "+15550202", providers, clew)
    assert ("/p/work/" in work.route.url) != HERMES_IS_0_19
    # Hermes 0.19 has a gateway for each profile.
    gateways = [[default], [work]] if HERMES_IS_0_19 else [[default, work]]
    for turn in (1, 2):
        for served in gateways:
            for profile in served:
                profile.stock(f"{profile.home.profile} has {turn}")
                profile.make_job_due()
            # Its scheduler ticks as it starts, and then once a minute.
            with running_gateway(served[0].home.path, providers) as printed:
                for profile in served:
                    stock = f"{profile.home.profile.upper()} HAS {turn}"
                    profile.expect(f"Answer to: {stock} / on time", printed)
                    assert post(profile.route.url, profile.route.secret, {"title": f"Déjà $(vu) {turn}"})[0] == 200
                    profile.expect(f"Answer to: {stock} / Déjà $(vu) {turn}", printed)
                    (route, *_) = profile.clew("webhook", "list").json
                    assert (route["status"], route["problems"], route["flow"]["name"]) == ("ok", [], "Report")
    for profile in (default, work):
        assert len(profile.messages()) == 4
        with Workspace(profile.home) as workspace:
            runs = [(run.origin, run.status, run.unsent) for run in workspace.runs.recent()]
        assert runs == [("webhook", "done", ()), ("cron", "done", ())] * 2
        assert [job["health"] for job in profile.clew("cron", "list").json] == ["ok"]
