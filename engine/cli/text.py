"""Each command's document as text for a terminal."""

import re
from typing import Any

Document = dict[str, Any]


def _lines(*lines: str) -> str:
    # A file's own text must not send control codes to the terminal.
    return re.sub(r"[^\S \n]|[\x00-\x08\x0e-\x1f\x7f-\x9f]", " ", "\n".join(lines))


def _table(header: list[str], rows: list[list[Any]]) -> str:
    cells = [header, *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def inspect(document: Document) -> str:
    columns = document["columns"]
    rows = [
        [
            column["name"],
            column["type"],
            column["missing"],
            "" if column.get("mean") is None else f"{column['mean']:.6g}",
        ]
        for column in columns
    ]
    return _lines(
        f"{document['rows']:,} rows",
        _table(["Column", "Type", "Missing", "Mean"], rows),
        *document["receipt"],
        *(column["problem"] for column in columns if column["problem"]),
    )


def run(document: Document) -> str:
    rows = [
        [
            model["name"],
            f"{model['auroc']:.3f} ({model['auroc_low']:.3f} to {model['auroc_high']:.3f})",
            f"{model['log_loss']:.3f}",
            len(model["features"]),
            f"{model['seconds']:.1f}",
        ]
        for model in document["models"]
    ]
    return _lines(
        f"{document['rows']:,} rows, {document['events']:,} events",
        *document["notes"],
        *(f"Left out {found['column']}: {found['reason']}" for found in document["excluded"]),
        "",
        _table(["Model", "AUROC (95% interval)", "Log loss", "Variables", "Seconds"], rows),
        *(f"{failed['name']} failed. {failed['reason']}" for failed in document["failed"]),
        "",
        document["verdict"],
    )


def predict(document: Document) -> str:
    from engine.explain.wording import in_hundred

    lines = [
        f"Risk of {document['event']}, from {document['model']}; cohort {in_hundred(document['cohort_risk'], False)}"
    ]
    for number, answer in enumerate(document["predictions"], 1):
        lines.append(
            f"Patient {number}: {'no risk given' if answer['risk'] is None else in_hundred(answer['risk'])}"
        )
        drivers = sorted((answer.get("contributions") or {}).items(), key=lambda item: -abs(item[1]))
        lines += [f"  {100 * change:+.1f} points  {name}" for name, change in drivers[:5]]
        lines += [f"  {warning}" for warning in answer["warnings"]]
    return _lines(*lines)
