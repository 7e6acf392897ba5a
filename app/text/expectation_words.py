"""What is expected of a cron job, and how a run was judged, in words."""

from engine.api.crons import CronRun, Expectations


def expectations_in_words(expected: Expectations) -> list[str]:
    parts = (
        (expected.answer, f"Each answer meets {expected.answer}"),
        (expected.file, f"{expected.file} changes at least every {expected.file_within}"),
        (expected.success_within_s, f"It succeeds at least every {expected.success_within}"),
    )
    return [words for is_set, words in parts if is_set]


def verdict_in_words(run: CronRun) -> str:
    if run.marked == "fine":
        return "You marked this run, or one like it, as fine."
    return run.evidence or "Nothing speaks against this run."
