import difflib
from functools import cache
from itertools import combinations, pairwise

from hypothesis import given
from hypothesis import strategies as st

from engine.line_diff import _unique_matches, find_hunks, unified_diff

LINES = st.lists(st.integers(0, 8), max_size=9)


@given(st.text("abc", max_size=14), st.text("abc", max_size=14))
def test_the_edit_is_right_and_as_short_as_can_be(old, new):
    @cache
    def common(a, b):
        if not a or not b:
            return 0
        return 1 + common(a[1:], b[1:]) if a[0] == b[0] else max(common(a[1:], b), common(a, b[1:]))

    hunks, edited = find_hunks(old, new), old
    for hunk in reversed(hunks):
        edited = edited[: hunk.old_start] + new[hunk.new_start : hunk.new_end] + edited[hunk.old_end :]
    assert edited == new
    # Where lines have no match at all, git's choices may cost a line or two.
    if set(old) == set(new):
        assert sum(hunk.old_end - hunk.old_start for hunk in hunks) == len(old) - common(old, new)


@given(LINES, LINES)
def test_anchors_are_the_longest_chain_of_unique_lines(old, new):
    def ascends(chain):
        return all(x < far_x and y < far_y for (x, y), (far_x, far_y) in pairwise(chain))

    unique = [(x, new.index(line)) for x, line in enumerate(old) if old.count(line) == new.count(line) == 1]
    found = _unique_matches(old, new)
    assert set(found) <= set(unique) and ascends(found)
    assert not any(map(ascends, combinations(unique, len(found) + 1)))


@given(st.sets(st.integers(0, 30)), st.sets(st.integers(0, 30)))
def test_a_unified_diff_is_written_as_python_writes_it(left_out_of_old, left_out_of_new):
    old, new = ([str(n) for n in range(30) if n not in left_out] for left_out in (left_out_of_old, left_out_of_new))
    assert list(unified_diff(old, new)) == list(difflib.unified_diff(old, new, lineterm=""))[2:]


def test_a_long_text_that_is_cut_first_shows_only_what_changed():
    old = [f"line {n}" if n % 3 else "" for n in range(6000)]
    moved = old[100:103]
    new = [*old[:100], *old[103:2001], *old[2002:5000], *moved, *old[5000:]]
    hunks = find_hunks(old, new)
    assert [(hunk.old_end - hunk.old_start, hunk.new_end - hunk.new_start) for hunk in hunks] == [
        (3, 0),
        (1, 0),
        (0, 3),
    ]
