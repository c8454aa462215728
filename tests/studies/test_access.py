from unittest.mock import Mock

import pytest

from engine.errors import InputError
from engine.store.permit import RefusedError, local_account
from engine.studies import access, library
from engine.studies.access import Grant

OWNER, EDITOR, NURSE = "owner@example.org", "editor@example.org", "nurse@example.org"


@pytest.fixture
def study():
    return library.new_study("Ward", owner=OWNER)


def those_who_can_open(study):
    people = [OWNER, EDITOR, NURSE, local_account()]
    able = [person for person in people if access.study_for(person, study.id)]
    assert able == [
        person for person in people if study.id in [each.id for each in access.studies_for(person)]
    ]
    return able


def test_a_study_is_private_until_shared_and_again_after(study):
    assert those_who_can_open(study) == [OWNER]
    for grant in (Grant(person=EDITOR), Grant(person=EDITOR), Grant(person=NURSE, version="1")):
        access.share(OWNER, study, grant)
    assert those_who_can_open(study) == [OWNER, EDITOR]
    access.unshare(OWNER, study, Grant(person=EDITOR))
    assert those_who_can_open(study) == [OWNER]
    assert access.grants(study) == [Grant(person=NURSE, version="1")]


def test_an_editor_can_neither_share_nor_delete(study):
    access.share(OWNER, study, Grant(person=EDITOR))
    with pytest.raises(InputError, match="Only a study's owner"):
        access.share(EDITOR, study, Grant(person=NURSE))
    with pytest.raises(InputError, match="Only a study's owner"):
        access.delete(EDITOR, study)
    assert those_who_can_open(study) == [OWNER, EDITOR]


def test_a_damaged_list_lets_nobody_else_in(study):
    (study.folder / library.GRANTS).write_text(f'[{{"person": "{EDITOR}"')
    assert those_who_can_open(study) == [OWNER]


def test_studies_made_without_sign_in_belong_to_no_signed_in_person():
    assert those_who_can_open(library.new_study("Restored", owner="another-account")) == [local_account()]


def test_a_copied_folder_has_a_new_owner_and_is_shared_with_nobody(study):
    access.share(OWNER, study, Grant(person=EDITOR))
    assert those_who_can_open(library.copy_in(study.folder)) == [local_account()]


def test_an_id_cannot_be_a_path(study):
    assert access.study_for(OWNER, f"../studies/{study.id}") is None


def uses(study):
    return [
        lambda: study.folder,
        lambda: study.recipe,
        lambda: study.edit(lambda recipe: recipe.changed(seed=7)),
    ]


def test_a_study_in_hand_is_of_no_use_once_sharing_or_the_sign_in_ends(study):
    access.share(OWNER, study, Grant(person=EDITOR))
    who = Mock(return_value=OWNER)
    held = [access.study_for(EDITOR, study.id), *access.studies_for(who)]
    assert [each.recipe.name for each in held] == ["Ward", "Ward"]
    access.unshare(OWNER, study, Grant(person=EDITOR))
    who.side_effect = RefusedError
    for use in (use for each in held for use in uses(each)):
        with pytest.raises(RefusedError):
            use()


def test_bedside_use_replaces_editing_and_reaches_only_the_model_while_it_is_shared(study):
    access.share(OWNER, study, Grant(person=EDITOR))
    access.share(OWNER, study, bedside := Grant(person=EDITOR, version="1"))
    assert those_who_can_open(study) == [OWNER]
    ((held, version),) = access.bedside_models(EDITOR)
    model_files, *whole = uses(held)
    assert (model_files(), version) == (study.folder, "1")
    for use in whole:
        with pytest.raises(RefusedError, match="bedside use only"):
            use()
    access.unshare(OWNER, study, bedside)
    with pytest.raises(RefusedError, match="no longer shared"):
        model_files()
