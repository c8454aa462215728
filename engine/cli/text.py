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


def _models(models: list[Document]) -> str:
    rows = [
        [
            model["name"],
            f"{model['auroc']:.3f} ({model['auroc_low']:.3f} to {model['auroc_high']:.3f})",
            f"{model['log_loss']:.3f}",
            len(model["features"]),
            f"{model['seconds']:.1f}",
        ]
        for model in models
    ]
    return _table(["Model", "AUROC (95% interval)", "Log loss", "Variables", "Seconds"], rows)


def _failures(document: Document) -> list[str]:
    return [f"{failed['name']} failed. {failed['reason']}" for failed in document["failed"]]


def run(document: Document) -> str:
    gaps = [
        [gap["name"], f"{gap['auroc']:.3f}", f"{gap['validated_auroc']:.3f}"]
        for gap in document["as_published"]
    ]
    return _lines(
        f"{document['rows']:,} rows, {document['events']:,} events",
        *document["notes"],
        *(f"Left out {found['column']}: {found['reason']}" for found in document["excluded"]),
        "",
        document["design"],
        _models([*document["models"], *document["short_forms"], *document["controls"]]),
        *_failures(document),
        *(["", _table(["AUROC", "As published", "Validated"], gaps)] if gaps else []),
        *(f"{each['window']}: AUROC {each['auroc']:.3f} with {each['name']}" for each in document["windows"]),
        "",
        document["verdict"],
    )


def papers(document: Document) -> str:
    lines = []
    for name, paper in document["papers"].items():
        for title, models in paper["comparisons"].items():
            lines += [f"{name}: {title}", _models(models), ""]
        for panel in paper["panels"]:
            if panel["kind"] == "table":
                cells = [
                    [f"{cell:.3g}" if isinstance(cell, float) else cell for cell in row.values()]
                    for row in panel["rows"]
                ]
                lines += [f"{name}: {panel['title']}", _table(list(panel["rows"][0]), cells), ""]
            elif panel["kind"] == "formula":
                lines += [f"{name}: {panel['title']}", panel["text"], ""]
    return _lines(*lines, *_failures(document), "The charts are on the dashboard's Methods screen.")


def report(document: Document) -> str:
    return _lines(*(f"Wrote {path}" for path in document["written"]))


export = import_ = report


def predict(document: Document) -> str:
    from engine.explain.wording import in_hundred, range_in_hundred

    lines = [
        f"Risk of {document['event']}, from {document['model']}; cohort {in_hundred(document['cohort_risk'], False)}"
    ]
    lines += document["cautions"]
    for number, answer in enumerate(document["predictions"], 1):
        risk = "no risk given" if answer["risk"] is None else in_hundred(answer["risk"])
        span = f" (range {range_in_hundred(*answer['range'])})" if answer.get("range") else ""
        lines.append(f"Patient {number}: {risk}{span}")
        drivers = sorted((answer.get("contributions") or {}).items(), key=lambda item: -abs(item[1]))
        lines += [f"  {100 * change:+.1f} points  {name}" for name, change in drivers[:5]]
        lines += [f"  {warning}" for warning in answer["warnings"]]
    return _lines(*lines)


def freeze(document: Document) -> str:
    return _lines(
        f'Froze {document["label"]} as "{document["name"]}".', document["question"], document["evidence"]
    )


def recheck(document: Document) -> str:
    shifts = document["shifts"]
    return _lines(
        _table(list(shifts[0]), [list(shift.values()) for shift in shifts]) if shifts else "",
        *document["conversions"],
        f"Left out {document['already_seen']:,} rows of patients whom the model had already seen.",
        "",
        document["verdict"],
        *([f'Saved "{document["recalibrated"]}".'] if document["recalibrated"] else []),
    )
