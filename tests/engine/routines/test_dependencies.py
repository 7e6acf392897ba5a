"""What a replay does with a value that the chat took from an earlier result. The tools' results are given here."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.errors import InvalidInput, Refused
from engine.flow.step_dependencies import port_of
from engine.learning.transcript import A_PICTURE, read_transcript
from engine.nodes.steps.following import StaleValue, filled_step
from engine.nodes.steps.permission import refuse_flaws, waiting_steps
from engine.routines import edits
from engine.routines.service import RoutineService
from tests.support.chats import OK, add_chat, shell

STOPS, SAME = "stops", "same"
TABLE = "name,amount\nalice,40\nbob,75\ncarol,12"
CONFIG = "[server]\nhostname = example\nworkers = 4\nlogging = verbose"
ARTICLE = "The council approved the harbour extension on Monday, after fishermen withdrew their objections."


def printed(text):
    return OK | {"output": text}


def read(text, numbered=False):
    lines = [f"{n}|{line}" if numbered else line for n, line in enumerate(text.split("\n"), 1)]
    return {"content": "\n".join(lines), "total_lines": len(lines)}


def mcp(answer):
    return {"result": json.dumps(answer)}


def ran(command, then, now):
    """A call, its result in the chat, and its result in the replay."""
    return "terminal", {"command": command}, printed(then), printed(now)


def opened(then, now):
    return "read_file", {"path": "data.txt"}, read(then, numbered=True), read(now)


def asked(then, now):
    return "mcp__crm__look", {}, mcp(then), mcp(now)


def match(path, line, content):
    return {"path": path, "line": line, "content": content}


def write(content, path="out.txt"):
    return "write_file", {"path": path, "content": content}


def run(command):
    return "terminal", {"command": command}


def update(**arguments):
    return "mcp__crm__update", arguments


# The earlier calls, the last call, and what the replay sends in its place.
CASES = {
    "a number": ([ran("./sum", "15", "32")], write("Total: 15\n"), write("Total: 32\n")),
    "a number in a command": ([ran("./sum", "15", "32")], run('echo "Total: 15" > t'), run('echo "Total: 32" > t')),
    "a number in a here-document": (
        [ran("./sum", "15", "32")],
        run("cat > t <<E\nTotal: 15\nE"),
        run("cat > t <<E\nTotal: 32\nE"),
    ),
    "a number that is also a field's": ([ran("awk '{s+=$2}' f", "2", "9")], write("Total: 2"), write("Total: 9")),
    "not inside a date": ([ran("./sum", "15", "32")], write("2020-01-15: 15"), write("2020-01-15: 32")),
    "two numbers that swap": (
        [ran("./a", "15", "32"), ran("./b", "32", "15")],
        write("a 15, b 32"),
        write("a 32, b 15"),
    ),
    "one number from two steps": ([ran("./a", "15", "15"), ran("./b", "15", "7")], write("a 15, b 15"), STOPS),
    "a number that became an error": ([ran("./sum", "15", "no rows")], write("Total: 15"), STOPS),
    "a number that became nothing": ([ran("./sum", "15", "")], write("Total: 15"), STOPS),
    "a count before a name": ([ran("wc -l f", "120 f", "98 f")], write("120 rows"), write("98 rows")),
    "a labelled line": (
        [ran("./report", "At 10:22:29\nRows: 3\nTotal: 15.50", "At 11:00:01\nRows: 9\nTotal: 7")],
        write("We took 15.50"),
        write("We took 7"),
    ),
    "a JSON id": (
        [asked({"order": {"id": 4821}, "took": 3}, {"order": {"id": 4900}, "took": 8})],
        update(order=4821),
        update(order=4900),
    ),
    "an id in a URL": (
        [asked({"id": "a81f3c"}, {"id": "77be02"})],
        ("web_extract", {"urls": ["https://shop.test/o/a81f3c"]}),
        ("web_extract", {"urls": ["https://shop.test/o/77be02"]}),
    ),
    "a path": (
        [ran("mktemp -d", "/tmp/tmp.Ab3", "/tmp/tmp.zQx")],
        run("cp a /tmp/tmp.Ab3/"),
        run("cp a '/tmp/tmp.zQx'/"),
    ),
    "a path that became code": ([ran("./where", "out/a1", "out/$(id)")], run("cp a out/a1"), STOPS),
    "a path that is deleted": ([ran("./oldest", "old.log", "new.log")], run("rm old.log"), STOPS),
    "a command": ([ran("./next", "make", "halt")], run("make install"), STOPS),
    "a date": (
        [ran("date +%F", "2027-01-02", "2027-01-03")],
        run("tar cf b-2027-01-02.tar d"),
        run("tar cf b-'2027-01-03'.tar d"),
    ),
    "a date in other words": ([ran("date +%F", "2027-01-02", "2027-01-03")], write("January 2nd of 2027"), STOPS),
    "a model's caption": (
        [("vision_analyze", {}, {"analysis": "A red barn"}, {"analysis": "Two cats, asleep"})],
        write("Alt: A red barn\n"),
        write("Alt: Two cats, asleep\n"),
    ),
    "a text that would break JSON": ([ran("./who", "Ada", 'A "B"')], write('{"who": "Ada"}'), STOPS),
    "a file with a line added": (
        [opened("one\ntwo", "six\r\nten")],
        write("one\ntwo\nend\n"),
        write("six\nten\nend\n"),
    ),
    "a file written back changed": ([opened(CONFIG, CONFIG + "\nx = y")], write(CONFIG.replace("4", "8")), STOPS),
    "a counter": ([opened("41", "42")], write("42"), STOPS),
    "a sum that the model made": ([opened(TABLE, TABLE + "\ndan,1")], write("Total: 127"), STOPS),
    "a count that the model made": ([ran("ls", "a\nb\nc", "a")], write("3 files"), STOPS),
    "a sum in an option": ([opened(TABLE, TABLE + "\ndan,1")], run("./pay --amount 127"), STOPS),
    "a sum that sed puts in": ([opened(TABLE, TABLE + "\ndan,1")], run("sed -i 's/TOTAL/127/' f"), STOPS),
    "a setting in an option": ([opened(TABLE, TABLE + "\ndan,1")], run("./pay data.txt --max-time 127"), SAME),
    "a number that is also an option's": ([ran("tail -n 3 f | grep -c x", "3", "1")], write("3 bad"), write("1 bad")),
    "tax on a number": ([ran("./sum", "15", "32")], write("Total: 15, tax 3"), STOPS),
    "the largest row": ([opened(TABLE, TABLE + "\ndan,99")], write("Top: bob"), STOPS),
    "numbers pasted into code": (
        [opened(TABLE, TABLE + "\ndan,99")],
        ("execute_code", {"code": "print(sum([40, 75, 12]))"}),
        STOPS,
    ),
    "a summary": (
        [opened(ARTICLE, "Rain.")],
        write("A bigger port got the green light, with nobody opposing it."),
        STOPS,
    ),
    "what the model saw in a picture": (
        [("vision_analyze", {}, "\0json:[]", {"analysis": "A cat"})],
        write("The scan shows an invoice from the plumber, stamped as settled."),
        STOPS,
    ),
    "a search in its two forms": (
        [
            (
                "search_files",
                {"pattern": "TODO"},
                {"total_count": 2, "matches_text": "b\n  7: TODO x\na\n  1: TODO y"},
                {"total_count": 2, "matches": [match("a", 1, "TODO y"), match("b", 7, "TODO x")]},
            )
        ],
        write("Left: 2"),
        SAME,
    ),
    "one of a list": ([asked([{"id": "k1"}, {"id": "k2"}], [{"id": "k2"}, {"id": "k3"}])], update(id="k2"), STOPS),
    "the newest report": ([ran("ls", "r-01.csv\nr-02.csv", "r-01.csv\nr-02.csv\nr-03.csv")], run("wc r-02.csv"), STOPS),
    "the newest file": ([ran("ls -t", "b.csv\na.csv", "c.csv\nb.csv\na.csv")], run("wc b.csv"), STOPS),
    "the only file": ([ran("ls", "draft.txt", "thesis.txt")], run("gzip draft.txt"), STOPS),
    "a number that the user typed": ([ran("./sum", "15", "32")], write("15 of 500"), write("32 of 500")),
    "a number that the user typed and a step gave": ([ran("./sum", "500", "32")], write("Total: 500"), STOPS),
    "the same, beside a value that follows": (
        [ran("./report", "Rows: 3\nTotal: 500", "Rows: 4\nTotal: 32")],
        write("3 rows make 500"),
        STOPS,
    ),
    "a sum as a bare argument": ([opened(TABLE, TABLE + "\ndan,1")], run("./pay data.txt 127"), STOPS),
    "a sum as a literal": (
        [opened(TABLE, TABLE + "\ndan,1")],
        ("execute_code", {"code": "total = 127\nbook('data.txt', 'amount', total)"}),
        STOPS,
    ),
    "a deletion after a comparison": ([ran("diff a.txt b.txt || true", "", "1c1")], run("unlink a.txt"), STOPS),
    "a deletion after a listing": ([ran("ls backup", "x.tar", "")], run("rm -r data"), STOPS),
    "a verdict on nothing": ([ran("grep ERROR log || true", "", "ERROR disk")], write("No errors"), STOPS),
    "a verdict on a word": ([ran("cat st", "active", "failed")], write("Service is UP"), STOPS),
    "a verdict in a command": ([ran("cat st", "active", "failed")], run("echo UP > r"), STOPS),
    "a count in words": ([ran("cat f | wc -l", "2", "3")], write("There are two rows."), STOPS),
    "a count of files in words": ([ran("ls", "a\nb", "a\nb\nc")], write("Two files"), STOPS),
    "a listing with the routine's own file": ([ran("ls", "a\nb", "a\nb\nout.txt")], write("Two files"), SAME),
    "an unknown program's verdict": ([ran("./probe", "fine", "broken")], run("./ship"), STOPS),
    "an unknown program's zero": ([ran("./probe", "0 faults", "4 faults")], run("./ship"), STOPS),
    "a tool's verdict": ([asked({"paid": True}, {"paid": False})], update(state="closed"), STOPS),
    "an exit status": (
        [("terminal", {"command": "test -f lock"}, printed(""), printed("") | {"exit_code": 1})],
        run("./ship"),
        STOPS,
    ),
    "a pull": ([ran("git pull", "Already up to date.", "Fast-forward\n a | 2")], run("rm -r out; make"), SAME),
    "a build": ([ran("cd a && npm run build 2>&1 | tail", "12 modules", "cached")], run("./serve 8080"), SAME),
    "an installation": ([ran("sudo apt-get update", "Hit:1 main", "Get:1 main")], run("./ship"), SAME),
    "a download": ([ran("curl -fLo f https://shop.test/f", "10 kB", "slow")], run("echo done > state"), SAME),
    "an unknown program's progress": (
        [ran("./nightly", "batch 1\n50%\n17 rows in 2s", "batch 1\nbatch 2\n20%\n90%\n40 rows in 3s")],
        run("rm -r tmp"),
        SAME,
    ),
    "a timestamp in an inspection": ([ran("cat st", "10:22:15 up", "11:00:01 up")], run("./ship"), SAME),
    "an inspection before another": ([ran("cat st", "active", "failed")], run("df -h"), SAME),
    "a word of an earlier call": ([ran("echo zulu > f", "", ""), ran("cat f", "zulu", "x")], write("zulu"), SAME),
    "a timestamp that nothing used": (
        [ran("date", "Sat Jan  2 10:22:15 UTC 2027", "Sun Jan  3 09:00:00 UTC 2027")],
        write("15 items"),
        SAME,
    ),
    "a timestamp beside the data": (
        [ran("./dump", f"At 2027-01-02T10:22:29Z\n{TABLE}", f"At 2027-02-03T08:00:01Z\n{TABLE}")],
        write("Total: 127"),
        SAME,
    ),
    "a listing that grew": ([ran("ls", "notes.txt", "notes.txt\nout.txt")], run("wc notes.txt"), SAME),
    "a column's name": (
        [opened(TABLE, "name,amount\nzed,1")],
        ("execute_code", {"code": "print(round(sum(int(r['amount']) for r in rows), 2))"}),
        SAME,
    ),
    "small numbers of a command": ([ran("head f", "a,1\nb,2", "c,7")], run("sleep 1; cut -d, -f2 f | head -n 2"), SAME),
    "a file that is only replaced": ([opened("old", "new")], write("new\n", "data.txt"), SAME),
    "a result that nothing used": ([ran("./token", "8f3a91", "77be02")], write("Ready.\n"), SAME),
}


def saved(workspace, *calls, asked="Keep the limit at 500", numbers=None):
    chat = f"chat{len(RoutineService(workspace).store.listing().routines)}"
    add_chat(workspace.home.path, chat, *calls, asked=asked, cwd="/work")
    return RoutineService(workspace).save(chat, read_transcript(workspace.home, chat), numbers)


def last_call(routine, *results, **values):
    """What the last step sends when the steps before it give these results."""
    step = routine.steps[-1]
    inputs = {port_of(earlier.id): result for earlier, result in zip(routine.steps, results, strict=False)}
    try:
        return step.tool, filled_step(step.tool, step.args, "", step.dependencies, values, inputs).arguments
    except StaleValue:
        return STOPS


@pytest.mark.parametrize("case", CASES)
def test_a_value_follows_its_step_or_stops_the_replay(workspace, case):
    earlier, last, expected = CASES[case]
    routine = saved(workspace, *(call[:3] for call in earlier), (*last, OK))
    assert last_call(routine, *(call[3] for call in earlier)) == (last if expected == SAME else expected)
    assert last_call(routine, *(without_numbers(call[2]) for call in earlier)) == last


def without_numbers(result):
    if result == "\0json:[]":
        return A_PICTURE
    if "total_lines" not in result:
        return result
    return read("\n".join(line.partition("|")[2] for line in result["content"].split("\n")))


def test_any_new_total_is_written(workspace):
    routine = saved(workspace, shell("./sum", printed("15")), (*write("Total: 15 (as of 2020-01-15)"), OK))

    @settings(derandomize=True, max_examples=200, database=None)
    @given(st.text(max_size=8) | st.integers().map(str) | st.decimals(allow_nan=False, places=2).map(str))
    def check(total):
        assert last_call(routine, printed(total)) in (STOPS, write(f"Total: {total.strip()} (as of 2020-01-15)"))

    check()


def test_a_parameter_picks_another_row(workspace):
    rows = printed("north,15\nsouth,32")
    routine = saved(workspace, shell("cat sums", rows), (*write("Total: 15"), OK), asked="The total of north")
    routine = edits.add_parameter(routine, "region", "north")
    assert last_call(routine, rows, region="south") == write("Total: 32")
    assert last_call(edits.remove_parameter(routine, "region"), rows) == write("Total: 15")


def test_a_parameter_stops_what_the_model_worked_out_for_its_old_value(workspace):
    rows = printed("north,5\nnorth,10\nsouth,32")
    routine = saved(workspace, shell("cat rows", rows), (*write("Total: 15"), OK), asked="Sum north")
    routine = edits.add_parameter(routine, "region", "north")
    assert [last_call(routine, rows, region=name) for name in ("north", "south")] == [write("Total: 15"), STOPS]


def test_a_value_that_a_person_sets_is_theirs(workspace):
    routine = saved(workspace, shell("./sum", printed("15")), (*write("Total: 15"), OK))
    typed, fixed = edits.change_step(routine, 1, write("Total: 20")[1]), edits.fix_values(routine, 1)
    assert [last_call(each, printed("32")) for each in (typed, fixed)] == [write("Total: 20"), write("Total: 15")]
    assert last_call(edits.add_parameter(routine, "n", "15"), printed("32"), n="7") == write("Total: 7")
    assert last_call(edits.change_step(routine, 1, write("Sum: 15")[1]), printed("32")) == write("Sum: 32")


def test_a_decision_holds_until_a_person_fixes_the_step(workspace):
    routine = saved(workspace, shell("diff a b || true", printed("")), shell("mkdir old"), shell("unlink a"))
    assert last_call(edits.fix_values(routine, 1), printed("1c1"), OK) == STOPS
    assert last_call(edits.fix_values(routine, 2), printed("1c1"), OK) == run("unlink a")


def test_a_step_waits_if_the_search_that_decided_on_it_is_left_out(workspace):
    calls = shell("grep ERROR log", printed("") | {"exit_code": 1}), (*write("No errors"), OK)
    with pytest.raises(Refused, match="status 1"):
        refuse_flaws(saved(workspace, *calls, numbers=[1]))


def test_a_value_does_not_lose_its_source_unnoticed(workspace):
    calls = shell("./sum", printed("15")), (*write("Total: 15"), OK)
    routine = saved(workspace, *calls)
    with pytest.raises(InvalidInput, match="must stay after"):
        edits.move_step(routine, 1, 0)
    for orphaned in (edits.remove_step(routine, 0), saved(workspace, *calls, numbers=[1])):
        with pytest.raises(Refused, match='took "15" from a call'):
            refuse_flaws(orphaned)
        refuse_flaws(edits.fix_values(orphaned, 0))


def test_a_value_that_was_passed_on_still_follows_its_first_source(workspace):
    routine = saved(workspace, shell("./sum", printed("15")), (*write("15"), OK), (*update(text="Total: 15"), OK))
    assert last_call(routine, printed("32"), OK) == update(text="Total: 32")


def test_a_routine_of_version_1_gains_the_protection_and_keeps_its_grants(workspace):
    service = RoutineService(workspace)
    calls = shell("./sum north", printed("15")), shell("echo 'north: 15' > t")
    routine = edits.add_parameter(edits.fix_values(saved(workspace, *calls), 1), "region", "north")
    service.update(service.store.find(routine.id), edits.with_values(routine, {"region": "east"}))
    path = service.store.folder / f"{routine.id}.json"
    stored = json.loads(path.read_text())
    del stored["is_traced"]
    path.write_text(json.dumps(stored | {"version": 1}))
    old = service.store.find(routine.id)

    upgraded = service.find(routine.id)
    assert last_call(upgraded, printed("32"), region="east") == STOPS
    assert last_call(upgraded, printed("15"), region="east") == run("echo 'east: 15' > t")
    assert (upgraded.fingerprint, upgraded.updated_at) == (old.fingerprint, old.updated_at)
    assert waiting_steps(workspace, upgraded) == []
    assert service.store.find(routine.id) == upgraded

    path.write_text(json.dumps(stored | {"version": 1, "chat": "pruned"}))
    assert (service.find(routine.id).steps, service.find(routine.id).is_traced) == (old.steps, False)


def test_a_search_that_is_run_for_its_file_decides_only_on_what_is_weighty(workspace):
    search, other_notes = shell("grep -rh TODO notes | tee todo.txt", printed("TODO renew")), printed("TODO call Ines")
    packs = saved(workspace, search, shell("tar czf notes.tgz notes"))
    assert last_call(packs, other_notes, OK) == run("tar czf notes.tgz notes")
    assert last_call(saved(workspace, search, shell("rm -r notes")), other_notes, OK) == STOPS
