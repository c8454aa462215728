"""These fail when a new screen or action goes round pages/state/door.py."""

import ast
import builtins
import io
import json
import os
import shutil
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest
import streamlit as st
from streamlit.elements.lib.mutable_tab_container import TabContainer
from streamlit.runtime.state.session_state import SessionState
from streamlit.testing.v1 import AppTest

from engine.store import audit
from engine.store.files import read_json
from engine.store.permit import RefusedError
from engine.studies import access, library
from engine.studies.access import Grant
from engine.studies.in_use import freeze
from engine.studies.run import Run
from engine.studies.versions import frozen_versions
from pages.server import sign_in, sign_in_screen
from pages.state import screens, session
from pages.widgets import downloads

ROOT = Path(__file__).parents[2]
OWNER, EDITOR = "owner@example.org", "editor@example.org"
ANOTHER_BROWSER = {"cookie": "another"}
OPEN_TO_ALL = ("study.json", library.GRANTS)
# What only these files may use, and what to use elsewhere.
RESERVED = {
    "streamlit.fragment": ({"door"}, "door.fragment"),
    "streamlit.dialog": ({"door"}, "door.dialog"),
    "streamlit.download_button": ({"downloads"}, "downloads.download"),
    "streamlit.user": ({"sign_in"}, "sign_in.person()"),
    "engine.studies.access": ({"door", "session", "sharing"}, "door"),
    "engine.store.audit": ({"sign_in", "sign_in_screen"}, "study.permit.record"),
    "engine.studies.library": ({"door", "sign_in", "startup", "studies"}, "door.create"),
    "engine.studies.library.find_study": ({"door"}, "door.study"),
    "engine.studies.library.studies": ({"door"}, "door.studies"),
    "engine.studies.Study()": (set(), "door.study"),
    "engine.store.Permit()": (set(), "door.study"),
    "run.start": ({"session"}, "session.start"),
    "run.ask_for": ({"session"}, "session.start"),
    "run.cancel": ({"session"}, "session.cancel"),
}


def detours(source, module):
    """Advice on each reserved name that the source uses, under whatever alias."""
    tree, aliases = ast.parse(source), {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            package = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            aliases |= {each.asname or each.name: package + each.name for each in node.names}

    def names(node):
        text = ast.unparse(node.func) + "()" if isinstance(node, ast.Call) else ""
        if isinstance(node, ast.Name | ast.Attribute):
            text = ast.unparse(node)
        if text == "door.create()":
            return
        head = text.partition(".")[0].removesuffix("()")
        yield aliases.get(head, head) + text.removeprefix(head)
        for child in ast.iter_child_nodes(node):
            yield from names(child)

    return {
        f"{module} uses {reserved}: use {instead}"
        for name in names(tree)
        for reserved, (users, instead) in RESERVED.items()
        if f"{name}.".startswith(f"{reserved}.") and module not in users
    }


def test_no_screen_uses_what_is_reserved_for_the_door():
    files = [ROOT / "app.py", *(ROOT / "pages").rglob("*.py")]
    assert [advice for file in files for advice in detours(file.read_text("utf-8"), file.stem)] == []


@pytest.mark.parametrize(
    "source",
    [
        "import streamlit as st\n@st.fragment(run_every=1)\ndef panel(): ...",
        "from streamlit import dialog as box\nbox('Title')",
        "from engine.studies import Study\nStudy(folder).recipe",
        "from engine.studies import library\nlibrary.find_study(name)",
        "from engine.studies.library import studies\nstudies()",
        "st.button('Stop', on_click=run.cancel)",
    ],
)
def test_a_detour_is_noticed(source):
    assert detours(source, "new_screen")


class Stopped(BaseException):
    """Stands for st.stop and st.rerun, after which Streamlit would let nothing more be done."""


def stop(*_, **__):
    raise Stopped


@pytest.fixture(scope="module")
def finished(studied, patients, tmp_path_factory):
    run = studied(patients(300, n_noise=0), folder := tmp_path_factory.mktemp("door") / "study")
    freeze(run, "logistic", "Ward model")
    return folder


class Ward:
    """A study that is shared with an editor, on a server whose settings and sign-in can be changed."""

    def __init__(self, study):
        self.study = study
        self.settings = {"allowed": [OWNER, EDITOR]}
        self.claims = {"is_logged_in": True, "iat": time.time(), "email": EDITOR}
        self.callbacks, self.downloads = [], {}
        access.share(OWNER, study, Grant(person=EDITOR))

    def show(self, screen, then=lambda: None, **state):
        """Draw a screen, and `then` act in its session as a callback would."""

        def script():
            with suppress(Stopped):
                screens.show()
            then()

        tab = AppTest.from_string("import streamlit as st; st.session_state.script()", default_timeout=120)
        tab.query_params["study"], self.title = self.study.id, screens.SCREENS[screen][0]
        for key, value in (state | {"script": script}).items():
            tab.session_state[key] = value
        assert not tab.run().exception
        assert (tab.title[0].value, [each.value for each in tab.error]) == (self.title, [])


LOSSES = {
    "unshared": lambda ward: access.unshare(OWNER, ward.study, Grant(person=EDITOR)),
    "bedside only": lambda ward: access.share(
        OWNER, ward.study, Grant(person=EDITOR, version=frozen_versions(ward.study)[0].id)
    ),
    "struck off": lambda ward: ward.settings.update(allowed=[OWNER]),
    "expired": lambda ward: ward.settings.update(hours=0),
    "signed out": lambda ward: sign_in.SignIn(ward.claims).end(),
}


@pytest.fixture
def ward(finished, monkeypatch):
    study = library.admit(lambda copy: shutil.copytree(finished, copy, dirs_exist_ok=True), OWNER)
    ward = Ward(study)
    monkeypatch.setattr(sign_in, "required", lambda: True)
    monkeypatch.setattr(sign_in, "settings", lambda section: ward.settings)
    monkeypatch.setattr(sign_in, "mark", lambda cookies: "0b" if cookies == ANOTHER_BROWSER else "0a")
    monkeypatch.setattr(st, "stop", stop)
    monkeypatch.setattr(st, "rerun", stop)
    monkeypatch.setattr(st, "user", ward.claims)
    monkeypatch.setattr(Run, "start", lambda run, workers=None: (run.folder / "started").write_text(""))
    # The screen that is asked for comes first, which makes it the default.
    navigation = st.navigation
    monkeypatch.setattr(screens, "_file", lambda screen: ROOT / "pages" / f"{screen}.py")
    monkeypatch.setattr(
        st,
        "navigation",
        lambda pages, **_: navigation(sorted(pages, key=lambda page: page.title != ward.title)),
    )
    # Every tab is drawn, and every widget's callback and download's maker is kept.
    monkeypatch.setattr(TabContainer, "open", property(lambda tab: True, lambda tab, state: None))
    monkeypatch.setattr("streamlit.elements.lib.utils._register_element_id", lambda *_: None)
    register = SessionState.register_widget

    def registered(state, widget, *others, **named):
        if widget.callback:
            args, options = widget.callback_args or (), widget.callback_kwargs or {}
            ward.callbacks.append(partial(widget.callback, *args, **options))
        return register(state, widget, *others, **named)

    monkeypatch.setattr(SessionState, "register_widget", registered)
    monkeypatch.setattr(
        st, "download_button", lambda _, make, name, **__: ward.downloads.update({name: make})
    )
    return ward


def reaches(study, action):
    """Whether the action opens one of the study's files, other than the two that say who may."""
    opened = []

    def watch(opener, file, *args, **options):
        opened.append(Path(str(file)))
        return opener(file, *args, **options)

    with pytest.MonkeyPatch.context() as patch, suppress(RefusedError, Stopped):
        for module in (builtins, io, os):
            patch.setattr(module, "open", partial(watch, module.open))
        action()
    return any(path.is_relative_to(study.folder) and path.name not in OPEN_TO_ALL for path in opened)


@pytest.mark.parametrize("screen", screens.SCREENS)
def test_no_callback_or_download_outlasts_its_users_access(ward, screen):
    # This one skips the check, to show that the test can fail.
    planted, culprits = partial(read_json, ward.study.folder / "latest.json"), {}

    def try_all():
        actions = [each for each in ward.callbacks if each.func is not sign_in_screen._sign_out]
        assert len(actions) == len(ward.callbacks) - 1
        actions += [*ward.downloads.values(), planted]
        for name, lose in LOSSES.items():
            lose(ward)
            culprits[name] = [action for action in actions if reaches(ward.study, action)]
            ward.settings = {"allowed": [OWNER, EDITOR]}
            access.share(OWNER, ward.study, Grant(person=EDITOR))

    ward.show(screen, try_all)
    assert culprits == {name: [planted] for name in LOSSES}


def logged():
    return [json.loads(line)["action"] for line in audit.log_file().read_text().splitlines()]


@pytest.mark.parametrize("lose", LOSSES.values(), ids=LOSSES)
def test_a_download_is_checked_again_and_logged_when_it_is_fetched(ward, lose):
    ward.show("studies")
    ((name, make),) = ward.downloads.items()
    disposition = f'attachment; filename="{name}"'
    assert not downloads.release(disposition, {})
    make()
    assert not downloads.release(disposition, ANOTHER_BROWSER)
    assert "exported" not in logged()
    assert [downloads.release(disposition, {}) for _ in range(2)] == [True, True]
    lose(ward)
    assert not downloads.release(disposition, {})
    with pytest.raises(RefusedError):
        make()
    assert logged().count("exported") == 1


def test_opening_a_model_is_not_logged_as_a_run_and_cancelling_is_logged(ward):
    run = ward.study.latest_run
    ward.show("patient", partial(session.cancel, run), **{f"model-{ward.study.id}": "logistic"})
    assert (run.folder / "started").exists()
    assert logged() == ["shared", "signed in", "opened", "cancelled"]
