import json
import random
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import astuple

from engine.layers.text_merge import TextConflict, clashes_in, combined, join, lines_of, merge_text
from engine.line_diff import hunks_between
from tests.support.layers import edit, read, write

LINE = st.sampled_from([b"a\n", b"b\n", b"c\n", b"\n", b"d\re\n", b"=======\n"])
TEXT = st.builds(lambda lines, end: b"".join(lines) + end, st.lists(LINE, max_size=25), st.sampled_from([b"", b"end"]))


@st.composite
def edited(draw, lines, mark):
    """Some lines are dropped, and new ones are added that occur nowhere else."""
    lines = list(lines)
    for number in range(draw(st.integers(0, 4))):
        place = draw(st.integers(0, len(lines)))
        lines[place : place + draw(st.integers(0, 2))] = [b"%s%d\n" % (mark, number)] * draw(st.integers(0, 1))
    return lines


def applied(old, new):
    result, done = [], 0
    for old_start, old_end, new_start, new_end in map(astuple, hunks_between(old, new)):
        assert old_start >= done and (old_start, new_start) != (old_end, new_end)
        result += old.all[done:old_start] + new.all[new_start:new_end]
        done = old_end
    return result + old.all[done:]


@given(TEXT, TEXT)
def test_hunks_turn_the_old_text_into_the_new(old, new):
    assert b"".join(applied(lines_of(old), lines_of(new))) == new


@pytest.mark.parametrize("distinct", [2, 50, 10**9])
def test_texts_too_far_apart_to_search_still_diff_exactly(distinct):
    chance = random.Random(distinct)
    lines = [b"%d\n" % chance.randrange(distinct) for _ in range(6000)]
    shuffled = chance.sample(lines, len(lines))
    assert applied(lines_of(b"".join(lines)), lines_of(b"".join(shuffled))) == shuffled


@given(TEXT, TEXT)
def test_a_change_on_one_side_or_alike_on_both_is_taken(base, changed):
    for sides in ((base, changed), (changed, base), (changed, changed)):
        assert merge_text(base, *sides) == [changed]


@given(TEXT, TEXT, TEXT)
def test_swapping_the_sides_swaps_only_the_conflicts(base, yours, theirs):
    swapped = [
        TextConflict(piece.base, piece.theirs, piece.yours) if isinstance(piece, TextConflict) else piece
        for piece in merge_text(base, theirs, yours)
    ]
    assert merge_text(base, yours, theirs) == swapped


@given(st.data(), st.lists(LINE, max_size=25))
def test_no_added_line_is_lost_or_doubled(data, base):
    yours, theirs = data.draw(edited(base, b"yours")), data.draw(edited(base, b"theirs"))
    pieces = merge_text(*map(b"".join, (base, yours, theirs)))
    merged = lines_of(join(pieces, {number: clash.both for number, clash in enumerate(clashes_in(pieces), 1)})).all
    for mark, side in ((b"yours", yours), (b"theirs", theirs)):
        assert [line for line in merged if line.startswith(mark)] == [line for line in side if line.startswith(mark)]


@given(st.data(), st.integers(0, 25))
def test_a_line_stays_exactly_if_neither_side_deleted_it(data, size):
    base = [b"line %d\n" % number for number in range(size)]
    yours, theirs = data.draw(edited(base, b"yours")), data.draw(edited(base, b"theirs"))
    pieces = merge_text(*map(b"".join, (base, yours, theirs)))
    settled = set(lines_of(b"".join(pieces[::2])).all) & set(base)
    assert settled <= set(yours) & set(theirs) <= set(lines_of(join(pieces, {})).all)


@pytest.mark.skipif(not shutil.which("git"), reason="Git is the reference.")
@given(st.data(), st.lists(LINE, max_size=25))
def test_what_git_merges_cleanly_gives_its_bytes(tmp_path, data, base):
    def changed():
        place = data.draw(st.integers(0, len(base)))
        return base[:place] + data.draw(st.lists(LINE, max_size=3)) + base[place + data.draw(st.integers(0, 3)) :]

    texts = [b"".join(lines) for lines in (base, changed(), changed())]
    if (merged := merged_by_git(tmp_path, *texts)) is not None:
        assert merge_text(*texts) == [merged]


def test_an_edit_that_upstream_already_made_is_no_conflict():
    assert merge_text(b"a\nb\nc\nd\n", b"a\nB\nc\nd\n", b"a\nB\nc\nD\n") == [b"a\nB\nc\nD\n"]


def test_saving_with_a_bom_and_crlf_changes_no_line():
    yours = b"\xef\xbb\xbfa\r\nb\r\nmine\r\n"
    assert merge_text(b"a\nb\nc\n", yours, b"theirs\nb\nc\n") == [b"\xef\xbb\xbftheirs\r\nb\r\nmine\r\n"]


def test_mixed_line_ends_are_kept():
    assert merge_text(b"a\r\nb\nc\n", b"A\r\nb\nc\n", b"a\r\nb\nC\n") == [b"A\r\nb\nC\n"]


def test_lines_never_run_together():
    assert clashes_in(merge_text(b"a", b"mine", b"theirs"))[0].both == b"mine\ntheirs"
    assert join(merge_text(b"a\r\nz\r\n", b"b\r\nz\r\n", b"c\r\nz\r\n"), {1: b"typed"}) == b"typed\r\nz\r\n"


def test_real_revisions(shared, bench):
    cases = sorted((shared / "merges").glob("*/case.json"))
    assert cases
    for case in cases:
        files = read(case.parent)
        write(bench.source, {"SKILL.md": files["base.md"]})
        copy = write(bench.start(case.parent.name), {"SKILL.md": files["local.md"]})
        write(bench.source, {"SKILL.md": files["upstream.md"]})
        facts, prepared = json.loads(files["case.json"]), bench.layers.refresh(copy.name)
        assert bool(prepared.unresolved) == bool(facts["git_merge_file_conflicts"]), case
        review = bench.diff(prepared)
        shown = [side for each in review.conflicts for hunk in each.hunks for side in (hunk.local, hunk.source)]
        result = bench.layers.store.snapshots.get(bench.layers.store.find(copy.name).candidates[-1].result)
        kept = set("".join([result["SKILL.md"].text, *shown]).splitlines()) | {f"name: {facts['skill']}"}
        base, local, upstream = (
            set(files[f"{side}.md"].decode().splitlines()) for side in ("base", "local", "upstream")
        )
        assert ((local | upstream) - base) | (local & upstream) <= kept, case
        if not prepared.unresolved:
            merged = bench.publish(prepared)
            edit(merged, f"name: {merged.name}\n", f"name: {facts['skill']}\n")
            assert read(merged) == {"SKILL.md": files["merged.md"]}


@given(st.integers(0, 9), st.integers(0, 9))
def test_edits_of_different_lines_combine_and_those_of_one_line_do_not(mine, theirs):
    def text(**marks):
        return "".join(f"{n}{''.join(k for k, at in marks.items() if at == n)}\r\n--{n}\r\n" for n in range(10))

    assert combined(text(), text(m=mine), text(t=theirs)) == (None if mine == theirs else text(m=mine, t=theirs))


def merged_by_git(folder, base, yours, theirs):
    """None if git finds a conflict."""
    texts = {"yours": yours, "base": base, "theirs": theirs}
    git = subprocess.run(["git", "merge-file", "-p", *texts], cwd=write(folder, texts), capture_output=True)
    return None if git.returncode else git.stdout


def merged_cleanly(base, yours, theirs):
    pieces = merge_text(base, yours, theirs)
    return None if clashes_in(pieces) else pieces[0]


@pytest.mark.skipif(not shutil.which("git"), reason="Git is the reference.")
@pytest.mark.parametrize(
    ("base", "yours", "theirs", "merged"),
    [
        pytest.param("cbb", "cbb-", "b-", "b-", id="both add one line at the end"),
        pytest.param("-cbaaa", "baa", "-cbaa", "baa", id="both drop one of three like lines"),
        pytest.param("cc-b", "cc-bb", "ac-bb", "ac-bb", id="both repeat one line"),
        pytest.param("-aa", "-aaa", "t-a", None, id="one adds a like line and the other drops one"),
    ],
)
def test_a_change_among_repeated_lines_sits_where_git_puts_it(tmp_path, base, yours, theirs, merged):
    *texts, wanted = (text and "".join(f"{line}\n" for line in text).encode() for text in (base, yours, theirs, merged))
    assert merged_cleanly(*texts) == merged_by_git(tmp_path, *texts) == wanted


@pytest.mark.skipif(not shutil.which("git"), reason="Git is the reference.")
@pytest.mark.parametrize(("lines", "is_one_change"), [(4, False), (5, True)])
def test_blank_lines_do_not_cut_a_long_rewrite_in_two(tmp_path, lines, is_one_change):
    """If they did, the source's note on the old paragraphs would land between the new ones, with no conflict."""

    def text(word, size, between="\n\n"):
        paragraphs = ("".join(f"{word} {part}.{number}\n" for number in range(size)) for part in "ab")
        return (between.join(paragraphs) + "".join(f"\nKept {number}\n" for number in range(20))).encode()

    texts = text("Old", 1), text("New", lines), text("Old", 1, "\nA note.\n\n")
    assert merged_cleanly(*texts) == merged_by_git(tmp_path, *texts)
    assert (merged_cleanly(*texts) is None) == is_one_change
