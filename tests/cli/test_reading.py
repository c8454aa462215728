import json

import pandas as pd
import pytest

from engine.cli.main import main
from engine.cli.reading import advising
from engine.errors import InputError
from engine.recipe import Source
from engine.tables.lookup import find


def test_inspect_takes_a_recipe_and_prints_proposals_with_their_options(tmp_path, capsys):
    (tmp_path / "a.csv").write_text("Age at entry,died\n50,x\n999,\n61,\n")
    (tmp_path / "a.toml").write_text('[source]\npath = "a.csv"\n')
    assert main(["inspect", str(tmp_path / "a.toml")]) == 0
    printed = capsys.readouterr().out
    assert "--missing 'Age at entry=999'" in printed
    assert "--blank died=No" in printed
    options = ["--missing", "age at entry=999", "--blank", "died=No", "--keep-rows", "died=No", "--json"]
    assert main(["inspect", str(tmp_path / "a.toml"), *options]) == 0
    document = json.loads(capsys.readouterr().out)
    assert (document["rows"], document["columns"][0]["mean"]) == (2, 61)
    assert main(["inspect", str(tmp_path / "a.csv"), "--missing", "agee=999"]) == 2


def test_a_refusal_names_the_sheet_that_has_the_column(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"Died": [1]}).to_excel(book, sheet_name="My patients", index=False)
        pd.DataFrame({"Code": [1, 2, 3]}).to_excel(book, sheet_name="Codes", index=False)
    with pytest.raises(InputError) as refusal, advising(Source(path="a.xlsx"), tmp_path):
        find("died", ["Code"], "the outcome")
    assert str(refusal.value).splitlines()[1:] == [
        'Read the sheet "Codes", the largest of 2.',
        'The sheet "My patients" has "Died". Read it with --sheet \'My patients\'.',
    ]
