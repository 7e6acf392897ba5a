import csv
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.bridge.source import HermesSource
from engine.home.crons.jobs import job_of
from engine.home.crons.judging.expectations import NO_WISHES
from engine.home.crons.judging.judge import JobJudge
from engine.home.crons.judging.wording import purpose_of, suspicion_of_answer, suspicion_of_printout
from engine.home.profiles import Home
from tests.support.crons import job
from tests.support.hermes import REPO

EXAMPLES = REPO.parent / "shared" / "data" / "runs"
WRITTEN = Path(__file__).with_name("judged_answers.txt").read_text(encoding="utf-8")
CASES = re.findall(r"(?m)^== (\w+) (\w+) (.*)\n((?:(?!== ).*\n)*)", WRITTEN)
PIECES = ["failed", "no ", "0", "\n", "```", ": ", "失败", "İ", "❌", "let me", "not ", "done", "Traceback", ". ", "x"]


def test_the_jobs_own_failures_are_told_from_all_else():
    wrong = []
    for label, kind, name, answer in CASES:
        find = suspicion_of_printout if kind == "script" else suspicion_of_answer
        suspicion = find(answer.strip(), purpose_of(name, "", kind == "script"))
        if bool(suspicion and suspicion.is_sure) != (label == "failed"):
            wrong.append(f"{label}, {name}: {answer[:50]!r} {suspicion}")
    assert len(CASES) > 70
    assert not wrong, "\n".join(wrong)


def test_a_file_that_hermes_could_not_write_counts_if_the_prompt_names_it():
    answer = "Notes tidied.\n\n⚠️ File-mutation verifier: 1 file\n  • `/srv/NOTES.md` — [write_file] No such folder"
    assert "No such folder" in suspicion_of_answer(answer, "doing", "Tidy NOTES.md.").quote
    assert suspicion_of_answer(answer, "doing", "Tidy the notes.") is None


def test_an_offer_that_the_prompt_dictates_is_no_question_to_nobody():
    answer = "Updates are waiting. Shall I install them?"
    assert suspicion_of_answer(answer, "watching", "Look for updates, and ask: shall I install them?") is None
    assert "nobody" in suspicion_of_answer("Shall I look for updates?", "watching", "Look for updates.").reason


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES)).map("".join), st.sampled_from(["watching", "telling", "doing"]))
def test_evidence_is_always_a_quotation(answer, purpose):
    for find in (suspicion_of_answer, suspicion_of_printout):
        suspicion = find(answer, purpose)
        assert suspicion is None or suspicion.quote in answer


@pytest.mark.skipif(not EXAMPLES.is_dir(), reason="needs the labelled examples")
def test_the_labelled_examples_meet_the_goal(home):
    judge = JobJudge(Home(home), job_of(Home(home), job()), NO_WISHES, None, HermesSource(None))
    flagged = {"ok": [], "failed": []}
    for row in csv.DictReader((EXAMPLES / "labels.tsv").read_text(encoding="utf-8").splitlines(), delimiter="\t"):
        path = EXAMPLES / row["file"]
        verdict = judge.verdict(str(path), path.name, path.stat().st_size, 0, 0)
        flagged[row["label"]].append(verdict.status in ("suspect", "error"))
    assert sum(flagged["failed"]) >= 0.85 * len(flagged["failed"])
    assert sum(flagged["ok"]) <= 0.04 * len(flagged["ok"])
