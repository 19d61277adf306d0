"""The template language, compared with transformers, and the limits of its sandbox."""

import random
import re
from pathlib import Path

import pytest
from support.program import SANITIZED, SPRAT, refusal
from support.templates import agree, sprat_renders, transformers_renders

VARIABLES = {
    "messages": [{"role": "user", "content": "Hi"}],
    "n": 7,
    "nothing": None,
    "big": 2**70,
    "s": "Hello World",
    "u": "aé字🦉z",
    "xs": [3, 1, 2],
    "rows": [[1, 2], [3, 4]],
    "d": {"b": 2, "a": 1, "C": 3},
    "schema": {"type": "array", "items": {"type": "string"}, "update": 1},
    "users": [
        {"name": "bo", "age": 30, "pet": {"kind": "cat"}},
        {"name": "Al", "age": 30},
        {"name": "al", "age": 25},
    ],
}
CASES = [
    line.replace("⏎", "\n").replace("⇥", "\t")
    for line in Path(__file__).with_name("jinja.cases").read_text("utf-8").split("\n")
    if line and not line.startswith("#")
]


def render_all(folder, sources):
    paths = [folder / f"{index}.jinja" for index in range(len(sources))]
    for path, source in zip(paths, sources, strict=True):
        path.write_bytes(source.encode())
    return sprat_renders((path, VARIABLES) for path in paths)


@pytest.mark.filterwarnings("ignore:invalid escape sequence")
def test_small_templates_give_what_transformers_gives(tmp_path):
    sources = [case.removeprefix("! ") for case in CASES]
    wrong = []
    for case, source, ours in zip(CASES, sources, render_all(tmp_path, sources), strict=True):
        theirs = transformers_renders(source, VARIABLES)
        if not agree(ours, theirs) or ("error" in theirs) != case.startswith("! "):
            wrong.append(f"{case}\n  sprat:        {ours}\n  transformers: {theirs}")
    assert not wrong, "\n".join(wrong)


def test_whitespace_control_in_random_layouts(tmp_path):
    choose = random.Random(0).choice

    def piece():
        space = choose(["", " ", "\n", "\r\n", " \n\t", "a", "\n\n"])
        before, after = (choose(["", "", "-", "+"]) for _ in range(2))
        tags = ["{%< set a = 1 >%}", "{#< c >#}", "{{< 1 }}", "{% raw %} \n {%< endraw >%}", " "]
        return space + choose(tags).replace("<", before).replace(">", after)

    sources = ["".join(piece() for _ in range(6)) + choose(["", "\n"]) for _ in range(300)]
    for source, ours in zip(sources, render_all(tmp_path, sources), strict=True):
        assert ours == transformers_renders(source, VARIABLES), source


def test_damaged_templates_never_crash(tmp_path):
    generator = random.Random(0)
    words = [re.findall(r"\w+|\s+|\{[{%]|[}%]\}|.", case.removeprefix("! ")) for case in CASES]
    extremes = ["9223372036854775807", "(-9223372036854775807 - 1)", "1e308", "nope", "''", "xs"]
    sources = []
    for _ in range(1500):
        damaged = list(generator.choice(words))
        at = generator.randrange(len(damaged))
        damaged[at] = generator.choice(generator.choice([extremes, [""], generator.choice(words)]))
        sources.append("".join(damaged))
    errors = [result["error"] for result in render_all(tmp_path, sources) if "error" in result]
    assert 0 < len(errors) < len(sources)
    assert all(re.search(r"\.jinja, line \d+: \S", error) for error in errors)


def test_what_grows_in_a_loop_stays_within_the_limits(tmp_path):
    source = """{% set ns = namespace(text='', list=[], back='') %}
        {%- for i in range(100000) %}
          {%- set ns.text = ns.text + 'word' ~ i %}
          {%- set ns.back = i ~ ' ' ~ ns.back %}
          {%- set ns.list = ns.list + [i] %}
        {%- endfor %}{{ ns.text }}{{ ns.back }}{{ ns.list|sum }}"""
    numbers = range(100000)
    expected = "".join(f"word{i}" for i in numbers) + "".join(f"{i} " for i in reversed(numbers))
    assert render_all(tmp_path, [source]) == [{"text": expected + str(sum(numbers))}]


@pytest.mark.parametrize(
    ("source", "named"),
    [
        ("{{ s|urlize }}", "urlize"),
        ("{{ lipsum() }}", "lipsum"),
        ("{{ s.encode() }}", "encode"),
        ("{{ s|from_json }}", "from_json"),
        ("{% do xs %}", "'do'"),
        ("{% include '/etc/passwd' %}", "include"),
        ("{% autoescape true %}{% endautoescape %}", "autoescape"),
        ("{{ '\\N{DASH}' }}", "\\N"),
        ("{{ 2 ** 64 }}", "64 bits"),
        ("{{ big + 1 }}", "64 bits"),
        ("{{ range(99)|list|pprint }}", "pprint"),
        ("{{ xs.append(1) }}", "append"),
        ("{{ d.colour.name }}", "colour"),
    ],
)
def test_errors_name_the_cause_and_the_line(tmp_path, source, named):
    [result] = render_all(tmp_path, ["a\n{# b\n#}\n" + source + "\nc\n"])
    assert named in result["error"].partition("0.jinja, line 4: ")[2]


def repeated(step, start="[]", times=100000):
    return (
        f"{{% set ns = namespace(v={start}) %}}"
        f"{{% for i in range({times}) %}}{{% set ns.v = {step} %}}{{% endfor %}}"
    )


FOREVER = "{% for i in range(99999) %}{% for j in range(99999) %}BODY{% endfor %}{% endfor %}"
LONG = "{% set t = 'a' * 9999999 %}{% set l = [0] * 999999 %}"
RUNAWAYS = {
    "loops": (FOREVER.replace("BODY", ""), "steps"),
    "searches": (LONG + FOREVER.replace("BODY", "{{ t.count(t[:99999] ~ 'b') }}"), "steps"),
    "list searches": (LONG + FOREVER.replace("BODY", "{{ 1 in l }}"), "steps"),
    "shared comparison": (repeated("[ns.v, ns.v]", times=99) + "{{ ns.v == ns.v }}", "steps"),
    "output": (LONG + FOREVER.replace("BODY", "{{ t }}"), "memory"),
    "doubling": (repeated("ns.v ~ ns.v", "'a'"), "memory"),
    "repetition": ("{{ [1] * 9223372036854775807 }}", "memory"),
    "padding": ("{{ '%99999999999999999999d' % 1 }}", "memory"),
    "indent": ("{{ [1]|tojson(indent=9999999999) }}", "memory"),
    "macro": ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "deep"),
    "default": ("{% macro m(a=m()) %}{% endmacro %}{{ m() }}", "deep"),
    "recursive loop": ("{% for x in [1] recursive %}{{ loop([1]) }}{% endfor %}", "deep"),
    "printing": (repeated("[ns.v]") + "{{ ns.v }}", "deep"),
    "tojson": (repeated("{'a': ns.v}") + "{{ ns.v|tojson }}", "deep"),
    "ordering": (repeated("[ns.v]") + "{{ [ns.v, ns.v]|sort }}", "deep"),
    "hashing": (repeated("(ns.v,)", "()") + "{{ {ns.v: 1} }}", "deep"),
    "generators": (repeated("ns.v|select") + "{{ ns.v|list }}", "deep"),
    "format": ("{{ ('{0:' * 2000 ~ '}' * 2000).format(1) }}", "deep"),
    "brackets": ("{{ " + "([" * 50000 + "])" * 50000 + " }}", "deep"),
    "signs": ("{{ " + "-" * 100000 + "1 }}", "deep"),
    "negations": ("{{ " + "not " * 100000 + "1 }}", "deep"),
    "sums": ("{{ 1" + " + 1" * 100000 + " }}", "deep"),
    "filters": ("{{ 1" + "|abs" * 100000 + " }}", "deep"),
    "statements": ("{% if 1 %}" * 50000 + "{% endif %}" * 50000, "deep"),
    "length": ("{{ 1 }}" * 200000, "tokens"),
}


@pytest.mark.parametrize("name", RUNAWAYS)
def test_a_runaway_template_meets_a_limit_on_a_small_stack(tmp_path, name):
    source, limit = RUNAWAYS[name]
    path = tmp_path / "t.jinja"
    path.write_text(source)
    kilobytes = 16384 if SANITIZED else 2048  # instrumented frames are several times as large
    script = f'ulimit -s {kilobytes} && exec "$@"'
    message = refusal("-c", script, "sh", SPRAT, "template", path, stdin="{}", program="sh")
    assert re.search(f"line 1: .*{limit}, which is the limit", message)


def test_deep_and_cyclic_values_are_freed(tmp_path):
    source = repeated("[ns.v, ns]") + "{% macro m() %}{% endmacro %}{% set ns.m = m %}done"
    assert render_all(tmp_path, [source]) == [{"text": "done"}]
