"""An owner and a colleague act in any order on one study, beside a model of what each should find."""

import io
import os
from tempfile import TemporaryDirectory
from unittest.mock import patch

import pytest
from hypothesis import settings, strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from engine.errors import InputError
from engine.store.history import ClashError, Viewpoint
from engine.store.permit import RefusedError
from engine.studies import access, archive, holdings, library

OWNER, COLLEAGUE = "owner@example.org", "colleague@example.org"
people = st.sampled_from([OWNER, COLLEAGUE])
edits = st.one_of(
    st.tuples(st.just("seed"), st.integers(0, 3)),
    st.tuples(st.just("name"), st.sampled_from("ABC")),
    st.tuples(st.just("exclude"), st.sampled_from([(), ("Age",), ("Urea",)])),
)
EXPORTS = [
    b"Age,Urea,Result\n"
    + b"".join(
        b"%d,%d,%s\n" % (30 + at * 13 % 17, at * 7 % 11, b"Lived" if at % 3 else b"Died")
        for at in range(rows)
    )
    for rows in (30, 33, 36)
]


class TwoPeople(RuleBasedStateMachine):
    """`states` is every recipe that was accepted, with its author; `stack` is what Undo should walk back."""

    def __init__(self):
        super().__init__()
        self.home = TemporaryDirectory()
        self.environment = patch.dict(os.environ, GRAFTWISE_HOME=self.home.name)
        self.environment.start()
        self.study = library.new_study("A", owner=OWNER)
        access.share(OWNER, self.study, access.Grant(person=COLLEAGUE))
        self.shared, self.signed_in = True, {OWNER: True, COLLEAGUE: True}
        # Each keeps one handle throughout, as an open tab does.
        self.tabs = {who: access.study_for(self.sign_in(who), self.study.id) for who in self.signed_in}
        blank, path = self.study.recipe, self.study.keep_file("export.csv", io.BytesIO(EXPORTS[0]))
        first = blank.changed(
            source={"path": path}, outcome={"column": "Result", "event": "Died"}, methods=["logistic"]
        )
        self.tabs[OWNER].edit(lambda _: first)
        self.states, self.stack = [(blank, OWNER), (first, OWNER)], [blank, first]
        self.files, self.runs, self.seen = {path: EXPORTS[0]}, {}, dict.fromkeys(self.tabs, 2)

    def teardown(self):
        self.environment.stop()
        self.home.cleanup()

    def sign_in(self, who):
        def person():
            if not self.signed_in[who]:
                raise RefusedError("Signed out.")
            return who

        return person

    @property
    def recipe(self):
        return self.states[-1][0]

    def admitted(self, who, action):
        """If they should be kept out, the action must be refused and leave every byte as it was."""
        if self.signed_in[who] and (who == OWNER or self.shared):
            return True
        before = self.contents()
        with pytest.raises(RefusedError):
            action(self.tabs[who])
        assert self.contents() == before
        return False

    def contents(self):
        return {path: path.read_bytes() for path in self.study.folder.rglob("*") if path.is_file()}

    def change(self, who, action, wanted, parts):
        """Whether the action, which rests on `parts` of the recipe as they saw it, was saved."""
        if not self.admitted(who, action):
            return False
        tab, saw = self.tabs[who], self.states[self.seen[who] - 1][0]
        tab.viewpoint = Viewpoint(self.seen[who])
        if wanted == self.recipe:
            action(tab)
        elif any(getattr(saw, part) != getattr(self.recipe, part) for part in parts):
            with pytest.raises(ClashError):
                action(tab)
        elif wanted is None or (wanted.source and wanted.source.path not in self.files):
            with pytest.raises(InputError, match=r"nothing to undo|purged"):
                action(tab)
        else:
            action(tab)
            self.states.append((wanted, who))
            self.seen[who] = len(self.states)
            return True
        self.seen[who] = len(self.states)
        return False

    @rule(who=people)
    def look(self, who):
        if self.admitted(who, lambda tab: tab.revision):
            self.seen[who] = self.tabs[who].revision.number

    @rule(who=people, edit=edits)
    def edit(self, who, edit):
        part, value = edit
        wanted = self.recipe.changed(**{part: value})
        if self.change(who, lambda tab: tab.edit(lambda now: now.changed(**{part: value})), wanted, [part]):
            self.stack.append(wanted)

    @rule(who=people, content=st.sampled_from(EXPORTS))
    def upload(self, who, content):
        def keep(tab):
            return tab.keep_file("export.csv", io.BytesIO(content))

        if self.admitted(who, keep):
            self.files[path := keep(self.tabs[who])] = content
            self.edit(who, ("source", {"path": path}))

    @rule(who=people)
    def undo(self, who):
        wanted = self.stack[-2] if len(self.stack) > 1 else None
        if self.change(who, lambda tab: tab.undo(), wanted, dict(self.recipe)):
            self.stack.pop()

    @rule(who=people, at=st.integers(1, 30))
    def go_back(self, who, at):
        wanted, _ = self.states[at := at % len(self.states)]
        if self.change(who, lambda tab: tab.restore(at + 1), wanted, dict(self.recipe)):
            self.stack.append(wanted)

    @rule(who=people)
    def run(self, who):
        if self.admitted(who, lambda tab: tab.prepare()) and self.recipe.outcome:
            run = self.tabs[who].prepare()
            assert run.metadata.rows == self.files[self.recipe.source.path].count(b"\n") - 1
            assert self.study.changes_since(run) == []
            self.runs[len(self.states)] = run.folder.name

    @rule(who=people)
    def purge_all_that_is_spare(self, who):
        spare = [path for path in self.files if not self.recipe.source or path != self.recipe.source.path]
        if self.admitted(who, lambda tab: holdings.purge(tab, spare)):
            holdings.purge(self.tabs[who], spare)
            self.files = {path: content for path, content in self.files.items() if path not in spare}
            self.runs = {
                number: run
                for number, run in self.runs.items()
                if self.states[number - 1][0].source.path in self.files
            }

    @rule(role=st.sampled_from(["editor", "bedside", None]))
    def give_the_colleague(self, role):
        if role:
            grant = access.Grant(person=COLLEAGUE, version="model" if role == "bedside" else None)
            access.share(OWNER, self.study, grant)
        else:
            access.unshare(OWNER, self.study, access.Grant(person=COLLEAGUE))
        self.shared = role == "editor"

    @rule()
    def the_colleague_signs_in_or_out(self):
        self.signed_in[COLLEAGUE] = not self.signed_in[COLLEAGUE]

    @invariant()
    def nothing_is_lost(self):
        revisions = list(self.study.history.newest_first())[::-1]
        assert [(each.recipe, each.who) for each in revisions] == self.states
        assert self.study.recipe == self.recipe
        held = {
            file.path: (self.study.folder / file.path).read_bytes()
            for file in holdings.held_files(self.study)
        }
        assert held == self.files
        assert {each.revision: each.run for each in self.study.attempts} == self.runs

    @invariant()
    def nobody_is_let_in(self):
        for read in (
            lambda tab: tab.recipe,
            lambda tab: tab.history,
            lambda tab: tab.attempts,
            lambda tab: archive.export_study(tab, io.BytesIO()),
            holdings.held_files,
            holdings.duplicate,
        ):
            if not (self.shared and self.signed_in[COLLEAGUE]):
                with pytest.raises(RefusedError):
                    read(self.tabs[COLLEAGUE])
        assert bool(access.study_for(COLLEAGUE, self.study.id)) == self.shared
        assert access.study_for("stranger@example.org", self.study.id) is None


TestTwoPeople = TwoPeople.TestCase
TestTwoPeople.settings = settings(max_examples=12, stateful_step_count=30, derandomize=True, deadline=None)
