"""The panel of the jobs that cost more than they need, and of those that were turned into flows."""

from functools import partial

from app.pages.overview.acting import OverviewActs
from app.pages.overview.combined import Combined, Found, dearest_first, key_of, total_amount
from app.pages.overview.homes import HomeFeed
from app.pages.overview.panel import Panel
from app.shell import destination
from app.text.words import count
from engine.api.overview import JobSaving, Subject, Waste
from widgets.dashboard.rows import Act, RowLook, SummaryList, SummaryRow, row_with
from widgets.notices import EmptyState

_ICONS = {"often": "timer", "large_skills": "books", "silent": "speaker-slash", "could_be_flow": "flow-arrow"}
_REMEDIES = {
    "often": ("Run less often", "schedule"),
    "large_skills": ("Change skills", "skills"),
    "silent": ("Add a script", "script"),
}
_CONVERTED_FIRST = 2


class SavingsPanel(Panel):
    def __init__(self, acts: OverviewActs) -> None:
        text = "A job that runs very often, loads large skills, has nothing to say or could be a flow appears here."
        self.list = SummaryList("Waste and savings", EmptyState("leaf", "No waste found", text))
        super().__init__("Waste and savings", "leaf", self.list)
        self._acts = acts

    def show_homes(self, homes: Combined) -> None:
        wasteful = sorted(homes.each(lambda report: report.waste), key=lambda found: dearest_first(found.item.amount))
        converted = sorted(homes.each(lambda report: report.savings), key=lambda found: dearest_first(found.item.saved))
        by_job: dict[tuple[HomeFeed, Subject], list[Waste]] = {}
        for home, found in wasteful:
            by_job.setdefault((home, found.subject), []).append(found)
        waste = [self._waste_row(homes, *job, kinds) for job, kinds in by_job.items()]
        savings = [self._saving_row(homes, found) for found in converted]
        self.list.show_rows([*savings[:_CONVERTED_FIRST], *waste, *savings[_CONVERTED_FIRST:]])
        saved = total_amount(found.item.saved for found in converted)
        self.summary.setText(f"{saved.words} saved in 30 days" if saved.tokens > 0 else "")

    def _waste_row(self, homes: Combined, home: HomeFeed, job: Subject, kinds: list[Waste]) -> SummaryRow:
        detail = " ".join(waste.message for waste in sorted(kinds, key=lambda waste: waste.kind == "could_be_flow"))
        # Converting is the remedy that saves most.
        kinds = sorted(kinds, key=lambda waste: waste.kind != "could_be_flow")
        cost = kinds[0].amount.words if kinds[0].amount.tokens else ""
        hints = [waste.advice for waste in kinds] + ([f"It used {cost} in the last 30 days."] if cost else [])
        name = homes.name_of(home, job)
        look = RowLook(name, _ICONS[kinds[0].kind], "orange", note=cost, detail=detail, hint="\n".join(hints))
        remedies: dict[str, Act] = {}
        for waste in kinds if self._acts.allowed else ():
            if waste.kind == "could_be_flow":
                remedies["Convert"] = partial(self._acts.convert, home, job)
            else:
                words, field = _REMEDIES[waste.kind]
                remedies[words] = partial(self._acts.open, home, job, destination.job_field(job.id, field))
        return row_with(key_of(home, job), look, partial(self._acts.open, home, job), remedies)

    def _saving_row(self, homes: Combined, found: Found[JobSaving]) -> SummaryRow:
        home, saving = found
        concerns = (concern for group in homes.reports[home].attention for concern in group.concerns)
        why_again = next(
            (each.message for each in concerns if (each.kind, each.subject) == ("fallbacks", saving.subject)), ""
        )
        job, review = (
            saving.subject,
            partial(self._acts.convert, home, saving.subject, bool(why_again)),
        )
        saved = f"Saved {saving.saved.words} in" if saving.saved.tokens > 0 else "No saving yet in"
        detail = f"{saved} {count(saving.runs, 'run')} · {count(saving.fallbacks, 'fallback')}"
        look = RowLook(homes.name_of(home, job), "flow-arrow", "good", detail=detail, hint=why_again)
        buttons: dict[str, Act] = {"Learn again" if why_again else "Review": review}
        return SummaryRow(
            f"saving {key_of(home, job)}",
            look,
            partial(self._acts.open, home, job),
            buttons if self._acts.allowed else {},
        )
