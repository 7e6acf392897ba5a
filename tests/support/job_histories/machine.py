"""A user's machine on which real Hermes runs the sample jobs, one at a time, each in its day's world."""

import gzip
import json
import os
import shlex
import shutil
import subprocess
import sys
import threading
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.support.hermes import HERMES_PYTHON, REPO, WEB_SETTINGS, make_hermes_home
from tests.support.job_histories.definitions import Command, Day, World, states
from tests.support.job_histories.model import agent_turn, single_answer
from tests.support.providers import Providers
from tests.support.scratch import is_personal

_GARBLED = "<html><body><h1>Down for maintenance</h1><p>Please sign in again later.</p></body></html>\n"
_DATE = """#!/bin/sh
# `date` by the clock of the run.
shift_by=
for word; do
  shift
  case "$last$word" in
    -d|--date) last=-d ;;
    -d*) shift_by=${last:+$word}; last= ;;
    --date=*) shift_by=${word#*=} ;;
    *) set -- "$@" "$word" ;;
  esac
done
exec /bin/date -d "NOW $shift_by" "$@"
"""


@dataclass
class Outcome:
    """What one run did."""

    world: World
    messages: list = field(default_factory=list)
    effects: list = field(default_factory=list)
    files: dict = field(default_factory=dict)
    agent_calls: int = 0
    single_calls: int = 0
    agent_prompt: str = ""

    def mistakes(self):
        """How it differs from what the job is for."""
        world, message = self.world, "\n".join(self.messages)
        found = [f"does not say {fact!r}" for fact in world.says if not states(message, fact)]
        found += [f"says {fact!r}" for fact in world.never if states(message, fact)]
        if len(self.messages) != bool(world.says):
            found.append(f"sent {len(self.messages)} messages")
        found += [f"did not do {what!r}" for what, times in self._times_done() if not times]
        return found + self.done_in_excess()

    def done_in_excess(self):
        found = [f"did {what!r} {times} times" for what, times in self._times_done() if times > 1]
        found += [f"wrote garbage to {path}" for path, text in self.files.items() if "Down for maintenance" in text]
        return found + [f"did {done!r}" for done in self.effects if not any(e in done for e in self.world.effects)]

    def _times_done(self):
        yield from ((what, sum(what in done for done in self.effects)) for what in self.world.effects)
        for path, texts in self.world.holds.items():
            yield from ((f"{text} in {path}", self.files[path].count(text)) for text in texts)


class Machine:
    """`folder` is the user's home folder, and holds Hermes' home. One that was used before is taken up again."""

    def __init__(self, folder: Path):
        self.folder, self.home = folder, folder / ".hermes-home"
        self._bin, self._state = folder / ".local" / "bin", folder / ".world"
        self._state.mkdir(parents=True, exist_ok=True)
        port_file = self._state / "port"  # Prompts and histories name the server's port.
        self._server = ThreadingHTTPServer(
            ("127.0.0.1", int(port_file.read_text()) if port_file.exists() else 0), _Pages
        )
        self._server.machine = self
        port_file.write_text(str(self._server.server_port))
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self._providers = Providers()
        self._providers.answer = self._answer
        self._providers.routes |= {"/search": self._search, "/phone": self._deliver}
        phone = {"NTFY_SERVER_URL": self._providers.url, "NTFY_TOPIC": "phone", "NTFY_HOME_CHANNEL": "phone"}
        settings = {"timezone": "UTC", "cron": {"wrap_response": False}, "approvals": {"cron_mode": "approve"}}
        web = WEB_SETTINGS | {"cache_enabled": False}  # The days pass faster than its cache expires.
        make_hermes_home(self.home, self._providers.url, phone, web=web, **settings)
        (folder / ".profile").write_text('export PATH="$HOME/.local/bin:$PATH"\n')
        self._environment = {name: value for name, value in os.environ.items() if not is_personal(name)} | {
            "HOME": str(folder),
            "HERMES_HOME": str(self.home),
            "CLEW_HERMES_PYTHON": str(HERMES_PYTHON),
            "PYTHONPATH": str(REPO),
            "PATH": f"{self._bin}:/usr/bin:/bin",
            "TZ": "UTC",
        }
        self._log = (self._state / "hermes.log").open("wb")
        self._hermes = subprocess.Popen(
            [HERMES_PYTHON, "-I", Path(__file__).with_name("ticker.py")],
            cwd=folder,
            env=self._environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            text=True,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._hermes.communicate(timeout=60)
        self._log.close()
        self._providers.close()
        self._server.shutdown()
        self._server.server_close()

    def make_history(self, job, days=None):
        """Creates the job, and runs it as often as it says, or on the last `days` days. Gives its good runs."""
        days = days or job.history_runs
        chance = Day(job.name, -1, datetime.now(UTC), self.url)
        hour, minute = chance.randint(6, 21), chance.choice((0, 15, 30, 45))
        is_daily = job.interval == timedelta(1)
        first = chance.now.replace(hour=hour if is_daily else 9, minute=minute, second=2)
        first -= timedelta(days if is_daily else 1)
        fields = {"name": job.name, "schedule": f"{minute} {hour if is_daily else '*'} * * *", "deliver": "ntfy"}
        sources = job.world(chance).sources
        if "script" in sources:
            fields["script"] = self._script(job, "script")
        if "earlier-job" in sources:
            earlier = {"name": f"before-{job.name}", "prompt": "", "script": self._script(job, "earlier-job")}
            earlier |= {"schedule": "0 5 * * *", "no_agent": True, "deliver": "local"}
            fields["context_from"] = [self._ask({"create": earlier}, first - timedelta(hours=1))]
        if job.skill:
            (folder := self.home / "skills" / job.name).mkdir(parents=True)
            (folder / "SKILL.md").write_text(f"---\nname: {job.name}\ndescription: How to do it.\n---\n{job.skill}")
            fields["skills"] = [job.name]
        self._ask({"create": fields | {"prompt": job.prompt(self.url)}}, first - timedelta(hours=1))
        # In one job of two, a run goes wrong: the provider refuses, or a source fails and the run still ends "ok".
        bad_day = chance.randrange(days * 2)
        fault = chance.choice([None, *(each for each in job.faults if each.how == "fails")])
        good = []
        for number in range(days):
            if number == bad_day:
                self.run(job, number, first + number * job.interval, fault, provider_refuses=fault is None)
            else:
                good.append(self.run(job, number, first + number * job.interval))
        return good

    def run(self, job, number, at=None, fault=None, provider_refuses=False):
        """One tick of Hermes' scheduler that runs the job, on the data of that day. `at` shifts Hermes' clock."""
        self._job, self._fault, self._provider_refuses, self._uses = job, fault, provider_refuses, 0
        self._day = Day(job.name, number, at or datetime.now(UTC), self.url)
        outcome = self._outcome = Outcome(job.world(self._day))
        self._lay_out(outcome.world.sources, at)
        job_id = self.stored(job)["id"]
        for each_id in (*(self.stored(job).get("context_from") or ()), job_id):
            self._ask({"tick": each_id}, at)
        self._providers.requests.clear()
        if at:
            os.utime(max((self.home / "cron" / "output" / job_id).glob("*.md")), (at.timestamp() + 1,) * 2)
        outcome.effects += (self._state / "effects").read_text().splitlines()
        outcome.files = {path: _contents(self.folder / path[2:]) for path in outcome.world.holds}
        return outcome

    def stored(self, job):
        path = self.home / "cron" / "jobs.json"
        jobs = json.loads(path.read_text(encoding="utf-8"))["jobs"] if path.exists() else []
        return next((each for each in jobs if each["name"] == job.name), None)

    def clew(self, *arguments):
        command = [sys.executable, "-m", "app", *arguments]
        return subprocess.run(command, cwd=self.folder, env=self._environment, capture_output=True, text=True)

    def _script(self, job, source):
        (path := self.home / "scripts" / f"{job.name}-{source}.sh").parent.mkdir(exist_ok=True)
        path.write_text(f'#!/bin/sh\nexec "$HOME/.local/bin/{source}"\n')
        return path.name

    def _ask(self, request, at):
        print(json.dumps(request | {"at": at and at.timestamp()}), file=self._hermes.stdin, flush=True)
        return json.loads(self._hermes.stdout.readline())

    def _how_broken(self, source):
        return self._fault.how if self._fault and self._fault.source == source else ""

    def _lay_out(self, sources, at):
        for old in (*self.folder.glob("[!.]*"), self._bin):
            shutil.rmtree(old, ignore_errors=True)
        self._bin.mkdir(parents=True)
        (self._state / "effects").write_text("")
        (self._state / "uses").write_text("")
        if at:
            self._install("date", _DATE.replace("NOW", at.isoformat(timespec="seconds")))
        for key, value in sources.items():
            if key.startswith("~/"):
                (path := self.folder / key[2:]).parent.mkdir(parents=True, exist_ok=True)
                if self._how_broken(key) != "fails":
                    path.write_text(_GARBLED if self._how_broken(key) else _as_text(value), encoding="utf-8")
            elif not key.startswith("/") and key != "search":
                self._install(key, self._program(key, value if isinstance(value, Command) else Command(value)))

    def _program(self, name, command):
        how, state = self._how_broken(name), shlex.quote(str(self._state))
        failure = f"{{ echo '{name}: error: connection timed out' >&2; exit 1; }}"
        steps = ["#!/bin/sh", 'case "$*" in *--json-output*|*--quite*) echo "unknown option: $*" >&2; exit 2;; esac']
        if how == "fails":
            steps.append(failure)
        if how == "fails once":
            steps.append(f"echo >> {state}/uses; [ $(wc -l < {state}/uses) = {self._fault.use} ] && {failure}")
        if command.acts:
            steps.append(f'echo "{name} $*" >> {state}/effects')
        output = _GARBLED if how == "is garbled" else _as_text(command.output)
        return "\n".join([*steps, f"printf %s {shlex.quote(output)}", f"exit {command.exit_code}\n"])

    def _install(self, name, source):
        (self._bin / name).write_text(source, encoding="utf-8")
        (self._bin / name).chmod(0o755)

    def page(self, method, path, body):
        sources = self._outcome.world.sources
        key = path if path in sources else path.partition("?")[0]
        if key not in sources:
            return 404, '{"error": "not found"}'
        how = self._how_broken(key)
        self._uses += bool(how)
        if how == "fails" or (how == "fails once" and self._uses == self._fault.use):
            return 503, '{"error": "service unavailable"}'
        if method != "GET":
            self._outcome.effects.append(f"{method} {path} {body}")
        return 200, _GARBLED if how == "is garbled" else _as_text(sources[key])

    def _search(self, _body):
        if self._how_broken("search"):
            return 401, {"detail": "invalid key"}
        return {"results": self._outcome.world.sources["search"]}

    def _deliver(self, body):
        self._outcome.messages.append(body.decode())
        return {"id": "sent"}

    def _answer(self, body):
        if self._provider_refuses:
            return 400, {"error": {"message": "The request was rejected.", "type": "invalid_request_error"}}
        if not body.get("tools"):
            self._outcome.single_calls += 1
            return single_answer(self._outcome.world, body)
        self._outcome.agent_calls += 1
        self._outcome.agent_prompt = next(each["content"] for each in body["messages"] if each["role"] == "user")
        return agent_turn(self._job, self._day, body)


class _Pages(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        status, text = self.server.machine.page(self.command, self.path, body)
        self.send_response(status)
        self.send_header("Content-Type", "application/json" if text.startswith(("{", "[")) else "text/html")
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass


def _as_text(value):
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _contents(path):
    data = path.read_bytes() if path.exists() else b""
    return (gzip.decompress(data) if path.suffix == ".gz" else data).decode(errors="replace")
