import json
import os
from concurrent.futures import ThreadPoolExecutor

from engine.store import audit
from engine.studies import access, library

OWNER = "owner@example.org"


def lines():
    return audit.log_file().read_text().splitlines()


def test_the_log_outlives_a_study_and_never_names_it():
    study = library.new_study("Bed 4 review", owner=OWNER)
    access.share(OWNER, study, access.Grant(person="editor@example.org"))
    access.delete(OWNER, study)
    assert [tuple(json.loads(line).values())[1:] for line in lines()] == [
        (OWNER, "shared", study.id, "editor@example.org: editing"),
        (OWNER, "deleted", study.id, None),
    ]
    assert not study.folder.exists()
    assert os.name == "nt" or audit.log_file().stat().st_mode & 0o077 == 0


def test_no_entry_is_lost_among_many_writers_or_after_half_a_line():
    audit.log_file().write_text('{"time": "20')
    people = [f"{number}\n@example.org" for number in range(40)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda person: audit.record(person, "refused"), people))
    torn, *whole = lines()
    assert torn == '{"time": "20'
    assert sorted(json.loads(line)["who"] for line in whole) == sorted(people)
