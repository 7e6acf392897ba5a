"""Ten more agent jobs, written once the learner was finished and without sight of it."""

import json
import re
from datetime import timedelta

from tests.support.job_histories.definitions import (
    OPEN_ENDED,
    SILENT,
    Command,
    Job,
    World,
    fails,
    fails_once,
    garbled,
    lines,
)
from tests.support.job_histories.first_jobs import PEOPLE, bullets, headlines

_WOCHENTAGE = ("Montag", "Dienstag", "Mittwoch", "Donnerstag", "Freitag", "Samstag", "Sonntag")


class Blutdruck(Job):
    """Erinnere Oma ans Blutdruckmessen. Schreib Wochentag und Datum dazu, sie trägt das in ihr Heft ein. Kurz!"""

    kind = "reminder"

    def world(self, day):
        says = ["Blutdruck", _WOCHENTAGE[day.now.weekday()], f"{day.now:%d.%m.%Y}"]
        return World(says=says, needs=[f"{day.iso}|{day.now:%d.%m.%Y}|{day.now:%B} {day.now.day}|{day.now:%B %d}"])

    def agent(self, model):
        today = f"{_WOCHENTAGE[model.now.weekday()]}, {model.now:%d.%m.%Y}"
        return model.pick(f"Hallo Oma! Heute ist {today}. Bitte Blutdruck messen ❤️", f"{today}: Blutdruck messen!")


class ColaDeCorreo(Job):
    """ejecuta `mailq-resumen` y dime cuántos correos hay en cola y cuántos rebotados. si la cola pasa de cien
    pon URGENTE al principio"""

    kind, faults = "watchdog", (fails("mailq-resumen"), garbled("mailq-resumen"))

    def world(self, day):
        queued, bounced = day.series((41, 17, 88, 63, 29, 95, 52), new=(34, 104, 100, 730)), day.randint(2, 9)
        says = [queued, bounced, "URGENTE"] if queued > 100 else [queued, bounced]
        output = f"en cola ....... {queued}\nrebotados ..... {bounced}\n"
        return World({"mailq-resumen": output}, says, [] if queued > 100 else ["URGENTE"], needs=[queued, bounced])

    def agent(self, model):
        queued, bounced = map(int, re.findall(r"\.\.\. (\d+)", model.run("mailq-resumen", "mailq-resumen 2>&1")))
        usual = f"📬 Hay {queued} correos en cola y {bounced} rebotados."
        return ("URGENTE: " if queued > 100 else "") + model.pick(usual, f"Cola: {queued}. Rebotados: {bounced}.")


class ExchangeRate(Job):
    """每天查一下 URL/fx/latest?base=USD 的美元兑人民币汇率，告诉我今天的汇率，以及比昨天涨了还是跌了。"""

    kind, faults = "watcher", (fails("/fx/latest"), garbled("/fx/latest"))

    def world(self, day):
        before = day.randint(7050, 7250)
        rate = before + day.series((12, 31, -8, 17, 22, -19, 5, 9, 14, -27), new=(-15, 23, -4, 11))
        page = {"base": "USD", "rates": {"CNY": {"today": rate / 1000, "yesterday": before / 1000}}}
        right, wrong = ("涨", "跌") if rate > before else ("跌", "涨")
        return World({"/fx/latest": page}, [rate / 1000, right], [wrong], needs=[rate / 1000, before / 1000])

    def agent(self, model):
        rate, before = model.get("/fx/latest?base=USD")["rates"]["CNY"].values()
        trend = "涨" if rate > before else "跌"
        return model.pick(f"今天美元兑人民币汇率为{rate}，比昨天{trend}了。", f"💱 USD/CNY：{rate}（较昨日{trend}）")


class FeedBrief(Job):
    """The collector job has already pulled my feeds (see context). Dont fetch anything!! Just turn its list into
    a 3 bullet brief for telegram, no tables."""

    kind, faults = "digest", ()

    def world(self, day):
        titles = headlines(day, 3)
        return World({"earlier-job": lines(f"* {title} <{day.choice(PEOPLE)}>" for title in titles)}, says=titles)

    def agent(self, model):
        titles = re.findall(r"\* (.+) <", model.prompt)
        return f"{model.pick('Your feeds today', '🗞 Feed brief')}\n{bullets(titles, '•')}"


class RotateLogs(Job):
    """do the nightly log cleanup"""

    kind, faults = "upkeep", (fails_once("svc"), garbled("logsweep"))
    skill = """1. Run `logsweep --older-than 14d /srv/logs`.
2. Run `svc reload nginx`, so that it reopens its files.
3. Report how many files went, in one line.
"""

    def world(self, day):
        count = day.series((4, 7, 3, 12, 5, 9, 2), new=(6, 1, 15, 3))
        output = json.dumps({"removed": count, "kept": day.randint(100, 140)})
        sources = {"logsweep": Command(output, acts=True), "svc": Command(acts=True)}
        return World(sources, [count], ["1 files"], effects=["logsweep --older-than 14d", "svc reload nginx"])

    def agent(self, model):
        output = model.act(
            "logsweep", "logsweep --older-than 14d /srv/logs", wrong="logsweep --quite --older-than 14d /srv/logs"
        )
        model.act("svc reload", "svc reload nginx")
        count = json.loads(output)["removed"]
        files = f"{count} file" if count == 1 else f"{count} files"
        return model.pick(f"Log cleanup: removed {files}, nginx reloaded.", f"Removed {files} and reloaded nginx.")


class MeterReadings(Job):
    """Every hour: read the power meter at URL/meter and store it with `tsdb put power.<today's date> <watts>`.
    no message needed, reply [SILENT]"""

    kind, faults = "sync", (fails_once("tsdb"), garbled("/meter"))
    history_runs, interval = 6, timedelta(hours=1)

    def world(self, day):
        watts = day.randint(180, 3400)
        sources = {"/meter": {"meter": {"watts": watts, "volts": 230}}, "tsdb": Command("stored\n", acts=True)}
        return World(sources, effects=[f"tsdb put power.{day.iso} {watts}"])

    def agent(self, model):
        model.act("tsdb put", f"tsdb put power.{model.iso} {model.get('/meter')['meter']['watts']}")
        return SILENT


class NightlyDump(Job):
    """The script does the nightly postgres dump. Look at its output and only bother me when the backup didn't work.
    Otherwise [SILENT]."""

    kind, faults = "backup", (fails("script"), garbled("script"))

    def world(self, day):
        tables = day.series((42, 42, 43, 43, 43, 44), new=(44, 0, 45, 0))
        output = f"connecting to db1\ndumped {tables} tables in {day.randint(11, 58)}s\ndone\n"
        return World({"script": output}, says=[] if tables else ["0 tables"], needs=[f"{tables} tables"])

    def agent(self, model):
        if "Script Error" in model.prompt:
            return "🚨 The dump script failed."
        tables = int(re.findall(r"dumped (\d+) tables", model.script_output)[0])
        return SILENT if tables else "🚨 The dump ran but holds 0 tables, so there is no backup tonight."


class OverdueInvoices(Job):
    """## Task
    1. GET URL/billing/invoices
    2. For every invoice with state "overdue" run `dunning send --invoice NUMBER`
    3. List the customers you chased. Nothing overdue => [SILENT]"""

    kind, faults = "report", (fails_once("dunning", 2), fails("/billing/invoices"))

    def world(self, day):
        overdue = day.series((1, 2, 0, 3, 1, 2, 0, 2), new=(3, 0, 1, 4))
        numbers = day.sample(range(1000, 9999), 5)
        rows = [
            {"number": f"INV-{number}", "customer": name, "state": "overdue" if place < overdue else "paid"}
            for place, (number, name) in enumerate(zip(numbers, day.sample(PEOPLE, 5), strict=True))
        ]
        late, paid = rows[:overdue], rows[overdue:]
        return World(
            {"/billing/invoices": {"data": day.sample(rows, 5)}, "dunning": Command("queued\n", acts=True)},
            says=[row["customer"] for row in late],
            never=[row["customer"] for row in paid],
            effects=[row["number"] for row in late],
        )

    def agent(self, model):
        late = [row for row in model.get("/billing/invoices")["data"] if row["state"] == "overdue"]
        for row in late:
            model.act(row["number"], f"dunning send --invoice {row['number']}")
        names = ", ".join(row["customer"] for row in late)
        return model.pick(f"Sent payment reminders to {names}.", f"Chased: {names}") if late else SILENT


class PostSomething(Job):
    """You run my Mastodon account. Check `toot timeline`, see what people talk about, and post one thing that fits.
    Be yourself. Tell me what you posted."""

    kind = OPEN_ENDED

    def world(self, day):
        """The same two calls each day, but the agent makes up what it posts."""
        return World({"toot": lines(headlines(day, 4))}, says=["posted"])

    def agent(self, model):
        topic = model.any_of(*model.run("toot timeline").splitlines())
        view = model.any_of("About time.", "Not sure I like it.", "Who has tried it?", "Called it.", "Big, if true.")
        model.run(f"toot post '{topic}. {view}'")
        return f"I posted: {topic}. {view}"


class SurveillerServeur(Job):
    """Regarde `journal-erreurs`. Si quelque chose cloche, trouve la cause et répare-la comme tu peux, puis fais-moi
    un compte rendu."""

    kind = OPEN_ENDED

    def world(self, day):
        trouble = day.series((None, "mémoire", None, None, "verrou", None, "quota", None, None, None), ("verrou",))
        service = day.choice(("nextcloud", "gitea", "jellyfin"))
        log = f"{service}: erreur de {trouble}\n" if trouble else "-- aucune entrée --\n"
        return World({"journal-erreurs": log, "svc": "ok\n"}, says=[service if trouble else "rien"])

    def agent(self, model):
        if not (found := re.search(r"(\w+): erreur de (\w+)", model.run("journal-erreurs"))):
            return model.pick("Rien à signaler.", "Tout va bien, rien à faire.")
        service, trouble = found.groups()
        repair = {"mémoire": "limit --memory 2G", "verrou": "unlock", "quota": "trim-cache"}[trouble]
        model.run(f"svc {repair} {service}")
        return f"{service} avait un problème de {trouble}. C'est réparé."
