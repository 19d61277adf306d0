"""The interactive chat, typed into a real terminal: tmux."""

import re
import time

import pytest
from support.models import END, llama_config, save_random, save_scripted

# A template can show what it was given only by refusing it.
TELLTALE = """
{%- if 'tell' in messages[-1].content %}
  {{- raise_exception('saw ' ~ messages | map(attribute='content') | list ~ ' '
                      ~ messages | map(attribute='reasoning_content') | select | list) }}
{%- endif %}
{%- for m in messages %}[{{ m.role }}]{{ m.content }}<|end|>{% endfor %}[assistant]"""


def save_telltale(folder, script, added=()):
    save_scripted(folder, script, added)
    (folder / "chat_template.jinja").write_text(TELLTALE)
    return folder


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_telltale(tmp_path_factory.mktemp("ok"), ["]", "o", "k", END])


def test_earlier_turns_are_kept_and_not_evaluated_again(terminal, model):
    terminal.start(model, "--system", "sys")
    assert re.fullmatch(r"ok\n3 tokens at \S+ tokens/s; read 34 at \d+ .*", terminal.enter("one!"))
    assert re.search(r"read 22 at \d+ tokens/s, 36 cached", terminal.enter("two"))
    # After a refusal, the system's text is tried as the start of the first message.
    assert r"['sys\n\none!', 'ok', 'two', 'ok', 'tell']" in terminal.enter("tell")
    terminal.enter("/clear")
    assert r"['sys\n\ntell']" in terminal.enter("tell")
    terminal.press("C-d")
    terminal.wait_for("status 0")


def test_editing_and_history(terminal, model):
    terminal.start(model)
    assert "['tell café 字']" in terminal.enter("ll café 字x", "BSpace", "C-a", "te")
    assert "no command /set x" in terminal.enter("/set x")
    terminal.press("dropped")
    terminal.wait_for("dropped")
    terminal.press("C-c")
    terminal.wait_for(r"leaves.\n>>>\Z")
    terminal.press("/bye", "Enter")
    terminal.wait_for("status 0")

    terminal.start(model)
    assert "['tell café 字']" in terminal.enter("Up", "Up")


def test_messages_of_several_lines(terminal, model):
    terminal.start(model)
    terminal.enter('"""')
    terminal.enter("tell")
    terminal.enter()
    assert r"['tell\n\nb']" in terminal.enter('b"""')
    terminal.enter("tell\\")
    assert r"['tell\nc']" in terminal.enter("c")

    terminal.tmux("set-buffer", "tell pasted\n\tindented\n\nlast")
    terminal.tmux("paste-buffer")
    terminal.wait_for(r"\.\.\. last\Z")
    terminal.press("Enter")
    terminal.wait_for(re.escape(r"['tell pasted\n\tindented\n\nlast']"))


def test_thinking_is_dimmed_and_kept_apart(terminal, tmp_path):
    script = ["]", "<think>", "h", "m", "</think>", "Ċ", "o", "k", "ě", END]  # "ě" is Escape
    terminal.start(save_telltale(tmp_path, script, ["<think>", "</think>"]))
    assert terminal.enter("hi").startswith("<think>hm</think>\nok\\x1B\n")
    assert re.search(r"\x1b\[2m<think>hm</think>\s*(\x1b\[\d+m)+ok", terminal.screen("-e"))
    assert r"['hi', 'ok\x1b', 'tell'] ['hm']" in terminal.enter("tell")


def test_thinking_is_found_as_the_template_marks_it(terminal, tmp_path):
    script = ["]", "[THINK]", "h", "m", "[/THINK]", "o", "k", END]
    save_telltale(tmp_path, script, ["[THINK]", "[/THINK]"])
    (tmp_path / "chat_template.jinja").write_text("Use [THINK]." + TELLTALE)
    terminal.start(tmp_path)
    assert terminal.enter("hi").startswith("[THINK]hm[/THINK]ok\n")
    assert "['hi', 'ok', 'tell'] ['hm']" in terminal.enter("tell")


def test_a_full_context_loses_nothing(terminal, model):
    terminal.start(model, "--context", "40")
    terminal.enter("one")
    assert "the context holds 40" in terminal.enter("two")
    assert "['one', 'ok', 'tell']" in terminal.enter("tell")


@pytest.fixture(scope="module")
def talkative(tmp_path_factory):
    folder = tmp_path_factory.mktemp("talkative")
    return save_random(folder, llama_config(max_position_embeddings=2**20))


def test_ctrl_c_stops_only_the_answer_however_often_it_is_pressed(terminal, talkative):
    terminal.start(talkative, "--ignore-eos", "--batch", "100000", "--system", "a" * 12000)
    terminal.press("hi", "Enter")
    terminal.wait_for(r"hi\Z")
    for _ in range(3):
        time.sleep(0.05)
        terminal.press("C-c")
    terminal.wait_for(r"(?s)interrupted.*>>>\Z")
    terminal.press("/bye", "Enter")
    terminal.wait_for("status 0")


def test_a_long_line_pasted_during_an_answer_arrives_whole(terminal, talkative, tmp_path):
    template = tmp_path / "length.jinja"
    template.write_text(
        "{% if messages[1] %}{{ raise_exception('got ' ~ messages[2].content | length) }}"
        "{% endif %}{{ 'a' * 12000 }}"
    )
    terminal.start(talkative, "--template", template, "-n", "1")
    terminal.press("hi", "Enter")
    terminal.wait_for(r"hi\Z")
    time.sleep(0.05)
    terminal.tmux("set-buffer", "b" * 6000 + "\n")
    terminal.tmux("paste-buffer")
    assert terminal.wait_for(r"got (\d+)")[1] == "6000"
