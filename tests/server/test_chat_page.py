"""The chat page, in a real browser."""

import pytest
from playwright.sync_api import expect
from support.models import END, edit_json, save_scripted
from support.server import Server

HOSTILE = '<img src="x" onerror="window.owned=1"><script>window.owned=1</script>'
SCRIPT = [
    "<think>",
    f"Pondering {HOSTILE}",
    "</think>",
    "## Sprats\n\nSo **small**, *silvery* and `Sprat`.\n\n1. Swim\n   - in shoals\n2. Eat\n\n",
    f"```html\n{HOSTILE}\n" + "a very long line " * 12 + "\n```\n\n",
    "| Sea | Length |\n|---|---|\n| Baltic | 12 cm |\n\n> Quoted\n\n",
    f"{HOSTILE} [bad](javascript:alert(1)) ![image](https://example.com/a.png) snake_case_name",
]


@pytest.fixture(scope="module")
def writer(tmp_path_factory, templates):
    folder = save_scripted(tmp_path_factory.mktemp("writer"), ["Ċ", *SCRIPT, END], SCRIPT)
    edit_json(folder / "config.json", max_position_embeddings=4096)
    with Server(folder, "--template", templates / "Qwen-Qwen3-0.6B.jinja") as server:
        yield server


@pytest.fixture
def visit(browser):
    """Opens a server's page. It may ask nothing of another address, and throw nothing."""
    pages, faults = [], []

    def open_page(server, **options):
        page = browser.new_page(**options)
        pages.append(page)
        page.on("pageerror", faults.append)
        page.on("request", lambda x: x.url.startswith(server.url) or faults.append(x.url))
        page.goto(server.url)
        expect(page.get_by_label("Model")).not_to_have_value("")
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []


def say(page, text):
    page.keyboard.type(text)
    with page.expect_request("**/chat/completions") as sent:
        page.keyboard.press("Enter")
    return sent.value.post_data_json


def test_markdown_is_shown_and_stays_text(visit, writer):
    page = visit(writer)
    say(page, HOSTILE)
    expect(page.locator(".speed")).to_contain_text("8 tokens")
    shown = {"h2": "Sprats", "strong": "small", "em": "silvery", "ol ul li": "in shoals"}
    for selector, text in (shown | {"td >> nth=0": "Baltic", "blockquote": "Quoted"}).items():
        expect(page.locator(f".answer {selector}")).to_have_text(text)
    for selector in (".user", "pre", ".answer > p >> nth=-1", "details div"):
        expect(page.locator(selector)).to_contain_text(HOSTILE)
    assert page.locator("main :is(img, script, [href^=javascript])").count() == 0
    assert page.evaluate("window.owned") is None
    expect(page.get_by_text("Pondering")).to_be_hidden()
    page.get_by_text("Thinking", exact=True).first.click()
    expect(page.get_by_text("Pondering")).to_be_visible()


def test_it_fits_a_phone(visit, writer):
    page = visit(writer, viewport={"width": 340, "height": 640}, is_mobile=True, has_touch=True)
    page.get_by_label("Message").fill("Hi")
    page.get_by_role("button", name="Send").tap()
    expect(page.locator(".speed")).to_contain_text("8 tokens")
    expect(page.locator(".speed")).to_be_in_viewport()
    expect(page.get_by_role("button", name="Send")).to_be_in_viewport(ratio=1)
    assert page.evaluate("[document.body, scroller].every((x) => x.scrollWidth <= 340)")


def test_settings_and_history_are_sent_and_it_all_works_by_keyboard(visit, writer):
    page = visit(writer)
    for key in ("Shift+Tab", "Shift+Tab", "Enter", "B", "Tab", "0", "Tab", "Tab", "4", "Enter"):
        page.keyboard.press(key)
    page.wait_for_function("() => localStorage.length > 0")
    page.reload()
    expect(page.get_by_label("Message")).to_be_focused()
    say(page, "One")
    expect(page.locator(".speed")).to_contain_text("reached the limit")
    expect(page.get_by_role("button", name="Send")).to_be_visible()
    sent = say(page, "Two")
    assert (sent["temperature"], sent["max_tokens"], "seed" in sent) == (0, 4, False)
    assert [x["content"][:9] for x in sent["messages"]] == ["B", "One", "## Sprats", "Two"]
    page.get_by_role("button", name="New chat").click()
    expect(page.get_by_role("button", name="Send")).to_be_visible()
    assert len(say(page, "Three")["messages"]) == 2


def test_an_answer_streams_and_can_be_stopped_behind_a_key(visit, tmp_path):
    folder = save_scripted(tmp_path, ["]", "on and ", "on and "], ["on and "])
    edit_json(folder / "config.json", max_position_embeddings=100_000)
    with Server(folder, "--api-key", "secret", "--no-speculate") as server:
        page = visit(server, http_credentials={"username": "", "password": "secret"})
        say(page, "Go")
        expect(page.locator(".speed")).to_contain_text("tokens/s")
        expect(page.get_by_role("button", name="Stop")).to_be_visible()
        page.keyboard.press("Escape")
        expect(page.locator(".speed")).to_contain_text("stopped")
        expect(page.locator(".answer")).to_contain_text("on and on and")


def test_a_refused_message_is_explained_and_kept(visit, tiny):
    page = visit(tiny)
    say(page, "x" * 130)
    expect(page.locator(".error")).to_contain_text("prompt is too long")
    expect(page.get_by_label("Message")).to_have_value("x" * 130)
