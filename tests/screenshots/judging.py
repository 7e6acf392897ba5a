import time

from tests.support.crons import job, put, write_jobs

ANSWERS = ["Pushed 14 changed files to `main`."] * 6 + [
    "Committed 9 files, but the **push failed**: the remote rejected the token.\n\nRenew it, and run this job again."
] * 3


def take(studio):
    home = studio.home.path
    write_jobs(home, job("mirror", name="Settings mirror", prompt="Commit the settings, and push them."))
    for days_ago, answer in enumerate(reversed(ANSWERS), 1):
        name = time.strftime("%Y-%m-%d_03-00-00.md", time.localtime(time.time() - days_ago * 86400))
        put(home / "cron" / "output" / "mirror" / name, f"# Cron Job: Settings mirror\n\n## Response\n\n{answer}\n")
    page = studio.open("crons").page
    studio.until(lambda: page.view)
    page.views.setCurrentIndex([page.views.tabText(n) for n in range(page.views.count())].index("Runs"))
    studio.shoot("judging")
