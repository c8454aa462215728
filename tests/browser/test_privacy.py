"""One whole session with a file that has markup everywhere. Its links are relative, so they name no other host."""

import re
import zipfile
from http.client import HTTPConnection
from urllib.parse import urlsplit

import openpyxl
import pandas as pd
import pytest

from engine.store.stored_cohort import BY_TIME
from engine.studies import library
from engine.studies.in_use import freeze
from engine.validation.tasks import Task

MARKUP = "*zqz*<i>zqz</i>![](zqz)"
HEADER, FORMULA, PRIVATE = f"{MARKUP}$zqz$ age", "=1+1", "Private-4711"
# Whatever reads the markup makes an element of the bare word, or a link to it.
CAME_ALIVE = """() => [...document.querySelectorAll("body *")].filter(each =>
    each.textContent.trim() === "zqz" ||
    ["src", "href", "xlink:href"].some(name => /(^|\\/)zqz$/.test(each.getAttribute(name) ?? ""))
).map(each => each.parentElement.outerHTML.slice(0, 300))"""


@pytest.fixture
def file(patients, export):
    table = patients(160, n_noise=1).rename(
        columns={"Age": HEADER, "Marker A": FORMULA, "Result": f"Result{MARKUP}"}
    )
    table = table.replace(
        {
            "Emergency": MARKUP,
            "Transfer": FORMULA,
            "Died": f"Died{MARKUP}",
            "SYN-0001": PRIVATE,
            "SYN-0002": FORMULA,
        }
    )
    return export(table.assign(**{f"{MARKUP} site": MARKUP}), "=1+1 _zqz_ `zqz` ![](zqz).csv")


def answer(server, path="/", **headers):
    connection = HTTPConnection("127.0.0.1", server.port)
    headers["Cookie"] = f"graftwise={server.token}"
    connection.request("GET", path, headers={name.replace("_", "-"): text for name, text in headers.items()})
    with connection.getresponse() as response:
        return response.status, response.headers


def saved(clinician, button, path):
    path.write_bytes(clinician.download(button).read_bytes())
    return path


def assert_formula_is_text(workbook):
    cells = [cell for sheet in openpyxl.load_workbook(workbook) for row in sheet.iter_rows() for cell in row]
    assert {cell.data_type for cell in cells if str(cell.value).strip().startswith(FORMULA)} == {"s"}


def look_everywhere(clinician):
    """Opens each tab of the screen, and gives all the text that was shown."""
    page, texts = clinician.page, []
    # Backwards, so that tabs within the first tab are still there when their turn comes.
    for name in page.get_by_role("tab", selected=False).all_inner_texts()[::-1]:
        assert page.evaluate(CAME_ALIVE) == []
        texts.append(clinician.text)
        clinician.tab(name)
    assert page.evaluate(CAME_ALIVE) == []
    assert re.fullmatch(r"(study=[0-9a-f]{24})?", urlsplit(page.url).query)
    return "\n".join([*texts, clinician.text])


def test_nothing_leaves_and_markup_stays_text_through_a_whole_session(
    clinician, server, visit, file, tmp_path
):
    page = clinician.page
    page.add_init_script(
        "addEventListener('securitypolicyviolation', event => console.log('BLOCKED', event.blockedURI))"
    )
    page.reload()
    said, sockets = [], []
    page.on("console", lambda message: said.append(message.text))
    page.on("websocket", lambda socket: sockets.append(socket.url))
    clinician.start_study(MARKUP, file)
    (study,) = library.studies()
    settings = {
        "outcome": {"column": f"Result{MARKUP}", "event": f"Died{MARKUP}"},
        "methods": ["logistic", "aco-knn", "genetic-programming"],
        "validation": {"folds": 2, "repeats": 1},
        "selection": {"force": [HEADER, "Admission"]},
    }
    study.edit(lambda recipe: recipe.changed(**settings))
    page.reload()
    clinician.click("Run", exact=True)
    for screen in ("Data", "Review"):
        clinician.go_to(screen)
        assert MARKUP in look_everywhere(clinician)
    run = study.latest_run
    assert run.wait().state == "finished"
    assert not run.failures()
    for screen in ("Feature selection", "Compare models", "Published methods"):
        clinician.go_to(screen)
        assert MARKUP in look_everywhere(clinician)

    freeze(run, "logistic", MARKUP)
    clinician.go_to("Patient")
    clinician.enter(re.compile("zqz.* age"), 77, "textbox")
    clinician.enter("Creatinine", 2.1, "textbox")
    clinician.sees(re.compile(r"About \d+ in 100"))
    clinician.click("Printable summary")
    summary = saved(clinician, "Download the page", tmp_path / "summary.html")
    clinician.click("Close", exact=True)
    assert MARKUP in look_everywhere(clinician)
    clinician.tab("Many patients")
    clinician.upload(file)
    assert_formula_is_text(saved(clinician, "Download for Excel", tmp_path / "risks.xlsx"))
    assert page.evaluate(CAME_ALIVE) == []

    clinician.go_to("Report")
    look_everywhere(clinician)
    pack = saved(clinician, "Download the pack", tmp_path / "pack.html")
    assert_formula_is_text(saved(clinician, "tables for Excel", tmp_path / "tables.xlsx"))
    with zipfile.ZipFile(clinician.download("predictions and recipe")) as handover:
        assert not re.search(r"(?m)(^|,)\"?[=+@]", handover.read("held_out.csv").decode())
    clinician.go_to("Studies")
    assert MARKUP in look_everywhere(clinician)

    # A fault whose own message quotes a patient's value.
    broken = library.copy_in(study.folder)
    fold = broken.latest_run.path(Task("aco-knn", 0, 0), "parquet")
    pd.read_parquet(fold).assign(**{f"{BY_TIME}{PRIVATE}": 0.0}).to_parquet(fold)
    page.goto(f"{server.url}/selection?study={broken.id}")
    clinician.sees("met a fault (ValueError)")
    assert PRIVATE not in page.content()

    assert [
        url for url in clinician.requests if not url.startswith((f"{server.url}/", "data:", "blob:"))
    ] == []
    assert not [url for url in clinician.requests if "zqz" in url or PRIVATE in url]
    assert {urlsplit(url).netloc for url in sockets} == {f"127.0.0.1:{server.port}"}
    # One of Streamlit's own scripts tries WebAssembly, and does without.
    assert {line for line in said if line.startswith("BLOCKED")} <= {"BLOCKED wasm-eval"}

    for document, drawn in ((pack, ".js-plotly-plot .cartesianlayer"), (summary, "h1")):
        reader = visit("about:blank")
        reader.page.goto(document.as_uri())
        reader.page.locator(drawn).first.wait_for(state="attached")
        assert MARKUP in reader.page.inner_text("body")
        assert reader.page.evaluate(CAME_ALIVE) == []
        assert [url for url in reader.requests if not url.startswith(("data:", "blob:"))] == [
            document.as_uri()
        ]
        assert PRIVATE not in document.read_text("utf-8")

    status, headers = answer(server)
    assert status == 200
    assert "default-src 'self'" in headers["Content-Security-Policy"]
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec_WebSocket_Version": "13"}
    upgrade["Sec_WebSocket_Key"] = "A" * 22 + "=="
    assert answer(server, "/_stcore/stream", Origin=server.url, **upgrade)[0] == 101
    assert answer(server, "/_stcore/stream", Origin="http://other.example", **upgrade)[0] == 403
    assert answer(server, Host="other.example")[0] == answer(server, X_Forwarded_For="127.0.0.1")[0] == 403

    assert server.outbound == []
    log = server.log.read_text()
    assert "ValueError" in log
    assert not re.search(f"zqz|{PRIVATE}|Creatinine", log + (server.home / "audit.jsonl").read_text())
