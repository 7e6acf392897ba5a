"""What a run asks of a person: Hermes' approvals, and Ask me nodes."""

import time
from queue import SimpleQueue
from typing import Any

from engine.flow.values import check_size, defuse, to_text
from engine.nodes.families.ask import TIME_LIMIT
from engine.records.steps import Answer, EditedValue, Rejection, StepFacts
from engine.run.blocking_call import BlockingCall
from engine.run.journal import Journal
from engine.run.scheduler import Scheduler
from engine.storage.files import digest, new_id

QUESTION_ID = "question_id"
"""Among what a call has kept: the id under which an earlier attempt asked."""
EXPIRES_AT = "expires_at"
"""Among what a call has kept: the end of Ask me's time limit, which a later attempt does not put off."""
NO_ANSWER = "Nobody answered in time."


class Questions:
    """The open questions of one attempt."""

    def __init__(self, journal: Journal, scheduler: Scheduler) -> None:
        self._journal = journal
        self._scheduler = scheduler
        self._approvals: dict[str, tuple[BlockingCall, SimpleQueue[bool], float]] = {}
        self._early: dict[str, Answer] = {}
        self.asking: dict[str, BlockingCall] = {}
        """Ask me nodes. They hold no thread and no place among the calls."""
        self._expiries: dict[str, float] = {}

    @property
    def first_expiry(self) -> float:
        """In seconds since the epoch, or 0 if no question has a time limit."""
        return min(self._expiries.values(), default=0)

    def ask(self, job: BlockingCall) -> None:
        # The same in every attempt, so that an answer finds it after a restart.
        question_id = job.kept.get(QUESTION_ID) or "q_" + digest([job.task.node_id, job.frame.item, job.signature])[:10]
        params = job.task.params_for(job.inputs)
        if minutes := params[TIME_LIMIT.name]:
            self._expiries[question_id] = job.kept.setdefault(EXPIRES_AT, time.time() + minutes * 60)
        self.asking[question_id], job.started = job, self._journal.now()
        value = job.inputs["value"]
        limit = {EXPIRES_AT: job.kept[EXPIRES_AT]} if minutes else {}
        question = {"kind": "ask", "description": params["question"], "command": to_text(value), "value": value}
        self._post(job, question_id, question | limit, {"kept": limit} if limit else {})
        if question_id in self._early:
            self.answer(question_id, self._early.pop(question_id))

    def expire(self) -> None:
        """Rejects those whose time is up."""
        now = time.time()
        for question_id in [key for key, expires_at in self._expiries.items() if expires_at <= now]:
            self._reject(question_id, NO_ANSWER, NO_ANSWER)

    def seek_approval(self, job: BlockingCall, request: dict[str, Any], reply: SimpleQueue[bool]) -> None:
        question_id = new_id("q", 10)
        # A person's thinking time is not the call's.
        self._approvals[question_id] = (job, reply, job.due - self._journal.now())
        job.due = float("inf")
        self._post(job, question_id, {"kind": "command", **request}, {})

    def answer(self, question_id: str, answer: Answer) -> None:
        if question_id in self._approvals:
            job, reply, time_left = self._approvals.pop(question_id)
            if job.call:
                job.due = self._journal.now() + time_left
                job.note(self._journal, "running")
                reply.put(answer is True)
        elif question_id not in self.asking:
            self._early[question_id] = answer
        elif isinstance(answer, EditedValue):
            self._settle(question_id, {"approved": defuse(check_size(answer.value))}, "You edited it.")
        elif answer is True:
            self._settle(question_id, {"approved": self.asking[question_id].inputs["value"]}, "You approved it.")
        else:
            reason = check_size(answer.reason.strip()) if isinstance(answer, Rejection) else ""
            self._reject(question_id, reason, "You rejected it.")

    def _reject(self, question_id: str, reason: str, note: str) -> None:
        self._settle(question_id, {"rejected": self.asking[question_id].inputs["value"], "reason": reason}, note)

    def _settle(self, question_id: str, outputs: dict[str, Any], note: str) -> None:
        asked = self.asking.pop(question_id)
        self._expiries.pop(question_id, None)
        self._scheduler.settle(asked.task, asked.frame, "done", asked.started, outputs, asked.facts({"note": note}))

    def _post(self, job: BlockingCall, question_id: str, question: dict[str, Any], facts: StepFacts) -> None:
        asked = {"id": question_id, "title": job.task.title, **question}
        job.note(self._journal, "waiting", facts | {"question": asked})
