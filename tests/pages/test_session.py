import errno

import pytest
import streamlit as st
from streamlit.testing.v1 import AppTest

from engine.studies import library
from pages.server import startup


def screen():
    import streamlit as st

    from pages.state import editing, session

    study = editing.watched(session.current_study())

    def leave_out():
        # As a multiselect does: the whole list, worked out from what the tab showed.
        study.edit(lambda recipe: recipe.changed(exclude=[st.session_state.column]))

    with editing.showing(study):
        st.button("In a callback", on_click=leave_out)
        if st.button("In the script"):
            leave_out()


@pytest.mark.parametrize("button", [0, 1], ids=["callback", "script"])
def test_the_second_of_two_tabs_is_told_and_can_then_overwrite(button):
    study = library.new_study("Ward")
    first, second = tabs = [AppTest.from_function(screen, default_timeout=60) for _ in range(2)]
    for tab, column in zip(tabs, ("Age", "Sex"), strict=True):
        tab.query_params["study"], tab.session_state.column = study.id, column
        tab.run()
    first.button[button].click().run()
    second.button[button].click().run()
    assert (study.recipe.exclude, len(first.warning), len(second.warning)) == (("Age",), 0, 1)
    second.button[button].click().run()
    assert (study.recipe.exclude, len(second.warning)) == (("Sex",), 0)


def test_a_full_disk_is_named_and_no_other_fault_is_quoted(monkeypatch):
    shown = []
    monkeypatch.setattr(st, "error", shown.append)
    for error in (OSError(errno.ENOSPC, "CELL-1"), ValueError("CELL-2")):
        assert startup.on_error(error)
    assert "The disk is full" in shown[0]
    assert "(ValueError)" in shown[1]
    assert "CELL" not in "".join(shown)
