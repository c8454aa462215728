import pytest

from engine.recipe.sources import Source
from engine.tables import read_table


@pytest.fixture
def read(tmp_path):
    """Saves text or bytes as a file and reads it."""

    def save_and_read(content, name="export.csv", **settings):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(Source(path=name, **settings), tmp_path)

    return save_and_read


@pytest.fixture
def column(read):
    """Reads cells as the second column of a file: its values, its description and its receipt by kind."""

    def read_cells(cells, header="x", **corrections):
        text = f"site,{header}\n" + "".join(f'A,"{cell}"\n' for cell in cells)
        table = read(text, columns={header: corrections})
        values = table.frame[header].astype(object)
        receipt = {note.kind: note.count for note in table.receipt}
        return values.where(values.notna(), None).tolist(), table.columns[header], receipt

    return read_cells
