import pytest
from streamlit.testing.v1 import AppTest

from pages.server import sign_in


def screen():
    from pages.widgets.uploading import receive

    receive(None, "Upload", print)


@pytest.mark.parametrize(("shared", "buttons"), [(False, 1), (True, 0)])
def test_a_path_is_offered_only_on_the_users_own_computer(monkeypatch, shared, buttons):
    monkeypatch.setattr(sign_in, "required", lambda: shared)
    app = AppTest.from_function(screen, default_timeout=60).run()
    assert (len(app.exception), len(app.button)) == (0, buttons)
