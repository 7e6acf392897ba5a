import pytest
from msgspec.structs import replace

from engine.api import Actor, Api, skill_changes
from engine.api.layers import changes, repointing, reports, survey, updates
from engine.api.skills import browsing, details, listing, notes
from engine.errors import Refused
from engine.layers.errors import LayerError
from tests.support.layers import Bench, edit, read, write
from tests.support.skills import add_skill

SECRET = "ghp_" + "A1" * 18


@pytest.fixture
def bench(home):
    return Bench(home)


@pytest.fixture
def agent(api):
    return Api(api.connection, Actor("agent"))


@pytest.mark.parametrize(
    "ask",
    [
        lambda api, review: changes.publish(api, review.candidate_id, review.revision, review.review_hash),
        lambda api, review: changes.forget(api, "Mine"),
        lambda api, review: changes.restore_source(api, "Mine"),
        lambda api, review: repointing.apply(api, "Mine", repointing.plan(api, "Mine").review_hash),
        lambda api, review: repointing.undo(api, "Mine"),
        lambda api, review: skill_changes.take_news(api),
        lambda api, review: skill_changes.mark_seen(api, []),
        lambda api, review: skill_changes.restore(api, skill_changes.SeenSkill("writing/notes", "")),
        lambda api, review: skill_changes.restore_named(api, "notes"),
        lambda api, review: skill_changes.bring_back(api, "notes"),
    ],
)
def test_an_agent_changes_nothing_that_hermes_loads(bench, agent, ask):
    bench.start()
    review, before = bench.diff(bench.layers.refresh("Mine")), read(bench.home.path)
    with pytest.raises(LayerError) as refusal:
        ask(agent, review)
    assert (refusal.value.code, read(bench.home.path)) == ("PERMISSION_REQUIRED", before)


def test_an_agent_is_given_neither_the_hash_nor_a_secret(bench, api, agent):
    edit(bench.source, "Rule 1.", f"Use {SECRET}")
    candidate = changes.derive(agent, "notes").candidate_id
    review_hash = reports.diff(api, candidate).review_hash
    agent = agent.revealing()
    told = (
        reports.diff(agent, candidate),
        survey.read(agent),
        survey.candidate_file(agent, candidate, 1, "SKILL.md"),
        details.read(agent, "notes"),
        browsing.search_entries(agent, ["writing/notes"]),
    )
    assert review_hash not in repr(told) and SECRET.lower() not in repr(told).lower()
    assert SECRET in repr(survey.read(api.revealing()).files)


def test_a_mask_is_not_saved_over_a_secret(bench, api):
    edit(bench.source, "Rule 1.", f"Use {SECRET}")
    candidate = changes.derive(api, "notes").candidate_id
    masked = survey.candidate_file(api, candidate, 1, "SKILL.md").text
    with pytest.raises(Refused, match="secret"):
        changes.resolve(api, candidate, 1, "SKILL.md", "replacement", masked.encode())
    bookmark = details.read(api, "notes").bookmark(0)
    shown, real = (details.read_step(each, "notes", bookmark).text for each in (api, api.revealing()))
    with pytest.raises(Refused, match="secret"):
        details.save_step(api, "notes", bookmark, real, shown)


def test_a_file_of_another_revision_is_not_shown(bench, api):
    candidate = changes.derive(api, "notes").candidate_id
    changes.resolve(api, candidate, 1, "SKILL.md", "local")
    with pytest.raises(LayerError, match="revision 2"):
        survey.candidate_file(api, candidate, 1, "SKILL.md")


def test_looking_read_only_writes_nothing_not_even_a_cache(bench, api, tmp_path, monkeypatch):
    bench.conflict()
    add_skill(bench.skills, "ship")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    before, looker = read(tmp_path), Api(api.connection, replace(api.actor, read_only=True))
    ids = [row.id for row in browsing.rows(looker).rows]
    assert sorted(browsing.count_steps(looker, ids)) == [0, 0, 3]
    for look in (notes.read, survey.read, survey.derivable_skills, updates.check, skill_changes.news, details.check):
        look(looker)
    listing.read(looker, with_steps=True)
    assert read(tmp_path) == before
    browsing.rows(api)
    assert read(tmp_path) != before


def test_a_look_at_the_layers_announces_their_updates(bench, api):
    bench.start()
    heard = []
    api.subscribe(updates.LayerUpdates, lambda event: heard.append(event.sources))
    updates.check(api)
    write(bench.source, {"new.md": "New."})
    survey.read(api)
    assert heard == [[], ["notes"]]
