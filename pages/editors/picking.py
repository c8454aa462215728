"""Picking the columns and rows that are read from a large file."""

import re
from collections.abc import Callable
from pathlib import Path

import pandas as pd
import streamlit as st

from engine.errors import InputError
from engine.recipe import Filter, Source
from engine.tables import column_names
from pages.widgets.text import literal


@st.cache_data(max_entries=8, ttl=600, hash_funcs={Source: Source.model_dump_json}, show_spinner=False)
def _names(source: Source, folder: Path) -> list[str]:
    return column_names(source, folder)


def picker(source: Source, folder: Path, key: str, take: Callable[[Source], object]) -> None:
    """A form, since each reading of such a file is a pass over all of it."""
    try:
        names = _names(source, folder)
    except InputError as error:
        st.error(literal(str(error)))
        return
    rules = pd.DataFrame(
        [(rule.column, rule.low, rule.high, "; ".join(rule.values)) for rule in source.keep_rows],
        columns=["column", "low", "high", "values"],
        dtype="str",
    ).fillna("")
    with st.form(key, border=False):
        columns = st.multiselect(
            f"Columns to read, of {len(names):,}",
            list(dict.fromkeys([*names, *source.keep_columns])),
            source.keep_columns,
            placeholder="All. Choose some, or paste a list of names",
            accept_new_options=True,
            key=f"{key}:columns",
        )
        st.caption(
            "Only rows that meet every condition are read. A column with no condition must not be blank."
        )
        edited = st.data_editor(
            rules,
            num_rows="dynamic",
            hide_index=True,
            column_config={
                "column": st.column_config.SelectboxColumn("Column", options=names, required=True),
                "low": st.column_config.TextColumn("From", help="A number, or a date such as 2015-01-01."),
                "high": st.column_config.TextColumn("To", help="A number, or a date such as 2020-12-31."),
                "values": st.column_config.TextColumn("One of", help="Separate several with semicolons."),
            },
            key=f"{key}:rows",
            alt="The rows to read",
        )
        if st.form_submit_button("Read the file", type="primary"):
            picked = [name for entry in columns for name in _pasted(entry, names)]
            lines = edited.fillna("").itertuples(index=False)
            take(source.changed(keep_columns=picked, keep_rows=[_rule(*line) for line in lines if line[0]]))


def _pasted(entry: str, names: list[str]) -> list[str]:
    """The names in one entry. A column pasted from a spreadsheet arrives with spaces for its line breaks."""
    parts = [part.strip() for part in re.split("[,;\t\n]", entry)]
    if entry in names:
        return [entry]
    return [name for part in parts for name in ([part] if part in names else part.split())]


def _rule(column: str, low: str, high: str, values: str) -> Filter:
    listed = tuple(filter(None, map(str.strip, values.split(";"))))
    return Filter(column=column, low=low.strip() or None, high=high.strip() or None, values=listed)
