"""The verdict on a saved output."""

from msgspec import Struct

GOOD_STATUSES = ("ok", "silent")
PAST_COMPARED = 8
"""How many earlier runs a doubtful one is compared with."""
PROVISIONAL = 0
"""The stamp of a verdict that is to be made again, since the run's tool results were locked."""


class Verdict(Struct, array_like=True, gc=False):
    name: str
    """The output's."""
    at: float
    stamp: int
    """Differs once the file has changed."""
    status: str
    """ok, silent, suspect or error."""
    evidence: str = ""
    """Why it is suspect, or the gist of its error. Secrets are masked."""
    length: int = 0
    """Of the answer."""
    doubt: str = ""
    """A line that is evidence only if the job's other runs are quite different."""
    marked: str = ""
    """fine or failed, if the owner said so of this run or a like one."""
    script_failed: bool = False
    """The script before the agent did, and `evidence` is its error."""
    agent_skipped: bool = False
    """The script had nothing to say, or the monitor saw no change."""
