"""`clew --remote` with real processes: a command, a stand-in for docker, and a real sshd with a second user."""

import contextlib
import json
import os
import shlex
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from msgspec.structs import replace

from app.cli.main import main
from app.text.words import use_clock
from engine.api import Actor, cache, flows, profiles, runs, texts
from engine.api.masking import redact
from engine.api.texts import TextRef
from engine.errors import InvalidInput
from engine.flow.document import flow_to_bytes
from engine.flow.library import Draft
from engine.flow.values import media_of
from engine.home.clew_command import clew_command
from engine.remote.address import SERVER_FOLDER, command_line, parse_address
from engine.remote.client import open_remote
from engine.remote.errors import CannotConnect
from tests.engine.remote.test_link import states_of
from tests.support.agent import grant_all
from tests.support.crons import KEY, job, put, write_jobs
from tests.support.flows import build
from tests.support.slow_link import SlowLink
from tests.support.ssh_server import NoSshServer, SshServer, script
from tests.support.tool_flows import chain, step

pytestmark = pytest.mark.skipif(os.name == "nt", reason="`clew serve` needs Linux or macOS.")
CLEW = shlex.join(clew_command())
PERSON = Actor("person")
PATIENCE_S = 60


def engine_process():
    """The newest that this process has started."""
    engines = []
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            engines += [process] if "engine" in process.cmdline() else []
    return max(engines, key=psutil.Process.create_time)


def until_ended(process):
    """In a container, nobody may be there to reap it."""
    with contextlib.suppress(psutil.NoSuchProcess):
        while process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.02)


@pytest.fixture
def run(capfdbinary):
    """Runs a command with --json in this process. Gives its exit status and its document."""

    def run(address, *words):
        status = main(["--remote", address, "--json", *map(str, words)])
        return status, json.loads(capfdbinary.readouterr().out)

    yield run
    use_clock(time.time)


@pytest.fixture(scope="module")
def sshd():
    try:
        server = SshServer()
    except NoSshServer as lack:
        pytest.skip(str(lack))
    yield server
    server.close()


@pytest.fixture
def ssh(sshd, monkeypatch):
    monkeypatch.setenv("PATH", f"{sshd.path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("SSH_ASKPASS", raising=False)
    sshd.configure_client()
    sshd.install_clew()
    return sshd


@pytest.mark.parametrize(
    "text",
    [
        *("ssh://-oProxyCommand=x", "ssh://-l@host", "ssh://a;b", "ssh://$(a)", "ssh://a b", "ssh://me:secret@host"),
        *("ssh://host:0", "ssh://host:99999", "ssh://host/home", "docker://--privileged", "docker://a'b", "exec: "),
        *("host", "http://host", ""),
    ],
)
def test_a_name_can_be_neither_an_option_nor_a_command(text):
    with pytest.raises(InvalidInput, match="--remote takes") as refusal:
        parse_address(text)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("text", ["ssh://box", "ssh://me@corp@box.example:2222", "ssh://[::1]:22", "docker://u@h_1.a"])
def test_an_address_reads_back_and_leaves_host_key_checks_alone(text):
    assert str(parse_address(text)) == text
    assert not any("Host" in word or "Batch" in word for word in command_line(parse_address(text)))


def test_noise_around_the_server_does_no_harm_and_no_qt_window_library_is_loaded(home):
    with open_remote(PERSON, f"exec:printf 'Welcome\\nno newline'; echo warning >&2; {CLEW} serve") as api:
        flow = flows.add(api, build({"a": "input.text"}))
        assert runs.wait(api, runs.start(api, flow.id, runs.RunChoices()).id, PATIENCE_S).status == "done"
        engine = engine_process()
        if sys.platform == "linux":
            assert not [each.path for each in engine.memory_maps() if "Qt6Gui" in each.path]
    until_ended(engine)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("no-such-clew serve", "The command was not found"),
        ("echo Last login: today", 'It said: "Last login: today" The command must start `clew serve`'),
        ("yes", "Clew did not answer"),
        (f"{CLEW} serve", "There is no Hermes home at"),
    ],
    ids=["missing", "banner", "flood", "no home"],
)
def test_what_is_wrong_over_there_is_named(run, command, words):
    status, failure = run(f"exec:{command}", "cron", "list")
    assert status and words in failure["error"]


def test_an_agents_shell_stays_an_agents_with_its_marks_taken_off(run, home):
    write_jobs(home, job(prompt=f"Use {KEY}"))
    words = ("cron", "text", "job1", "prompt", "--reveal")
    assert KEY in run(f"exec:{CLEW} serve", *words)[1]["text"]
    shell = shlex.quote(f"env -u HERMES_SESSION_ID {CLEW} serve; true")
    assert run(f"exec:HERMES_SESSION_ID=1 sh -c {shell}", *words)[1]["text"] == "Use [REDACTED]"


def test_a_secret_crosses_only_when_revealed_and_the_client_can_then_mask_it(home, tmp_path):
    secret, heard = "plainwordsofthehome", tmp_path / "heard"
    put(home / ".env", f"BACKUP_PASSWORD={secret}\n")
    write_jobs(home, job(prompt=f"Say {secret} twice"))
    prompt = TextRef("job", "job1", "prompt")
    with open_remote(PERSON, f"exec:{CLEW} serve | tee {heard}") as api:
        for masking in ("screen", "result"):
            assert texts.read(api.masked_as(masking), prompt) == "Say [REDACTED] twice"
        cache.size(api)
        assert b"[REDACTED]" in heard.read_bytes() and secret.encode() not in heard.read_bytes()
        assert redact(secret) == secret
        revealed = texts.read(api.revealing(), prompt)
        assert (revealed, redact(revealed)) == (f"Say {secret} twice", "Say [REDACTED] twice")


def test_advice_names_the_other_machine_and_dates_its_time_zone(home, capsys):
    write_jobs(home, job(next_run_at="2040-01-01T09:00:00+09:00"))
    address = f"exec:TZ=JST-9 {CLEW} serve"
    assert main(["--remote", address, "cron", "show", "job1"]) == 0
    told = capsys.readouterr()
    assert "1 Jan 2040, 09:00 JST" in told.out and "--remote" not in told.err
    assert main(["--remote", address, "--home", str(home), "flow", "show", "missing"]) == 2
    use_clock(time.time)
    advice, addition = capsys.readouterr().err.splitlines()
    assert "`clew flow list`" in advice and addition.endswith(shlex.join(["--remote", address, "--home", str(home)]))


def test_the_next_window_gets_the_draft_of_one_whose_engine_still_waits(home, tmp_path, workspace):
    stored, down = workspace.library.add(build({"a": "input.text"})), tmp_path / "down"
    draft = Draft(stored, replace(stored, name="Unsaved"))

    def cut():
        for process in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                if process.cmdline()[-1:] == ["serve"]:
                    process.kill()

    with open_remote(PERSON, f"exec:test -e {down} || {CLEW} serve") as api:
        flows.keep_draft(api, draft)
        engine = engine_process()
        cut()
        cache.size(api)
        assert workspace.library.claim_draft(stored.id) is None
        down.touch()
        cut()
        deadline = time.monotonic() + PATIENCE_S
        while not (claimed := workspace.library.claim_draft(stored.id)) and time.monotonic() < deadline:
            time.sleep(0.02)
        is_waiting = engine.is_running()
        engine.terminate()
    assert is_waiting and claimed.flow.name == "Unsaved"


def test_a_container_is_entered_as_the_owner_of_its_home(run, home, tmp_path, monkeypatch):
    log, programs = tmp_path / "docker.log", tmp_path / "bin"
    script(tmp_path / "user" / SERVER_FOLDER / "bin" / "clew", f'exec {CLEW} "$@"')
    script(programs / "id", "echo 0")
    script(programs / "stat", "echo 10000")
    script(
        programs / "docker",
        f"""echo "$1 $2 $3 $4" >> {log}; shift 2; [ "$1" = -u ] && shift 2
        [ "$1" = hermes ] || {{ echo "Error response from daemon: No such container: $1" >&2; exit 1; }}
        shift; exec "$@" """,
    )
    monkeypatch.setenv("PATH", f"{programs}{os.pathsep}{os.environ['PATH']}")
    write_jobs(home, job())
    assert [each["id"] for each in run("docker://hermes", "cron", "list")[1]] == ["job1"]
    assert log.read_text().splitlines() == ["exec -i hermes sh", "exec -i -u 10000"]
    assert "`docker ps`" in run("docker://other", "cron", "list")[1]["error"]


def test_own_files_go_up_and_exports_come_down(run, ssh, tmp_path, monkeypatch):
    """The second user can't read any of them where they are."""
    flow_file, notes, exported, database = (tmp_path / name for name in ("a.json", "notes.txt", "b.json", "data.db"))
    flow_file.write_bytes(flow_to_bytes(build({"file": "input.file"}, name="Sent")))
    notes.write_text("Zoë")
    monkeypatch.setenv("HOME", str(tmp_path))
    status, record = run(ssh.address(), "flow", "run", flow_file, "--input", "file=~/notes.txt")
    assert status == 0, record
    copy = Path(media_of(record["nodes"]["file"]["outputs"]["file"])["path"])
    assert (copy.read_text(), copy.stat().st_uid) == ("Zoë", ssh.uid)
    assert run(ssh.address(), "flow", "export", flow_file, exported)[0] == 0
    assert json.loads(exported.read_bytes())["name"] == "Sent"
    with contextlib.closing(sqlite3.connect(database, isolation_level=None)) as taskreel:
        taskreel.execute("PRAGMA journal_mode = WAL")
        taskreel.execute("CREATE TABLE routines (name, steps_json)")
        steps = json.dumps([{"tool": "read_file", "args": {"path": "a.txt"}}])
        taskreel.execute("INSERT INTO routines VALUES ('tidy', ?)", [steps])
        assert "imported" in json.dumps(run(ssh.address(), "routine", "import", database)[1])


def test_a_question_is_answered_after_the_link_the_serve_process_and_the_engine_have_each_gone(ssh):
    relay = SlowLink(ssh.port)
    with contextlib.closing(relay), open_remote(PERSON, ssh.address(relay.port)) as api:
        state = states_of(api)
        flow = flows.add(api, build({"a": ("input.text", {"value": "draft"}), "ask": "logic.ask"}, "a.text ask.value"))
        run_id = runs.start(api, flow.id, runs.RunChoices(origin="window")).id
        assert runs.wait(api, run_id, PATIENCE_S).status == "waiting"
        for lost in ("link", "serve", "engine"):
            relay.cut() if lost == "link" else ssh.kill(lost)
            assert state("offline") and state("online").engine_restarted == (lost == "engine")
        (question,) = runs.questions(api, run_id)
        runs.answer(api, run_id, question.id, True)
        assert runs.wait(api, run_id, PATIENCE_S).status == "done"


def test_a_run_outlives_its_client_and_its_approval_is_given_by_the_next(hermes, workspace, tmp_path):
    doomed = put(tmp_path / "doomed" / "file", "").parent
    flow = workspace.library.add(chain(step(f"rm -rf {doomed}", tmp_path)))
    grant_all(workspace, flow)
    with open_remote(PERSON, f"exec:{CLEW} serve") as api:
        run_id = runs.start(api, flow.id, runs.RunChoices(origin="window")).id
        engine = engine_process()
    with open_remote(PERSON, f"exec:{CLEW} serve") as api:
        while not (questions := runs.questions(api, run_id)):
            assert runs.wait(api, run_id, 0.1).status == "running"
        assert doomed.exists()
        runs.answer(api, run_id, questions[0].id, True)
        assert (runs.wait(api, run_id, PATIENCE_S).status, doomed.exists()) == ("done", False)
    until_ended(engine)


def test_ctrl_c_stops_the_run_over_there(hermes, workspace, tmp_path):
    flow = workspace.library.add(chain(step("touch begun; sleep 200", tmp_path)))
    grant_all(workspace, flow)
    command = [*clew_command(), "--remote", f"exec:{CLEW} serve", "--json", "flow", "run", flow.id]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True) as client:
        while not (tmp_path / "begun").exists():
            with pytest.raises(subprocess.TimeoutExpired):
                client.wait(0.05)
        os.killpg(client.pid, signal.SIGINT)
        printed, notes = client.communicate(timeout=PATIENCE_S)
    assert (json.loads(printed)["status"], b"link" in notes) == ("cancelled", False)


def test_a_refused_login_and_a_missing_clew_name_their_remedies(ssh):
    def fault():
        with open_remote(PERSON, ssh.address(), answer=lambda prompt: None) as api, pytest.raises(CannotConnect) as got:
            cache.size(api)
        return got.value.fault, str(got.value)

    ssh.program.unlink()
    remedy = f"`clew remote setup {ssh.address()}` installs this version of Clew there."
    assert fault() == ("not_installed", f"Clew is not installed on 127.0.0.1. {remedy}")
    ssh.configure_client(key=ssh.folder / "host_key")
    assert fault()[0] == "login"
    changed = ssh.folder / "changed_hosts"
    changed.write_text(f"test-server {(ssh.folder / 'key.pub').read_text()}")
    ssh.configure_client(known_hosts=changed)
    assert "host key has changed" in fault()[1]


def test_an_unknown_host_key_and_a_passphrase_are_asked_of_the_front_end(ssh, tmp_path):
    key, known, asked = tmp_path / "key", tmp_path / "known_hosts", []
    key.write_bytes((ssh.folder / "key").read_bytes())
    key.chmod(0o600)
    subprocess.run(["ssh-keygen", "-q", "-p", "-a", "1", "-N", "open sesame", "-f", key], check=True)
    ssh.configure_client(key, known)

    def answer(prompt):
        asked.append(prompt.kind)
        return "no" if len(asked) == 1 else {"confirm": "yes", "secret": "open sesame"}[prompt.kind]

    with open_remote(PERSON, ssh.address(), answer=answer) as api:
        assert states_of(api)("failed").fault == "host_key" and not known.exists()
        api.reconnect()
        assert profiles.current(api).data_folder.startswith(str(ssh.hermes_home))
    assert asked == ["confirm", "confirm", "secret"]
