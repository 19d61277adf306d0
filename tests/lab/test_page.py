"""The lab's page, in a real browser."""

import json

import pytest
from playwright.sync_api import expect
from support.lab import experiments
from support.server import Server

NAME = "binary-classification"
MARKUP = '<b id="owned">bold</b>'
PATIENCE = 300_000


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    cache = {"SPRAT_CACHE": str(tmp_path_factory.mktemp("cache"))}
    with Server("--threads", 1, "--device", "emulated", env=cache, subcommand="lab") as server:
        yield server


@pytest.fixture
def page(browser, lab):
    """It may ask nothing of another address, throw nothing, and draw nothing malformed."""
    page, faults = browser.new_page(), []
    page.on("pageerror", faults.append)
    page.on("console", lambda x: x.type == "error" and faults.append(x.text))
    page.on("request", lambda x: x.url.startswith((lab.url, "data:")) or faults.append(x.url))
    page.goto(f"{lab.url}/#{NAME}")
    expect(page.locator("#question")).to_have_text(experiments()[NAME]["question"])
    yield page
    page.close()
    assert faults == []


def press(page, name):
    page.get_by_role("button", name=name).click()


def await_status(page, text):
    expect(page.get_by_role("status").first).to_contain_text(text, timeout=PATIENCE)


def test_a_run_is_drawn_and_can_be_scrubbed(page):
    expect(page.locator("#evidence .open")).to_contain_text("at least")
    page.get_by_label("Epochs").fill("10")
    page.get_by_label("Learning rate").fill("0.001")
    press(page, "Run")
    await_status(page, "The evidence failed")
    expect(page.locator("#evidence .failed")).to_contain_text("accuracy on new points")
    expect(page.locator("#charts figcaption")).to_have_text(["Accuracy", "Loss"])
    expect(page.locator("#device")).to_contain_text("Device: cpu")
    expect(page.locator("#moment")).to_have_text("Step 10")
    field = page.locator(".scatter image")
    last = field.get_attribute("href")
    page.get_by_label("Time").press("Home")
    expect(page.locator("#moment")).to_have_text("Step 0")
    assert field.get_attribute("href") != last

    page.get_by_role("link", name="network-visualisation").click()
    press(page, "Run")
    await_status(page, "The evidence held")
    expect(page.locator(".network").first.locator("circle")).to_have_count(2 + 3 + 1)
    page.go_back()
    expect(page.get_by_label("Epochs")).to_have_value("10")
    expect(page.locator("#moment")).to_have_text("Step 0")


def test_a_run_is_live_outlasts_a_reload_and_can_be_cancelled(page):
    page.get_by_label("Epochs").fill("5000")
    press(page, "Run")
    expect(page.locator(".scatter circle").first).to_be_visible(timeout=PATIENCE)
    page.reload()
    await_status(page, "Running")
    expect(page.get_by_role("button", name="Run")).to_be_disabled()
    press(page, "Cancel")
    await_status(page, "Cancelled")
    expect(page.get_by_role("button", name="Run")).to_be_enabled()


def test_what_cannot_run_is_not_sent(page, lab):
    page.get_by_label("Epochs").fill("5001")
    press(page, "Run")
    expect(page.locator("input:invalid")).to_be_focused()
    assert lab.get("/api/capabilities").json()["active_run"] is None
    page.get_by_role("link", name="mnist").click()
    await_status(page, "sprat lab data mnist")
    expect(page.get_by_role("button", name="Run")).to_be_disabled()


def panels(text, grid):
    """One of each kind, with a text in every place that has one."""
    row = grid[0] if grid else []
    series = [{"name": text, "style": x, "x": row, "y": row} for x in ("line", "dots", "bars")]
    titles = {"row_title": text, "column_title": text}
    layer = {"inputs": 784, "outputs": 1, "activation": text, "parameters": 785}
    kinds = {
        "plot": {"x_label": text, "y_label": text, "series": series},
        "scatter": {"points": grid, "classes": None, "labels": [text], "field": None, "reach": 1},
        "heatmap": {"values": grid, "row_labels": [text], "column_labels": [text], **titles},
        "images": {"pixels": [grid], "captions": [text]},
        "table": {"header": [text], "rows": [[text, "1"], []]},
        "text": {"text": text},
        "network": {"layers": [layer] * len(grid)},
    }
    return [{"type": kind, "title": text, **fields} for kind, fields in kinds.items()]


def test_every_panel_keeps_text_as_text_and_bears_odd_numbers(page):
    grids = [[], [[None, None]], [[0, 0], [0, 0]], [[1e-30, -3e38]], [[-1, 2], [None, 0.5]]]
    finding = {"name": MARKUP, "value": None, "demand": MARKUP, "passed": False}
    events = [
        *(("snapshot", {"panels": panels(MARKUP, grid), "counters": {}}) for grid in grids),
        *(("metric", {"name": MARKUP, "series": MARKUP, "value": x}) for x in (None, 1, 1e-9)),
        ("log", {"message": MARKUP}),
        ("run_completed", {"passed": False, "evidence": [finding], "seconds": 1, "counters": {}}),
    ]
    stream = "".join(
        f"event: {x}\ndata: {json.dumps({'type': x, 'data': y})}\n\n" for x, y in events
    )
    page.route("**/api/runs", lambda route: route.fulfill(json={"id": "made-up"}))
    page.route("**/events", lambda x: x.fulfill(body=stream, content_type="text/event-stream"))
    page.set_viewport_size({"width": 360, "height": 700})
    press(page, "Run")
    await_status(page, "The evidence failed")
    expect(page.locator("#panels figure > div")).to_contain_text([MARKUP] * 7)
    for selector in ("#evidence", "#charts", "#log"):
        expect(page.locator(selector)).to_contain_text(MARKUP)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    for _ in grids:
        expect(page.locator("#owned")).to_have_count(0)
        page.get_by_label("Time").press("ArrowLeft")
    expect(page.locator("#moment")).to_have_text("1 of 5")


@pytest.mark.slow
def test_every_experiment_has_a_picture(page):
    for name, declared in experiments().items():
        if declared["data"]:
            continue
        page.get_by_role("link").and_(page.locator(f"[href='#{name}']")).click()
        expect(page.locator("#name")).to_have_text(name)
        if declared["devices"] in ("any", "resident"):
            page.locator("select").select_option("cpu")
        press(page, "Run")
        await_status(page, "The evidence held")
        expect(page.locator("#panels figure").first).to_be_visible()
