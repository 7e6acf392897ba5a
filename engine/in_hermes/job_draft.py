"""The jobs in memory, while Hermes' lock is held: any number of changes then cost one reading and one save."""

import copy
import inspect
import json
import shutil
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from .calls import HermesChanged, Refusal, moved
from .job_file import DELETED_OUTPUTS, DELETED_RECORD

Record = dict[str, Any]


class JobDraft:
    def __init__(self, jobs: Any, entries: list[Record]) -> None:
        """`jobs` is Hermes' module cron.jobs."""
        self._jobs = jobs
        self._entries: list[Record | None] = list(entries)
        # Of several jobs with one id, Hermes reaches the first.
        self._places = {entry["id"]: place for place, entry in reversed(list(enumerate(entries)))}
        self._is_changed = False
        self._removed: set[str] = set()
        self._before_save: list[Callable[[ExitStack], object]] = []
        self._after_save: list[Callable[[], object]] = []

    def get(self, job_id: str) -> Record | None:
        return self._entries[self._places[job_id]] if job_id in self._places else None

    def edited(self, job: Record | None, edit: Callable[[], object]) -> Record:
        """Lets Hermes' own functions change a job, or make one. While `edit` runs, they see and save no other."""
        jobs, thread = self._jobs, threading.get_ident()
        load, save = jobs.load_jobs, jobs.save_jobs
        held = [job] if job else []

        def load_held() -> Any:
            return copy.deepcopy(held) if threading.get_ident() == thread else load()

        def save_held(entries: list[Record], **options: Any) -> None:
            if threading.get_ident() == thread:
                held[:] = entries
            else:
                save(entries, **options)

        jobs.load_jobs, jobs.save_jobs = load_held, save_held
        try:
            edit()
        finally:
            jobs.load_jobs, jobs.save_jobs = load, save
        if len(held) != 1:
            raise HermesChanged("it stores a job without its save_jobs")
        if held[0] != job:
            self._put(held[0])
        return held[0]

    def delete(self, job_id: str, trash: Path | None, beside: Record) -> None:
        """With a `trash` folder, its record, its notepad, its outputs and what is given `beside` them go there."""
        job, outputs, notepad = self.get(job_id), self._outputs(job_id), _notepad()

        def keep_record(undo: ExitStack) -> None:
            assert trash
            notes = notepad.list_notes(job_id) if notepad else []
            trash.mkdir(mode=0o700)
            undo.callback(shutil.rmtree, trash)
            kept = {"version": 1, "deleted_at": time.time(), "job": job, "notepad": notes, **beside}
            moved("atomic_json_write", "utils")(trash / DELETED_RECORD, kept)

        def clear_away() -> None:
            # Another job with the same id has the same outputs and notes.
            if any(entry and entry["id"] == job_id for entry in self._entries):
                return
            if outputs and outputs.exists():
                shutil.move(outputs, trash / DELETED_OUTPUTS) if trash else shutil.rmtree(outputs)
            if notepad:
                notepad.clear_notepad(job_id)

        self._entries[self._places.pop(job_id)] = None
        self._removed.add(job_id)
        self._is_changed = True
        self._before_save += [keep_record] if trash else []
        self._after_save.append(clear_away)

    def restore(self, trash: Path, prepared: Callable[[Record], Record]) -> Record:
        if not (trash / DELETED_RECORD).exists():
            raise Refusal("The job is no longer among the deleted ones.", "not_found")
        kept = json.loads((trash / DELETED_RECORD).read_bytes())
        job = prepared(kept["job"])
        if self.get(job["id"]):
            raise Refusal(f"There is a job with the id {job['id']} already.", "conflict")

        def bring_back(undo: ExitStack) -> None:
            if (outputs := self._outputs(job["id"])) and (trash / DELETED_OUTPUTS).exists():
                # A run that was under way at the deletion has made the folder again.
                shutil.copytree(trash / DELETED_OUTPUTS, outputs, symlinks=True, dirs_exist_ok=True)
            if notepad := _notepad():
                for note in kept["notepad"]:
                    notepad.set_note(job["id"], note["key"], note["value"])

        self._put(job)
        self._before_save.append(bring_back)
        self._after_save.append(lambda: shutil.rmtree(trash))
        return job

    def with_new_id(self, seen: Record) -> Record:
        """Of several jobs that are alike, it takes the last, since Hermes reaches the first."""
        marks = ("id", "name", "prompt", "script")
        for place, entry in reversed(list(enumerate(self._entries))):
            if entry and all(str(entry.get(key)) == str(seen.get(key)) for key in marks):
                self._entries[place] = renewed = entry | {"id": uuid.uuid4().hex[:12]}
                self._removed |= {entry["id"]} - {other["id"] for other in self._entries if other}
                self._is_changed = True
                return renewed
        raise Refusal("The job has changed meanwhile. Nothing was written.", "conflict")

    def save(self) -> None:
        """Whatever is taken from one place is first safe in the other."""
        if not self._is_changed:
            return
        # A Hermes that takes `removed_ids` puts back any other job that is missing from a save.
        takes_removed = "removed_ids" in inspect.signature(self._jobs.save_jobs).parameters
        with ExitStack() as undo:
            for prepare in self._before_save:
                prepare(undo)
            entries = [entry for entry in self._entries if entry is not None]
            self._jobs.save_jobs(entries, **{"removed_ids": self._removed} if takes_removed else {})
            undo.pop_all()
        for finish in self._after_save:
            finish()

    def _put(self, job: Record) -> None:
        if job["id"] not in self._places:
            self._places[job["id"]] = len(self._entries)
            self._entries.append(None)
        self._entries[self._places[job["id"]]] = job
        self._is_changed = True

    def _outputs(self, job_id: str) -> Path | None:
        """None for an id that is no name for a folder."""
        is_name = job_id.strip() not in ("", ".", "..") and Path(job_id).name == job_id and "\\" not in job_id
        return self._jobs.get_cron_output_dir() / job_id.strip() if is_name else None


def _notepad() -> Any:
    """None for a Hermes without notepads."""
    try:
        from cron import notepad
    except ImportError:
        return None
    return notepad
