"""A bounded, seeded fuzz run: whatever the bytes, the reader gives a whole table or a plain message.

GRAFTWISE_FUZZ sets the number of inputs, for a longer run.
"""

import os
import random

import pytest

from engine.errors import InputError
from engine.recipe import Source
from engine.tables import read_table

INPUTS = int(os.environ.get("GRAFTWISE_FUZZ", "150"))
NAMES = "<tr><th>N<th>LABEL<th>FORMAT<tr><td>1<td>ID<td><tr><td>2<td>SEEN<td>MMDDYY10.<tr><td>3<td>AGE<td>"
SEEDS = [
    ("a.csv", "id,creatinine,seen,sex\n1,1.5,2020-01-31,F\n2,<0.3,2020-02-01 10:30,M\n3,2 mg/dL,,f\n"),
    (
        "a.csv",
        'Audit\n\nMRN;Cost;Date;Grade\n;(EUR);;\n="007";1.234,5;31/01/2020;2+\n8;12%;1.2.20;-\nTotal;9;;\n',
    ),
    ("a.tsv", 'Hours\tNote\tAdmission date\n10:30\t"two\nlines"\t20200131\n26:00:01\tNA\t43861\n'),
    ("a.csv", "record_id,redcap_repeat_instance,box___1,form_complete\n1,1,0,0\n2,,1,2\n"),
    ("a.csv", "record_id,redcap_event_name,bp,ga,ok\n1,a_arm_1,120/80,38+2,x\n1,b_arm_1,90/60,,\n"),
    ("a.txt", "age sex inr\n1 50 F 1.5\n2 61 M 2\n3 47 F NA\n"),
    ("a.csv", "Age,Labs,\n,Na,K\n" + "50,140,4\n" * 11 + "\n550,,44\n"),
    ("a.arff", "% note\n@relation r\n@attribute age numeric\n@attribute 'sex' {F,M}\n@data\n50,F\n?,'M'\n"),
    ("a.dat", "1\t01/31/2020\t61\n2\t.\t70\n"),
]
PIECES = [
    *",;\t|\"\n\r .-+<>:/%()='\0\ufeff\u2212²٣éß",
    *[
        "\r\n",
        "sep=",
        "NA",
        "1e999",
        "-inf",
        "9" * 30,
        "0000",
        "99:99",
        "31 Feb",
        "T25:00Z",
        "+01:00",
        "#N/A",
        "<td>",
    ],
    *["9999-12-31", "0001-01-01", "1e-400", "x" * 300, "___", "_complete", "PM"],
]
CORRECTIONS = [None, None, None, "number", "date", "category", "identifier", "text"]


def mutated(text, draw):
    for _ in range(draw.randint(1, 6)):
        at = draw.randrange(len(text) + 1)
        piece = draw.choice([draw.choice(PIECES), draw.choice(PIECES), "", text[at : at + 20]])
        text = text[:at] + piece + text[at + draw.choice([0, 0, 1, 4, 30]) :]
    return text


@pytest.mark.filterwarnings("error")
def test_any_text_gives_a_table_or_a_message_that_names_the_cause(tmp_path):
    refused = 0
    for seed in range(INPUTS):
        draw = random.Random(seed)
        name, text = draw.choice(SEEDS)
        text = mutated(text, draw)
        (tmp_path / name).write_bytes(
            text.encode(draw.choice(["utf_8"] * 4 + ["utf_16", "cp1252"]), "replace")
        )
        (tmp_path / "a.htm").write_text(draw.choice([NAMES, NAMES, mutated(NAMES, draw)]), "utf-8")
        source = Source(
            path=name, header_row=draw.choice([None] * 8 + [1, 3]), one_row_a_record=draw.choice([None, True])
        )
        try:
            table = read_table(source, tmp_path)
            if kind := draw.choice(CORRECTIONS):
                table = read_table(
                    source.changed(columns={each: {"type": kind} for each in table.columns}), tmp_path
                )
        except InputError as error:
            message, refused = str(error), refused + 1
        else:
            message = None
        if message:
            # The last resort is for other libraries' formats. In ours, it would hide a fault.
            assert message.startswith(f"{name}: ")
            assert "it is damaged" not in message, (seed, text)
            continue
        assert list(table.frame) == list(table.columns), (seed, text)
        assert table.frame.index.is_unique
        assert table.frame.isna().sum().tolist() == [each.missing for each in table.columns.values()], (
            seed,
            text,
        )
        assert not table.frame.select_dtypes("number").abs().eq(float("inf")).any(axis=None), (seed, text)
    assert INPUTS / 10 < refused < INPUTS * 2 / 3
