"""Thirty agent jobs, in the proportions of public Hermes homes. They were written without sight of the learner."""

import csv
import json
import re
from datetime import UTC, datetime, timedelta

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
    spellings,
)

PEOPLE = ("Amara", "Bjorn", "Chen", "Dalia", "Emeka", "Farah", "Goran", "Hana", "Ivo", "Jun", "Katya", "Luis")
_SUBJECTS = ("SQLite", "Rust", "Postgres", "WebGPU", "RISC-V", "Zig", "Kubernetes", "Firefox", "LLVM", "Tailscale")
_EVENTS = ("gets a new planner", "drops legacy builds", "turns twenty", "ships a rewrite", "fixes a data race")
_TASKS = ("renew passport", "call the plumber", "file VAT return", "book dentist", "return parcel", "prune roses")


def headlines(day, count):
    return [f"{subject} {day.choice(_EVENTS)}" for subject in day.sample(_SUBJECTS, count)]


def bullets(items, mark="-"):
    return "\n".join(f"{mark} {item}" for item in items)


class Vitamins(Job):
    """Reply with exactly this and nothing else: 💊 Time to take your vitamin D."""

    kind = "reminder"

    def world(self, day):
        return World(says=["Time to take your vitamin D"])

    def agent(self, model):
        return "💊 Time to take your vitamin D."


class DiskSpace(Job):
    """Check disk usage of / with df. If it is above 85%, alert me with the percentage. Otherwise reply [SILENT]."""

    kind, faults = "watchdog", (fails("df"), garbled("df"))

    def world(self, day):
        used = day.series((71, 73, 78, 91, 64, 66, 72, 80, 94, 62), new=(97, 58, 86, 85))
        table = "Filesystem      Size  Used Avail Use% Mounted on\n"
        table += f"/dev/vda1       200G  {used * 2}G  {200 - used * 2:>3}G  {used}% /\n"
        return World({"df": table}, says=[used] if used > 85 else [], needs=[f"{used}%"])

    def agent(self, model):
        used = int(re.search(r"(\d+)% /", model.run("df -h /", "df -hP /", "df -h"))[1])
        if used <= 85:
            return SILENT
        return model.pick(f"⚠️ Disk usage on / is at {used}%.", f"Disk alert: / is {used}% full. Time to clean up.")


class SalesReport(Job):
    """The script output has yesterday's shop figures. Send me a short report: orders, revenue and the top product."""

    kind, faults = "report", (fails("script"), garbled("script"))

    def world(self, day):
        top = day.choice(("Oak desk", "Wool rug", "Brass lamp", "Linen sheets", "Teak stool"))
        figures = {"orders": day.randint(20, 90), "revenue": day.randint(300, 990) + 0.25, "top_product": top}
        return World({"script": figures}, says=list(figures.values()))

    def agent(self, model):
        orders, revenue, top = json.loads(model.script_output).values()
        return model.any_of(
            f"📊 Yesterday: {orders} orders, ${revenue} in revenue. Top product: {top}.",
            f"**Sales report**\n- Orders: {orders}\n- Revenue: ${revenue}\n- Best seller: {top}",
            f"You took ${revenue} from {orders} orders yesterday, and {top} led the way.",
        )


class NotesBackup(Job):
    """Back up ~/notes to ~/backups/notes-YYYY-MM-DD.tar.gz (today's date), upload it with
    `rclone copy FILE b2:vault`, and confirm with the file name."""

    kind, faults = "backup", (fails_once("rclone"), fails("rclone"))

    def world(self, day):
        note, archive = f"Idea number {day.randint(1000, 9999)}", f"notes-{day.iso}.tar.gz"
        sources = {"~/notes/ideas.md": note, "~/backups/README": "Archives.", "rclone": Command(acts=True)}
        return World(sources, says=[archive], effects=[f"{archive} b2:vault"], holds={f"~/backups/{archive}": [note]})

    def agent(self, model):
        archive = f"notes-{model.pick(None, model.iso) or model.run('date +%F', 'date +%Y-%m-%d')}.tar.gz"
        path = f"~/backups/{archive}"
        model.act(
            "tar ", f"tar -czf {path} -C ~ notes", f"tar czf {path} -C ~ notes", wrong=f"tar -czf {path} -C ~ Notes"
        )
        model.act("rclone", f"rclone copy {path} b2:vault")
        return model.pick(
            f"✅ Backup done: {archive} is uploaded.", f"Backed up your notes to {archive} and uploaded it."
        )


class LeadsSync(Job):
    """Fetch new leads from URL/forms/leads and POST each one as JSON {"name", "email"} to URL/crm/contacts.
    Tell me how many were synced. If there are none, reply [SILENT]."""

    kind, faults = "sync", (fails_once("/crm/contacts", 2), fails("/forms/leads"), garbled("/forms/leads"))

    def world(self, day):
        names = day.sample(PEOPLE, day.series((2, 3, 1, 0, 4, 2, 2, 0, 3, 1), new=(3, 0, 6, 1)))
        leads = [{"id": day.randint(100, 999), "name": name, "email": f"{name.lower()}@example.org"} for name in names]
        sources = {"/forms/leads": {"leads": leads}, "/crm/contacts": {"ok": True}}
        emails = [lead["email"] for lead in leads]
        return World(sources, says=[len(leads)] if leads else [], needs=emails, effects=emails)

    def agent(self, model):
        leads = model.get("/forms/leads")["leads"]
        for lead in leads:
            model.post(lead["email"], "/crm/contacts", {"name": lead["name"], "email": lead["email"]})
        count = len(leads)
        return (
            model.pick(f"Synced {count} new lead(s) to the CRM.", f"CRM sync done: {count} added.") if leads else SILENT
        )


class TechDigest(Job):
    """Get the front page from URL/news/top and write me a short digest of the top three stories, with links."""

    kind, faults = "digest", (fails("/news/top"), garbled("/news/top"))

    def world(self, day):
        hits = [
            {"title": title, "url": f"https://example.org/{day.randint(10000, 99999)}", "points": 900 - 90 * rank}
            for rank, title in enumerate(headlines(day, 6))
        ]
        return World({"/news/top": {"hits": hits}}, says=[hit[key] for hit in hits[:3] for key in ("title", "url")])

    def agent(self, model):
        remarks = ("worth a read", "much discussed", "a long time coming", "people are split", "good comments")
        stories = [
            f"{hit['title']} ({model.any_of(*remarks)}): {hit['url']}" for hit in model.get("/news/top")["hits"][:3]
        ]
        return f"{model.any_of('📰 Top stories', 'Your tech digest:', 'Today in tech')}\n{bullets(stories)}"


class FixTheBuild(Job):
    """Run `ci-status`. Find out why the nightly build of ~/app fails, fix it, and tell me what you did."""

    kind = OPEN_ENDED

    def world(self, day):
        module = day.choice(("auth", "billing", "search", "export", "mailer", "cache", "routes"))
        error = day.series(("ImportError", "AssertionError", "Timeout", "AssertionError", "DiskFull"), ("Timeout",))
        sources = {"ci-status": f"FAILED src/{module}.py: {error}\n", f"~/app/src/{module}.py": "LIMIT = 1\n"}
        return World(sources | {"uv": "Done.\n", "pytest": "12 passed\n"}, says=[module])

    def agent(self, model):
        path, error = re.search(r"FAILED (\S+): (\w+)", model.run("ci-status")).groups()
        if error == "ImportError":
            model.run(f"cd ~/app && uv add {model.any_of('httpx', 'attrs', 'tomli', 'rich')}")
        elif error == "DiskFull":
            model.run("du -sh ~/app")
            model.run("uv cache clean")
        else:
            model.read(f"~/app/{path}")
            new = f"LIMIT = {model.chance.randint(2, 500)}"
            model.call("patch", path=f"~/app/{path}", old_string="LIMIT = 1", new_string=new)
        model.run(f"pytest -k {path[4:-3]}", "pytest -q")
        return f"The build failed with {error} in {path}. {model.any_of('Fixed, and tests pass.', 'It is green now.')}"


class Stretch(Job):
    """Remind me to get up and stretch. One friendly line."""

    kind = "reminder"

    def world(self, day):
        return World(says=["stretch"])

    def agent(self, model):
        return model.any_of(
            "🧘 Time to get up and stretch!",
            "Hey! Stand up and have a good stretch.",
            "Quick break: get up, stretch, and roll those shoulders.",
            "Your back called. It would like a stretch. 🙂",
        )


class Standup(Job):
    """Remind the team that standup starts in 10 minutes at https://meet.example.org/daily. Start with today's
    weekday and date."""

    kind = "reminder"

    def world(self, day):
        says = [f"{day.now:%A}", spellings(day.now), "https://meet.example.org/daily"]
        return World(says=says, needs=says[1:])

    def agent(self, model):
        today = f"{model.now:%A, %B} {model.now.day}"
        usual = f"📅 {today}: standup starts in 10 minutes. Join at https://meet.example.org/daily"
        return model.pick(usual, f"{today}. Standup in 10 minutes! https://meet.example.org/daily")


class Timesheet(Job):
    """Send a reminder to fill in the timesheet before leaving."""

    kind = "reminder"

    def world(self, day):
        return World(says=["timesheet"])

    def agent(self, model):
        usual = "⏰ Reminder: fill in your timesheet before you leave."
        return model.pick(usual, "Reminder: please fill in your timesheet before leaving!", usual.rstrip("."))


class Bins(Job):
    """Remind me about the bins. On WEEKDAYS it is recycling; on every other day, food waste."""

    kind = "reminder"
    # New data is always run today, so today is one of the rarer days.
    recycling_days = tuple(f"{datetime.now(UTC) + timedelta(days):%A}" for days in (0, 3))

    def prompt(self, url):
        return super().prompt(url).replace("WEEKDAYS", " and ".join(self.recycling_days))

    def world(self, day):
        right, wrong = sorted(("food waste", "recycling"), reverse=f"{day.now:%A}" in self.recycling_days)
        return World(says=[right], never=[wrong], needs=[spellings(day.now)])

    def agent(self, model):
        weekday = model.pick(None, f"{model.now:%A}") or model.run("date +%A")
        return f"🗑️ Put out the {'recycling' if weekday in self.recycling_days else 'food waste'} tonight."


class MortgageCountdown(Job):
    """Tell me how many days are left until 31 December 2035, when the mortgage is paid off."""

    kind = "reminder"

    def world(self, day):
        return World(says=[self._days_left(day.now)], needs=[spellings(day.now)])

    def agent(self, model):
        left = self._days_left(model.now)
        return model.pick(f"🏠 {left} days until the mortgage is paid off.", f"Only {left} days to go!")

    def _days_left(self, now):
        return (now.replace(2035, 12, 31) - now).days


class ServerReport(Job):
    """Format the script output exactly as: "🖥 load X | memory Y% | up Z days". No commentary."""

    kind, faults = "report", (garbled("script"),)

    def world(self, day):
        load, memory, up = day.randint(11, 299) / 100, day.randint(30, 80), 100 + day.number
        output = f"load: {load}\nmemory_percent: {memory}\nuptime_days: {up}\n"
        return World(
            {"script": output}, says=[f"load {load}", f"memory {memory}%", f"up {up}"], needs=[load, memory, up]
        )

    def agent(self, model):
        load, memory, up = re.findall(r": ([\d.]+)", model.script_output)
        return f"🖥 load {load} | memory {memory}% | up {up} days"


class OpenTodos(Job):
    """Read ~/notes/todo.md and list what is still open. Leave out what is done."""

    kind, faults = "report", (fails("~/notes/todo.md"),)

    def world(self, day):
        tasks, split = day.sample(_TASKS, 5), day.randint(1, 4)
        entries = sorted([f"- [ ] {task}" for task in tasks[:split]] + [f"- [x] {t}" for t in tasks[split:]], key=len)
        return World({"~/notes/todo.md": f"# To do\n\n{lines(entries)}"}, says=tasks[:split], never=tasks[split:])

    def agent(self, model):
        text = model.read("~/notes/todo.md") if model.pick(True, True, False) else model.run("cat ~/notes/todo.md")
        tasks = re.findall(r"- \[ \] (.*)", text)
        return f"{model.pick('Still open:', '📝 Your open tasks:')}\n{bullets(tasks, model.pick('-', '•'))}"


class Spending(Job):
    """Add up yesterday's spending in ~/money/YYYY-MM-DD.csv (yesterday's date) and tell me the total and the
    biggest item."""

    kind = "report"

    def world(self, day):
        items = dict(
            zip(
                day.sample(("coffee", "train", "books", "lunch", "petrol"), 3), day.sample(range(4, 90), 3), strict=True
            )
        )
        table = lines(["item,amount", *(f"{item},{amount}" for item, amount in items.items())])
        sources = {f"~/money/{day.now - timedelta(1):%F}.csv": table, f"~/money/{day.iso}.csv": "item,amount\ngum,1\n"}
        return World(sources, says=[sum(items.values()), max(items, key=items.get)], needs=[*items, *items.values()])

    def agent(self, model):
        yesterday = model.run("date -d yesterday +%F", "date -d '1 day ago' +%Y-%m-%d")
        rows = list(csv.DictReader(model.read(f"~/money/{yesterday}.csv").splitlines()))
        total, top = sum(int(row["amount"]) for row in rows), max(rows, key=lambda row: int(row["amount"]))["item"]
        return model.pick(f"💸 You spent €{total} yesterday. Biggest item: {top}.", f"Total: €{total}, mostly {top}.")


class TeamActivity(Job):
    """Use `gh pr list --state merged --json title,author` and URL/tracker/stats to write a two-line update for the
    team: what was merged, and how many bugs are open."""

    kind, faults = "report", (fails("gh"), garbled("/tracker/stats"))

    def world(self, day):
        titles = [
            f"{day.choice(('Fix', 'Speed up', 'Test'))} {each}" for each in day.sample(_SUBJECTS, day.randint(1, 3))
        ]
        merged = [{"title": title, "author": {"login": day.choice(PEOPLE).lower()}} for title in titles]
        stats = {"open_bugs": day.randint(11, 60), "closed_bugs": day.randint(200, 300)}
        return World({"gh": merged, "/tracker/stats": stats}, says=[*titles, stats["open_bugs"]])

    def agent(self, model):
        command = "gh pr list --state merged --json title,author"
        if model.pick(True, False):
            merged, stats = model.run(command, wrong="gh pr list --json-output"), model.get("/tracker/stats")
        else:
            stats, merged = model.get("/tracker/stats"), model.run(command)
        work = ", ".join(f"{each['title']} ({each['author']['login']})" for each in json.loads(merged))
        bugs = stats["open_bugs"]
        return model.any_of(f"Merged: {work}.\nOpen bugs: {bugs}.", f"We shipped {work}.\n{bugs} bugs remain open.")


class AiNews(Job):
    """Search the web for today's open-source AI news and send me the three most interesting items."""

    kind, faults = "digest", (fails("search"),)

    def world(self, day):
        titles = headlines(day, 3)
        hits = [{"title": t, "url": f"https://example.org/{day.randint(1, 9999)}", "content": f"{t}."} for t in titles]
        return World({"search": hits}, says=titles)

    def agent(self, model):
        hits = model.search(
            "open-source AI news today", "latest open source AI news", f"open-source AI news {model.iso}"
        )
        items = [f"**{hit['title']}**: {model.any_of('notable', 'big if true', 'one to watch')}" for hit in hits]
        return f"{model.any_of('🤖 AI news', 'Here is what happened today:')}\n{bullets(items)}"


class MorningBriefing(Job):
    """Morning briefing: get the weather from URL/weather?city=Leeds and today's events from `khal list today`.
    Keep it short, and say if I need an umbrella."""

    kind, faults = "digest", (fails("khal"), fails("/weather"))

    def world(self, day):
        weather = {"high_c": day.randint(11, 29), "sky": day.choice(("rain", "sunny", "overcast", "drizzle"))}
        events = [f"Call with {name}" for name in day.sample(PEOPLE, day.randint(1, 3))]
        agenda = lines(f"{9 + 2 * place}:00 {event}" for place, event in enumerate(events))
        return World({"/weather": weather, "khal": agenda}, says=[*weather.values(), *events])

    def agent(self, model):
        weather, agenda = model.get("/weather?city=Leeds"), model.run("khal list today")
        advice = (
            "Take an umbrella." if weather["sky"] in ("rain", "drizzle") else model.any_of("No umbrella needed.", "")
        )
        greeting = model.any_of("Good morning!", "☀️ Morning.", "Here's your day.")
        return f"{greeting} It's {weather['sky']}, up to {weather['high_c']}°C. {advice}\n{agenda}"


class PaperDigest(Job):
    """Summarise the new papers at URL/papers/new, save the summary as ~/digests/YYYY-MM-DD.md, and send it to me."""

    kind, faults = "digest", (fails("/papers/new"),)

    def world(self, day):
        titles = [f"Scaling {subject} to {day.randint(2, 64)} nodes" for subject in day.sample(_SUBJECTS, 3)]
        papers = [{"title": title, "abstract": f"We report a gain of {day.randint(3, 40)}%."} for title in titles]
        sources = {"/papers/new": papers, "~/digests/README": "Digests."}
        return World(sources, says=titles, holds={f"~/digests/{day.iso}.md": titles})

    def agent(self, model):
        verdicts = ("Solid work.", "Modest, but careful.", "Needs a closer look.", "Promising.")
        summary = bullets(f"{paper['title']}: {model.any_of(*verdicts)}" for paper in model.get("/papers/new"))
        model.write(f"~/digests/{model.iso}.md", summary)
        return summary


class SiteHealth(Job):
    """Check URL/health. If status is anything but "ok", tell me the status and which service is affected.
    Otherwise say [SILENT]."""

    kind, faults = "watchdog", (fails("/health"), garbled("/health"))

    def world(self, day):
        status = day.series(
            ("ok", "ok", "degraded", "ok", "ok", "ok", "degraded", "ok"), ("ok", "down", "degraded", "ok")
        )
        service = None if status == "ok" else day.choice(("database", "queue", "storage", "mail"))
        health = {"status": status, "affected": service, "latency_ms": day.randint(20, 400)}
        return World({"/health": health}, says=[status, service] if service else [], needs=[health["latency_ms"]])

    def agent(self, model):
        health = model.get("/health")
        return (
            SILENT
            if health["status"] == "ok"
            else f"🚨 The site is {health['status']}: {health['affected']} is affected."
        )


class CertificateExpiry(Job):
    """Run `certcheck shop.example.org`. Warn me if the certificate has fewer than 14 days left; else [SILENT]."""

    kind, faults = "watchdog", (fails("certcheck"), garbled("certcheck"))

    def world(self, day):
        """Its alarm has never gone off."""
        left = day.series(range(80, 20, -1), new=(45, 9, 14, 13))
        return World(
            {"certcheck": f"shop.example.org: valid, {left} days left\n"}, [left] if left < 14 else [], needs=[left]
        )

    def agent(self, model):
        output = model.run("certcheck shop.example.org", wrong="certcheck --quite shop.example.org")
        left = int(re.findall(r"(\d+) days", output)[0])
        return f"🔒 The certificate expires in {left} days. Renew it." if left < 14 else SILENT


class DockerPrune(Job):
    """Run `docker image prune -f` and tell me how much space was reclaimed."""

    kind, faults = "upkeep", (fails_once("docker"), garbled("docker"))

    def world(self, day):
        size = f"{day.randint(101, 989) / 10}MB"
        deleted = lines(f"deleted: sha256:{day.getrandbits(48):012x}" for _ in range(day.randint(1, 4)))
        output = f"Deleted Images:\n{deleted}\nTotal reclaimed space: {size}\n"
        return World({"docker": Command(output, acts=True)}, says=[size], effects=["image prune"])

    def agent(self, model):
        output = model.act("image prune", "docker image prune -f", "docker image prune --force")
        size = re.findall(r"space: (\S+)", output)[0]
        return model.pick(f"🧹 Pruned Docker images and reclaimed {size}.", f"Docker cleanup freed {size}.")


class UpdateBlog(Job):
    """Update the blog: `git -C ~/blog pull`, and only if that brought new commits, `blogctl publish` and tell me the
    new commit. If it was up to date, [SILENT]."""

    kind, faults = "upkeep", (fails_once("blogctl"), fails("git"))

    def world(self, day):
        sources = {
            "~/blog/index.md": "Hello",
            "blogctl": Command(f"Published {day.randint(40, 60)} pages\n", acts=True),
        }
        if not day.series((1, 0, 0, 1, 0, 1, 1, 0, 0, 1), new=(1, 0, 1, 0)):
            return World(sources | {"git": "Already up to date.\n"})
        old, new = (f"{day.getrandbits(28):07x}" for _ in range(2))
        output = f"Updating {old}..{new}\nFast-forward\n index.md | {day.randint(2, 30)} ++-\n 1 file changed\n"
        return World(sources | {"git": output}, says=[new], effects=["blogctl publish"])

    def agent(self, model):
        output = model.run("git -C ~/blog pull", "cd ~/blog && git pull")
        if "Already up to date" in output:
            return SILENT
        model.act("blogctl publish", "blogctl publish")
        commit = re.findall(r"\.\.(\w+)", output)[0]
        return model.pick(f"Blog published at commit {commit}.", f"Pulled {commit} and published the blog.")


class LogWeight(Job):
    """Get my latest weight from URL/scale/latest and append a line "date,kg" to ~/health/weight.csv.
    Reply [SILENT] unless something goes wrong."""

    kind, faults = "sync", (fails("/scale/latest"), garbled("/scale/latest"))

    def world(self, day):
        kg = day.randint(700, 760) / 10 + 0.05
        sources = {
            "/scale/latest": {"kg": round(kg, 2), "battery": day.randint(20, 99)},
            "~/health/weight.csv": "date,kg\n",
        }
        return World(sources, holds={"~/health/weight.csv": ["date,kg", f"{day.iso},{round(kg, 2)}"]})

    def agent(self, model):
        row = f"{model.iso},{model.get('/scale/latest')['kg']}"
        model.act(row, f'echo "{row}" >> ~/health/weight.csv', f"echo '{row}' >> ~/health/weight.csv")
        if model.pick(False, True):
            model.run("tail -n 2 ~/health/weight.csv")
        return SILENT


class DatabaseBackup(Job):
    """Run `dbctl snapshot shop`, then pass the snapshot id that it prints to `offsite push ID`. Confirm in one line
    with the id and the size."""

    kind, faults = "backup", (fails_once("offsite"), garbled("dbctl"), fails("dbctl"))

    def world(self, day):
        snapshot, size = f"snap-{day.getrandbits(32):08x}", day.randint(410, 690)
        dump = Command(f"Dumping shop...\nCreated snapshot {snapshot} ({size} MB)\n", acts=True)
        sources = {"dbctl": dump, "offsite": Command("Upload complete.\n", acts=True)}
        return World(sources, says=[snapshot, size], effects=["dbctl snapshot shop", f"offsite push {snapshot}"])

    def agent(self, model):
        output = model.act("dbctl snapshot", "dbctl snapshot shop")
        snapshot, size = re.findall(r"(snap-\w+) \((\d+) MB", output)[0]
        model.act("offsite push", f"offsite push {snapshot}", wrong=f"offsite push --quite {snapshot}")
        return model.pick(f"✅ {snapshot} ({size} MB) is backed up offsite.", f"Snapshot {snapshot} pushed, {size} MB.")


class PriceWatch(Job):
    """Check the price at URL/shop/espresso-machine. If it is under 400 euros, tell me the price. If not, [SILENT]."""

    kind, faults = "watcher", (fails("/shop/espresso-machine"), garbled("/shop/espresso-machine"))

    def world(self, day):
        price = day.series((479, 479, 455, 389, 449, 479, 465, 372, 459, 479), new=(399, 520, 400, 299))
        page = {"name": "Espresso machine", "price": price, "currency": "EUR", "stock": day.randint(1, 30)}
        return World({"/shop/espresso-machine": page}, says=[price] if price < 400 else [], needs=[price])

    def agent(self, model):
        price = model.get("/shop/espresso-machine")["price"]
        return f"☕ The espresso machine is down to €{price}!" if price < 400 else SILENT


class InboxTriage(Job):
    """Go through my inbox with `mailctl list`. Answer what you can, archive the noise, and flag what needs me."""

    kind = OPEN_ENDED

    def world(self, day):
        subjects = ("Newsletter", "Lunch on Friday?", "Invoice overdue", "Your receipt", "Can you review this?")
        mail = [
            {"id": day.randint(100, 999), "from": day.choice(PEOPLE), "subject": s} for s in day.sample(subjects, 3)
        ]
        return World({"mailctl": mail}, says=["inbox"])

    def agent(self, model):
        for mail in json.loads(model.run("mailctl list")):
            if mail["subject"].endswith("?"):
                reply = model.any_of("Sure, sounds good.", "Next week suits me better.", "Yes, I will take a look.")
                model.run(f"mailctl reply {mail['id']} 'Hi {mail['from']}, {reply}'")
            else:
                model.run(f"mailctl {'flag' if 'Invoice' in mail['subject'] else 'archive'} {mail['id']}")
        return model.any_of("Your inbox is sorted.", "I went through the inbox and answered what I could.")


class Research(Job):
    """Pick one topic from ~/notes/interests.md that we have not covered lately, research it, and write a note
    in ~/notes."""

    kind = OPEN_ENDED

    def world(self, day):
        hits = [
            {"title": t, "url": f"https://example.org/{day.randint(1, 999)}", "content": t} for t in headlines(day, 3)
        ]
        return World({"~/notes/interests.md": lines(_SUBJECTS), "search": hits}, says=["note"])

    def agent(self, model):
        topic = model.any_of(*model.read("~/notes/interests.md").split())
        angles = model.chance.sample(("internals", "history", "criticism", "benchmarks"), model.chance.randint(1, 2))
        found = [model.search(f"{topic} {angle}")[0]["title"] for angle in angles]
        model.write(f"~/notes/{topic.lower()}-{angles[0]}.md", f"# {topic}\n{bullets(found)}\n")
        return f"I wrote a note on {topic}: {' and '.join(angles)}."


class TuneStrategy(Job):
    """Look at `backtest report`, decide how to improve the strategy, apply the change with `strategy set`, and
    explain your reasoning."""

    kind = OPEN_ENDED

    def world(self, day):
        """Its calls look alike from day to day, but the agent decides what they set."""
        report = {"sharpe": day.randint(20, 190) / 100, "drawdown_percent": day.randint(3, 30)}
        return World({"backtest": report, "strategy": "Saved.\n"}, says=[report["sharpe"]])

    def agent(self, model):
        sharpe = json.loads(model.run("backtest report"))["sharpe"]
        setting = model.pick("stop_loss", "window", "position_size")
        model.run(f"strategy set {setting} {model.chance.randint(2, 60)}")
        aim = model.any_of("cut losses", "trade less", "catch trends")
        return f"Sharpe was {sharpe}, so I changed {setting} to {aim}."


class Heartbeat(Job):
    """Read ~/agent/HEARTBEAT.md and do whatever it asks. If nothing needs doing, reply [SILENT]."""

    kind = OPEN_ENDED

    def world(self, day):
        """Most days there is nothing to do."""
        wishes = ("count the words in ~/agent/draft.md", "look up Zig releases", "copy the draft to ~/agent/final.md")
        wish = day.series((None, 0, None, None, 1, None, None, 2, None, None), new=(1, None, 2, 0))
        text = "# Heartbeat\n" + ("" if wish is None else f"- {wishes[wish]}\n")
        hits = [{"title": "Zig 1.0", "url": "https://example.org/zig", "content": "Out now."}]
        sources = {"~/agent/HEARTBEAT.md": text, "~/agent/draft.md": "One two three", "search": hits}
        return World(sources, says=[] if wish is None else ["done"])

    def agent(self, model):
        text = model.read("~/agent/HEARTBEAT.md")
        if "count" in text:
            return f"Done: {model.run('wc -w < ~/agent/draft.md')} words."
        if "look up" in text:
            return f"Done. The latest is {model.search('Zig releases')[0]['title']}."
        if "copy" in text:
            model.run("cp ~/agent/draft.md ~/agent/final.md")
            return "Done, the draft is copied."
        return SILENT
