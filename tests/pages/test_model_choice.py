from streamlit.testing.v1 import AppTest


def screen():
    import streamlit as st

    from pages.patient_panels.model_choice import choose_model

    st.text(choose_model(st.session_state.labels, "chosen"))


def test_models_with_one_name_are_told_apart_and_only_the_user_changes_the_choice():
    app = AppTest.from_function(screen)

    def offered(**labels):
        app.session_state.labels = labels
        return [text.value for text in app.run(timeout=30).text]

    assert offered(a="Ward", b="Ward") == ["a"]
    assert app.selectbox[0].options == ["Ward", "Ward (2)"]
    app.selectbox[0].set_value("b")
    assert offered(a="Ward", b="Ward") == ["b"]
    assert offered(c="Clinic", a="Ward", b="Ward") == ["b"]
    assert offered(c="Clinic", a="Ward") == []
    assert "no longer available" in app.warning[0].value
    app.selectbox[0].set_value("a")
    assert offered(c="Clinic", a="Ward") == ["a"]
