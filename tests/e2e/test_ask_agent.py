"""Ask Hermes, on everything that offers it."""

from app.editing.ask_box import AskBox, AskButton
from tests.support.chats import add_routine, replay, shell
from tests.support.crons import job, write_jobs, write_routes
from tests.support.skills import add_skill


def test_each_draft_names_its_subject_quotes_it_and_adds_the_request(home, open_window, user):
    skill = add_skill(home / "skills", "ops/ship")
    (home / "scripts").mkdir()
    (home / "scripts" / "probe.py").write_text("print('probing')\n")
    write_jobs(home, job("nightly", name="Nightly", prompt="Sum it up.", script="probe.py", deliver="slack"))
    write_routes(home, push={"prompt": "Read {ref}.", "secret": "s"})
    places = (
        ("crons", "prompt", "Nightly", "Sum it up."),
        ("crons", "script:probe.py", "scripts/probe.py", "print('probing')"),
        ("crons", "deliver", "Nightly", "slack"),
        ("webhooks", "prompt", '"push"', "Read {ref}."),
        ("skills", "part 1", f"{skill}, lines 16 to 18", "### Step 2: Review\n\nRead the diff."),
    )
    window, drafts = open_window("crons"), []
    window.draft_requested.connect(drafts.append)

    def open_box(page_id, card_id):
        page = window.go(page_id)
        user.until(lambda: card_id in page.canvas.board.cards)
        page.open_card(card_id)
        user.until(lambda: page.panel.editor.text())
        page.panel.ask_agent()
        user.until(user.find(AskBox).request.hasFocus)
        return page

    for page_id, card_id, subject, quote in places:
        page = open_box(page_id, card_id)
        user.type("Shorter\n")
        about, _, rest = user.until(lambda: drafts).pop().partition("\n\n")
        assert subject in about
        assert rest == f"It reads:\n```\n{quote}\n```\n\nShorter"

    page.panel.ask_agent()
    user.type("Never mind")
    user.press("Escape")
    user.until(lambda: not any(box.isVisible() for box in page.findChildren(AskBox)))
    assert (drafts, page.canvas.open_card) == ([], "part 1")


def test_a_failed_routine_step_is_quoted_with_its_error(hermes, workspace, open_window, user, tmp_path):
    routine = add_routine(workspace, "tidy", tmp_path, shell("echo no room; exit 3"))
    replay(workspace, routine)
    window, drafts = open_window("routines"), []
    window.draft_requested.connect(drafts.append)
    user.find(AskButton).open()
    user.type("Why?\n")
    [draft] = user.until(lambda: drafts)
    assert draft.startswith('This is about step 0 (terminal) of the routine "tidy", which failed.')
    assert ("exit 3" in draft, "It exited with status 3. no room" in draft, draft.endswith("Why?")) == (True,) * 3
