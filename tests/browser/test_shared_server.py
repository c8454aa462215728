"""Four people on a server with sign-in, against a real OpenID Connect provider on loopback."""

import json
import re
import secrets
import sys
from pathlib import Path

import pytest
import tomli_w
from oidc_provider_mock import run_server_in_thread
from playwright.sync_api import expect

from engine.execution.worker import work
from engine.recipe import Recipe, Source
from engine.store import audit
from engine.studies import library
from engine.studies.in_use import freeze

OWNER, EDITOR, NURSE, VISITOR = (f"{role}@example.org" for role in ("owner", "editor", "nurse", "visitor"))
NAME = "Ward 7 deaths"
LAUNCH = (sys.executable, "-m", "streamlit", "run", str(Path(__file__).parents[2] / "app.py"))


@pytest.fixture
def shared(serve, tmp_path):
    with run_server_in_thread() as provider:
        auth = {
            "redirect_uri": "http://127.0.0.1:{port}/oauth2callback",
            "cookie_secret": secrets.token_hex(),
            "client_id": "graftwise",
            "client_secret": secrets.token_hex(),
            "server_metadata_url": f"http://127.0.0.1:{provider.server_port}/.well-known/openid-configuration",
        }
        file = tmp_path / "secrets.toml"
        # No screen clears itself before the test has tried its stale controls.
        access = {"allowed": [OWNER, EDITOR, NURSE], "recheck_seconds": 3600}
        file.write_text(tomli_w.dumps({"auth": auth, "access": access}))
        yield serve(command=LAUNCH, STREAMLIT_SECRETS_FILES=str(file))


@pytest.fixture
def study(patients, export, tmp_path):
    study = library.new_study(NAME, owner=OWNER)
    recipe = Recipe(
        name=NAME,
        source=Source(path=export(patients(160, n_noise=0)).name),
        outcome={"column": "Result", "event": "Died"},
        methods=["logistic"],
        validation={"folds": 2, "repeats": 1},
    )
    study.adopt(recipe, tmp_path)
    work(run := study.prepare())
    freeze(run, "logistic", "Unshared model")
    freeze(run, "logistic", "Admission model")
    return study


def sign_in(clinician, email):
    clinician.page.get_by_role("button", name="Sign in").click()
    clinician.page.get_by_placeholder("sub").fill(email)
    clinician.page.get_by_role("button", name="Authorize", exact=True).click()
    clinician.sees("Sign out")
    clinician.settle()
    return clinician


def at(clinician, url, text):
    clinician.page.goto(url)
    clinician.sees(text)
    clinician.settle()
    return clinician.text


def give(owner, email, use):
    owner.page.get_by_role("textbox", name="work email").fill(email)
    owner.choose("What they may do", use)
    owner.click("Give access")


def test_a_study_reaches_only_those_it_is_shared_with_and_only_as_far_as_it_is_shared(study, shared, visit):
    link = f"{shared.url}/data?study={study.id}"
    # The very first page that this server is asked for.
    visitor = visit(link)
    visitor.sees("Sign in with your work account")
    assert not re.search(f"{NAME}|Creatinine", visitor.page.content())
    sign_in(visitor, VISITOR)
    assert NAME not in at(visitor, link, "not allowed here")

    editor = sign_in(visit(shared.url), EDITOR)
    assert NAME not in editor.text
    guessed = at(editor, f"{shared.url}/data?study={secrets.token_hex(12)}", "No study is open")
    assert at(editor, link, "No study is open") == guessed

    owner = sign_in(visit(shared.url), OWNER)
    assert "Open a study folder" not in owner.text
    with owner.page.expect_download() as download:
        owner.page.get_by_role("button", name="Export").click()
    askers = [each.page.request for each in (owner, editor, visitor)]
    assert [asker.get(download.value.url).status for asker in askers] == [200, 404, 404]
    visitor.page.get_by_role("button", name="Sign out").click()
    visitor.page.wait_for_url(re.compile("end_session"))
    at(visitor, link, "Sign in with your work account")
    assert askers[2].get(download.value.url).status == 404

    owner.click("Share")
    give(owner, VISITOR, "Edit")
    owner.sees("cannot sign in here")
    give(owner, EDITOR, "Edit")
    give(owner, NURSE, "Admission model")
    expect(owner.page.get_by_role("button", name="Stop sharing")).to_have_count(2)

    nurse = sign_in(visit(shared.url), NURSE)
    assert at(nurse, link, "No study is open") == guessed.replace(EDITOR, NURSE)
    nurse.go_to("Bedside")
    nurse.enter("Age", 77, "textbox")
    nurse.enter("Creatinine", 2.1, "textbox")
    nurse.sees(re.compile(r"About \d+ in 100"))
    nurse.settle()
    assert not re.search(f"(?i)similar|download|Unshared model|{NAME}", nurse.text)
    assert not nurse.page.locator("input[type=file], [data-testid=stDownloadButton]").count()
    nurse.page.get_by_role("combobox", name="Model").click()
    expect(nurse.page.get_by_role("option")).to_have_text([re.compile(f"^Admission model, from {OWNER}")])

    # The owner's change arrives while the editor's screen still shows the study as it was.
    at(editor, link, "risk of death")
    study.edit(lambda recipe: recipe.changed(outcome=recipe.outcome.changed(event="Survived")))
    editor.choose("Outcome", "Admission")
    editor.sees("Your change was not saved")
    assert (study.recipe.outcome.column, study.recipe.outcome.event) == ("Result", "Survived")
    study.edit(lambda recipe: recipe.changed(seed=1))
    editor.choose("Event", "Died")
    assert (study.recipe.outcome.event, study.recipe.seed) == ("Died", 1)
    editor.page.get_by_role("button", name="Run").click()
    editor.page.get_by_role("heading", name="Compare models").wait_for()
    at(editor, link, "risk of death")

    # Bedside use takes the place of editing, on a screen that is open too.
    give(owner, EDITOR, "Admission model")
    expect(owner.page.get_by_role("dialog").get_by_text(f"{EDITOR} Bedside use only")).to_be_visible()
    editor.choose("Event", "Survived")
    editor.sees("no longer shared with you")
    assert "Creatinine" not in editor.text
    editor.click("Continue")
    editor.sees("No study is open")
    assert study.recipe.outcome.event == "Died"

    nurse.page.keyboard.press("Escape")
    for left in (1, 0):
        owner.click("Stop sharing")
        expect(owner.page.get_by_role("button", name="Stop sharing")).to_have_count(left)
    # This tab is a fragment, which reruns without its page.
    nurse.tab("What if")
    nurse.sees("No model has been shared with you")
    assert not re.search(r"\d+ in 100", nurse.text)

    owner.page.keyboard.press("Escape")
    owner.click("Delete")
    owner.click("Delete for good")
    expect(owner.page.get_by_text(NAME)).to_have_count(0)
    assert list(library.library().iterdir()) == []
    entries = [json.loads(line) for line in audit.log_file().read_text().splitlines()]
    assert {(each["who"], each["action"]) for each in entries if each["study"] == study.id} == {
        *((OWNER, action) for action in ("exported", "shared", "unshared", "deleted")),
        *((EDITOR, action) for action in ("opened", "edited", "ran")),
        (NURSE, "opened"),
    }
    assert (VISITOR, "refused") in [(each["who"], each["action"]) for each in entries]
    assert shared.outbound == []
