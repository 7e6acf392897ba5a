"""What a run asks of a person: Hermes' approvals, and Ask me nodes."""

from queue import SimpleQueue
from typing import Any

from engine.flow.values import check_size, defuse, to_text
from engine.records.steps import Answer, EditedValue
from engine.run.blocking_call import BlockingCall
from engine.run.journal import Journal
from engine.run.scheduler import Scheduler
from engine.storage.files import digest, new_id

QUESTION_ID = "question_id"
"""Among what a call has kept: the id under which an earlier attempt asked."""


class Questions:
    """The open questions of one attempt."""

    def __init__(self, journal: Journal, scheduler: Scheduler) -> None:
        self._journal = journal
        self._scheduler = scheduler
        self._approvals: dict[str, tuple[BlockingCall, SimpleQueue[bool], float]] = {}
        self._early: dict[str, Answer] = {}
        self.asking: dict[str, BlockingCall] = {}
        """Ask me nodes. They hold no thread and no place among the calls."""

    def ask(self, job: BlockingCall) -> None:
        # The same in every attempt, so that an answer finds it after a restart.
        question_id = job.kept.get(QUESTION_ID) or "q_" + digest([job.task.node_id, job.frame.item, job.signature])[:10]
        question = job.task.params_for(job.inputs)["question"]
        self.asking[question_id], job.started = job, self._journal.now()
        value = job.inputs["value"]
        self._post(job, question_id, kind="ask", description=question, command=to_text(value), value=value)
        if question_id in self._early:
            self.answer(question_id, self._early.pop(question_id))

    def seek_approval(self, job: BlockingCall, request: dict[str, Any], reply: SimpleQueue[bool]) -> None:
        question_id = new_id("q", 10)
        # A person's thinking time is not the call's.
        self._approvals[question_id] = (job, reply, job.due - self._journal.now())
        job.due = float("inf")
        self._post(job, question_id, kind="command", **request)

    def answer(self, question_id: str, answer: Answer) -> None:
        if question_id in self._approvals:
            job, reply, time_left = self._approvals.pop(question_id)
            if job.call:
                job.due = self._journal.now() + time_left
                job.note(self._journal, "running")
                reply.put(answer is True)
        elif asked := self.asking.pop(question_id, None):
            edited = isinstance(answer, EditedValue)
            value = defuse(check_size(answer.value)) if isinstance(answer, EditedValue) else asked.inputs["value"]
            port = "approved" if edited or answer is True else "rejected"
            facts = asked.facts({"note": "You edited it." if edited else f"You {port} it."})
            self._scheduler.settle(asked.task, asked.frame, "done", asked.started, {port: value}, facts)
        else:
            self._early[question_id] = answer

    def _post(self, job: BlockingCall, question_id: str, **question: Any) -> None:
        job.note(self._journal, "waiting", {"question": {"id": question_id, "title": job.task.title, **question}})
