"""What becomes of a job's calls."""

import json
import shlex

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from engine.learning.agent_runs import NotLearnable
from engine.learning.call_parts import similar_call
from engine.learning.calls import may_have_effect
from tests.engine.learning.runs import AGENT, SILENT, read, run, shell, tool, write

few = settings(max_examples=15, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))


def backup(day=0, before=(), between=()):
    name = f"/b/notes-2026-03-{17 + day}.tgz"
    steps = [*before, shell(f"tar -czf {name} /srv/notes"), *between, shell(f"du -h {name}", f"{4 + day}.0K\t{name}")]
    return run(*steps, f"Backed up to {name} ({4 + day}.0K).", day=day)


NOISE = st.lists(
    st.sampled_from(
        [
            ("pwd", "/srv", 0),
            ("ls -la /srv", "total 8\nnotes", 0),
            ("date", "Tue Mar 17 06:30:00 JST 2026", 0),
            ("tar -czf /b/x.tgz /srv/note", "tar: /srv/note: No such file or directory", 2),
            ("zip -r x", "zip: command not found", 127),
            ("whoami", "ann", 0),
        ]
    ),
    max_size=2,
)


@few
@given(st.lists(st.tuples(NOISE, NOISE), min_size=3, max_size=5))
def test_looking_around_and_failed_tries_are_left_out(learned, noises):
    runs = [backup(0, [shell(*each) for each in first], [shell(*each) for each in second]) for first, second in noises]
    job = learned("Archive /srv/notes to /b with the date, and tell me its size.", runs)
    assert job.says(new := backup(day=3)) == new.answer
    assert len(job.made) == 2


@few
@given(
    st.text(
        st.characters(codec="utf-8", exclude_categories=["C", "Z"]) | st.sampled_from(" '\"$;`{}"),
        min_size=1,
        max_size=12,
    ).map(lambda text: f"a{text}z")
)
def test_a_value_stays_one_word_of_a_command(learned, name):
    def close(title):
        listed = shell("curl -s http://x/next", {"ticket": {"title": title}})
        return run(listed, shell(f"tickets close {shlex.quote(title)}"), "Closed it.")

    job = learned("Close the next ticket.", [close("Fix door"), close("Lamp"), close("Buy milk")])
    assert job.says(close(name)) == "Closed it."
    assert shlex.split(job.made[1]["command"])[:3] == ["tickets", "close", name]


def test_other_wording_and_order_are_the_same_steps(learned):
    def counts(a, b, first, second, swap=False):
        calls = [first(f"open: {a}"), shell(second, {"stars": b})]
        return run(*calls[:: -1 if swap else 1], f"{a} open, {b} stars")

    def cat(text):
        return shell("cat /srv/a.txt", text)

    def reading(text):
        return read("/srv/a.txt", text)

    runs = [
        counts(1, 20, reading, "curl -s http://x/r"),
        counts(2, 21, cat, "curl -fsS 'http://x/r'", swap=True),
        counts(5, 27, reading, "curl -s --max-time 9 http://x/r"),
        counts(3, 22, reading, "curl -s http://x/r"),
    ]
    job = learned("Report open items and stars.", runs)
    assert job.says(counts(8, 99, reading, "curl -s http://x/r")) == "8 open, 99 stars"
    assert {"file.read", "shell.command"} <= set(job.types)


def test_calls_over_a_list_that_never_changed_are_a_loop(learned):
    def probe(**codes):
        calls = [
            shell(f"curl -s -o /dev/null -w '%{{http_code}}' http://{host}/", str(code)) for host, code in codes.items()
        ]
        return run(
            read("/srv/hosts", "\n".join(codes)), *calls, "\n".join(f"{host}: {code}" for host, code in codes.items())
        )

    job = learned("Give the status of each host in /srv/hosts.", [probe(alpha=200, beta=301) for _ in range(3)])
    assert job.says(new := probe(gamma=200, alpha=302, delta=204)) == new.answer


def test_a_loop_takes_only_the_items_that_the_agent_took(learned):
    def tidy(*names):
        moves = [shell(f"mv {shlex.quote(f'/in/{name}')} /done/") for name in names if name.endswith(".csv")]
        return run(shell("ls /in", "\n".join(names)), *moves, f"Moved {len(moves)} files.")

    job = learned(
        "Move each .csv file from /in to /done.",
        [tidy("a.csv", "b.csv"), tidy("c.csv"), tidy("d.csv", "e.csv", "f.csv")],
    )
    assert job.says(tidy("my data.csv", "keep.txt", "z.csv")) == "Moved 2 files."
    assert len(job.made) == 3


def commit(*changed, day=0):
    status = shell("git status --short", "\n".join(f" M {name}" for name in changed))
    if not changed:
        return run(status, SILENT, day=day)
    saved = shell(f'git commit -am "Backup of 2026-03-{17 + day}"', f"[main 1a2b3c{len(changed)}] Backup")
    return run(status, saved, shell("git push"), "Pushed the changes.", day=day)


def test_a_call_that_only_some_runs_made_gets_its_condition(learned):
    job = learned(
        "If the notes have changes, commit and push them.", [commit("a"), commit(), commit("a", "b"), commit()]
    )
    assert job.says(commit(day=2)) == SILENT
    assert job.says(commit("new.md", "x", "y", day=2)) == "Pushed the changes."
    assert len(job.made) == 3


def test_a_rare_effect_goes_to_the_agent_and_is_never_dropped(learned):
    def watch(state):
        mending = [shell("systemctl restart web"), "Restarted web."] if state == "dead" else [SILENT]
        return run(shell("cat /run/web", state), *mending)

    job = learned("Look after web.", map(watch, ("alive", "alive", "dead", "alive", "alive")))
    assert [job.says(watch(state)) for state in ("alive", "dead")] == [SILENT, AGENT]


def test_an_effect_that_the_prompt_makes_conditional_is_guarded(learned):
    def clean(used):
        return run(shell("cat /run/used", f"used: {used}%"), shell("rm -r /srv/cache"), "Cleaned.")

    job = learned("If more than 80% is used, delete /srv/cache.", map(clean, (85, 91, 88)))
    assert [job.says(clean(used)) for used in (99, 30)] == ["Cleaned.", AGENT]


def test_a_value_in_a_json_body_stays_json(learned):
    def post(title):
        body = json.dumps({"text": f"New post: {title}"})
        return run(
            shell("curl -s http://x/last", {"title": title}),
            shell(f"curl -d {shlex.quote(body)} http://x/hook", "ok"),
            SILENT,
        )

    job = learned("Post the latest title to the hook.", map(post, ("One day", "Two", "Three things")))
    assert job.says(post('Say "hi"')) == SILENT
    assert json.loads(shlex.split(job.made[1]["command"])[2]) == {"text": 'New post: Say "hi"'}


def search(query):
    return tool("web_search", {"data": {"web": [{"title": f"About {query}", "url": "http://x/1"}]}}, query=query)


@pytest.mark.parametrize(
    "runs",
    [
        [run(search(topic), f"I read about {topic}.") for topic in ("bees", "roman roads", "fusion")],
        [run(shell(command, "x"), "Did some upkeep.") for command in ("apt upgrade", "rm /tmp/a", "git gc")],
        [
            run(shell(command, word), f"Saw {word}.")
            for command, word in (("df", "a1"), ("ps ax", "b2"), ("free", "c3"))
        ],
        [run(write(f"/srv/{name}.py", f"print({name!r})"), "Improved it.") for name in ("a", "b", "c")],
        [run(shell("cat s", "same"), *[shell("rm -r /srv/x")] * (n % 2), "Done.") for n in range(4)],
        [run(shell("cat next", f"echo {n}"), shell(f"sh -c 'eval echo {n}'"), "Done.") for n in (11, 22, 33)],
        [run(shell("rm /b/2025-11-05.tgz"), "Done.") for _ in range(3)],
        [run("Hello.") for _ in range(2)],
    ],
)
def test_what_can_not_be_explained_is_refused(learned, runs):
    with pytest.raises(NotLearnable, match=r"different each time|too little history|can't trace"):
        learned("Do what is useful.", runs)


@pytest.mark.parametrize(
    ("command", "acts"),
    [
        ("rm x; wc -l y", True),
        ("echo $(rm x)", True),
        ("grep a b > c", True),
        ("python3 check.py", True),
        ("sqlite3 a.db 'delete from t'", True),
        ("curl -X POST http://x", True),
        ("git status && git stash", True),
        ("sqlite3 a.db 'select 1'", False),
        ("git log -3 | head 2>/dev/null", False),
        ("curl -s -o /dev/null http://x", False),
    ],
)
def test_only_what_is_known_to_read_has_no_effect(command, acts):
    assert may_have_effect(shell(command)) == acts


@pytest.mark.parametrize(
    ("one", "other", "is_similar"),
    [
        ("tar czf a.tgz d", "tar -zcvf 'a.tgz' ./d", True),
        ("git commit -m 'Save the notes'", 'git commit -m "Daily backup"', True),
        ("rsync -a a/ b", "rsync -a --delete a/ b", False),
        ("rm a", "rm b", False),
        ("grep ERROR log", "grep WARN log", False),
    ],
)
def test_similar_calls(one, other, is_similar):
    assert similar_call("terminal", {"command": one}, shell(other)) == is_similar


def test_an_argument_worked_out_from_a_result_that_never_changed_is_not_frozen(learned):
    def store(price):
        return run(shell("curl -s http://x/p", {"price": price}), shell(f"store set {price * 100}"), "Stored.")

    job = learned("Store the price in cents.", [store(12) for _ in range(3)])
    assert [job.says(store(price)) for price in (12, 44)] == ["Stored.", AGENT]


def test_a_list_of_files_in_one_command_stays_a_list_of_words(learned):
    def clean(*names):
        return run(shell("find /t -name '*.tmp'", "\n".join(names)), shell(shlex.join(["rm", *names])), "Deleted them.")

    job = learned(
        "Delete the temporary files in /t.",
        [clean("/t/a.tmp", "/t/b.tmp"), clean("/t/c.tmp"), clean("/t/d.tmp", "/t/e.tmp")],
    )
    assert job.says(clean("/t/x y.tmp", "/t/$(z).tmp", "/t/w.tmp")) == "Deleted them."


def test_a_step_for_one_day_of_the_week_is_not_taken_on_others(learned):
    job = learned(
        "Archive /srv/notes to /b. On Tuesdays also run `prune`.", [backup(between=[shell("prune")]) for _ in range(3)]
    )
    assert job.says(backup(day=1)) == AGENT
    assert not job.made
