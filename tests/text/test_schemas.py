"""What the grammar of a JSON Schema accepts and refuses, against the jsonschema package."""

import datetime
import decimal
import itertools
import json
import random
import re

import pytest
from support.grammar import GrammarError, grammar_fixture, is_valid  # noqa: F401
from support.schemas import INSTANCES, SCHEMAS, record, text


def assert_agrees(grammar, schema, values, ensure_ascii=False):
    texts = [json.dumps(value, ensure_ascii=ensure_ascii) for value in values]
    valid = [one for one in texts if is_valid(schema, json.loads(one))]
    assert 0 < len(valid) < len(texts)
    grammar.compile(schema)
    assert grammar.accepted(texts) == valid


def words(letters, longest):
    sizes = range(longest + 1)
    return ["".join(word) for size in sizes for word in itertools.product(letters, repeat=size)]


@pytest.mark.parametrize("instance", INSTANCES, ids=lambda instance: type(instance).__name__)
def test_what_pydantic_writes_is_accepted_in_any_layout(grammar, instance):
    value = instance.model_dump(mode="json")
    texts = [instance.model_dump_json(), *(json.dumps(value, indent=i) for i in (None, 4, "\t"))]
    grammar.compile(instance.model_json_schema())
    assert grammar.accepted(texts) == texts


@pytest.mark.parametrize("instance", INSTANCES, ids=lambda instance: type(instance).__name__)
def test_damaged_documents_are_accepted_only_if_valid(grammar, instance):
    schema, whole, draw = instance.model_json_schema(), instance.model_dump_json(), random.Random(0)
    damaged = [
        whole[:at] + draw.choice(["", *'0139-.e",:{}[]\\ xA']) + whole[at + draw.randrange(2) :]
        for at in list(range(len(whole))) * 8
    ]
    grammar.compile(schema)
    accepted = grammar.accepted(damaged)
    assert 0 < len(accepted) < len(damaged) / 2
    assert [one for one in accepted if not is_valid(schema, json.loads(one))] == []


@pytest.mark.parametrize("lengths", [{}, {"minLength": 3, "maxLength": 4}])
@pytest.mark.parametrize(
    "pattern",
    [
        *["ab", "^a", "b$", "^a|1$", "^(ab|a)*1?$", "^[^a]+$", "a{2}", "^a{1,2}b{2,}", "(^|-)1"],
        *[r"^\w\W", r"\d\D\d", r"^[\d-]+?$", "^(a*)*b$", "^(?:a|)(?P<n>b).$", r"\x61\u0062", "a{"],
        *["^(?!ab).*1$", "a(?=b1)", "(?=.*a)(?=.*1)^[^-]*$", "^(?!^a*$)(?!.*(?=b)b1)", "[a-b]-"],
    ],
)
def test_patterns_match_as_in_python(grammar, pattern, lengths):
    assert_agrees(grammar, text(pattern=pattern, **lengths), [*words("ab1-", 5), "a{}"])


@pytest.mark.parametrize("ensure_ascii", [False, True])
@pytest.mark.parametrize(
    "keywords",
    [
        {"maxLength": 1},
        {"minLength": 2},
        {"pattern": "^[é-ࠀ😀\n]+$"},
        {"pattern": '^[^"𐀀\uffff]*$'},
    ],
)
def test_characters_count_once_however_they_are_spelled(grammar, keywords, ensure_ascii):
    letters = 'a"\\\n\0\x7fèé߿ࠀࠁ\ud7ff\ue000\uffff𐀀😀😁\U0010ffff'
    assert_agrees(grammar, text(**keywords), words(letters, 2), ensure_ascii)


def test_unicode_categories(grammar):
    grammar.compile(text(pattern=r"^\p{Lu}\P{L}$"))
    assert grammar.accepted(['"É1"', '"é1"', '"Éé"']) == ['"É1"']


def test_only_strict_json_is_accepted(grammar):
    good = ['"\\/\\u00E9"', "-0", "1.0E+10", "[ ]", '{"":{}}', "[\n" + " " * 40 + "1]"]
    bad = ['"\\ud83d"', '"\\ude00"', '"\\x"', '"\n"', "01", "1.", "+1", "1e999", "NaN", "[1,]", ""]
    needless = ["[  1]", "[\n\n1]", "[\n" + " " * 41 + "1]", "1" * 26, " 1", "1 ", '"\\u0041"']
    grammar.compile("true")
    assert grammar.accepted(good + bad + needless) == good


@pytest.mark.parametrize("kind", ["integer", "number"])
@pytest.mark.parametrize("bound", [-100, -9.5, -0.25, 0, 0.125, 1, 10, 99.75])
def test_bounds(grammar, kind, bound):
    values = [*range(-112, 112), *(n / 8 for n in range(-810, 810) if n % 8), 10**18, -(10**18)]
    for keyword in ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"):
        assert_agrees(grammar, {"type": kind, keyword: bound}, values)


def test_a_number_cannot_round_onto_an_exclusive_bound(grammar):
    grammar.compile({"exclusiveMinimum": 0, "exclusiveMaximum": 1})
    good = ["0.9999999999999999", "0.00000000000000000001"]
    assert grammar.accepted([*good, "0.99999999999999999", "0.000", "-0"]) == good
    grammar.compile(
        {"minimum": 1, "exclusiveMinimum": True, "maximum": 2**63 - 1, "type": "integer"}
    )
    assert grammar.accepted(["1", "2", str(2**63 - 1), str(2**63)]) == ["2", str(2**63 - 1)]


@pytest.mark.parametrize("step", ["3", "60", "0.01", "2.5", "1000", "10000"])
def test_multiples_are_exact_in_decimal(grammar, step):
    texts = [
        str(n * decimal.Decimal(unit)) for n in range(-60, 500) for unit in ("0.005", "500", 1)
    ]
    grammar.compile(f'{{"multipleOf": {step}, "maximum": 1000000}}')
    multiples = [one for one in texts if decimal.Decimal(one) % decimal.Decimal(step) == 0]
    assert grammar.accepted(texts) == multiples


def test_dates_follow_the_calendar(grammar):
    years = [0, 1, 4, 1900, 1996, 2000, 2023, 2024, 2100]
    days = [
        f"{y:04}-{m:02}-{d:02}" for y in years for m in range(14) for d in (0, 1, *range(28, 33))
    ]
    assert_agrees(grammar, text(format="date"), [*days, str(datetime.date.max)])


def test_addresses(grammar):
    groups = [
        ":".join(parts) for n in range(1, 10) for parts in itertools.product(["", "aF"], repeat=n)
    ]
    assert_agrees(grammar, text(format="ipv6"), groups + [one + ":1.2.3.4" for one in groups])
    assert_agrees(grammar, text(format="ipv4"), [f"1.{n}.0.9" for n in [*range(300), "01", ""]])


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("time", ["23:59:59.5+01:00"], ["24:00:00Z", "12:00:00"]),
        ("duration", ["P1Y2M3DT4H5M6S", "PT5M", "P2W"], ["P", "PT", "P1H", "P1WT1H"]),
        ("email", ["a.b+c@mail.example.org"], ["a..b@c.de", "a@b", "a@-b.de"]),
        ("hostname", ["a-b.example"], ["-a", "a..b", "a" * 64]),
        ("uri", ["https://u@a.b:80/c%20?d=e#f", "urn:a:b", "file:///a"], ["a", "a:%z", "a:b c"]),
        ("uri-reference", ["../a?b", "#c", "a:b"], ["a b", ":a"]),
        ("json-pointer", ["", "/a~0/"], ["a", "/~"]),
        ("base64", ["", "YQ==", "YWJj"], ["YQ", "Y==="]),
    ],
)
def test_formats(grammar, name, good, bad):
    grammar.compile(text(format=name))
    assert [json.loads(one) for one in grammar.accepted(list(map(json.dumps, good + bad)))] == good


def test_arrays_and_objects(grammar):
    items = [list(one) for n in range(6) for one in itertools.product([True, "x", 2], repeat=n)]
    assert_agrees(grammar, SCHEMAS["tuple"], items)
    assert_agrees(grammar, SCHEMAS["mixed enum"], [1, 1.5, None, [1, "x"], [1], {"k": [True]}, {}])
    assert_agrees(grammar, SCHEMAS["allOf"], [{"a": a, "b": b} for a in range(101) for b in "x"])

    choices = itertools.product([..., None, True, 1], repeat=5)
    objects = [{k: v for k, v in zip("abcde", one, strict=True) if v is not ...} for one in choices]
    assert_agrees(grammar, SCHEMAS["extra properties"], objects)
    optional = {"properties": dict.fromkeys("abcd", True), "additionalProperties": False}
    assert_agrees(grammar, {**optional, "required": ["c"]}, objects)
    assert_agrees(grammar, {**optional, "minProperties": 1}, objects)


def test_properties_keep_their_order_and_others_need_an_invitation(grammar):
    texts = ['{"z":1,"a":1}', '{"a":1,"z":1}', '{"z":1,"a":1,"m":1}']
    grammar.compile(record(z={}, a={}))
    assert grammar.accepted(texts) == texts[:1]
    grammar.compile({**record(z={}, a={}), "additionalProperties": True})
    assert grammar.accepted(texts) == [texts[0], texts[2]]
    grammar.compile({**record(é={}), "additionalProperties": True})
    assert grammar.accepted(['{"é":1,"\\u00e9":1}', '{"é":1,"é":1}']) == []


def test_older_drafts_and_escaped_references(grammar):
    items = {"items": [{"$ref": "#/definitions/a~1b%20c"}], "additionalItems": {"type": "null"}}
    grammar.compile({**items, "definitions": {"a/b c": {"const": 1}, "unused": {"not": {}}}})
    assert grammar.accepted(["[1,null]", "[null]", "[1,1]"]) == ["[1,null]"]


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ("{", "argument: schema is not valid JSON"),
        ('{"type": "null", "type": "array"}', 'argument: schema has the key "type" twice'),
        ("{}\0{}", "argument: schema is not valid JSON: it has a NUL byte"),
        ("[]", "argument: schema should be a schema"),
        (record(a=text(pattern="(")), "argument: schema: /properties/a/pattern is not a regular"),
        *[(text(pattern=p), "argument: schema: /pattern") for p in [")", "[a", "*", "a**", "\\"]],
        *[(text(pattern=p), "argument: schema: /pattern") for p in ["[b-a]", "a{2,1}", r"\u12"]],
        *[(text(pattern=p), "unsupported: schema: /pattern") for p in [r"(a)\1", r"\b", "(?i)a"]],
        (text(pattern="(?<=a)b"), "unsupported: schema: /pattern has a lookbehind"),
        (text(format="isbn"), 'unsupported: schema: /format cannot be enforced; "isbn"'),
        ({"type": "str"}, "argument: schema: /type should be one of"),
        ({"items": {"minLength": -1}}, "argument: schema: /items/minLength should be a whole"),
        ({"required": True}, "argument: schema: /required should be an array"),
        ({"multipleOf": 0}, "argument: schema: /multipleOf should be above zero"),
        ({"multipleOf": 86400}, "unsupported: schema: /multipleOf"),
        ({"anyOf": []}, "argument: schema: /anyOf should be"),
        ({"anyOf": [{"not": {}}]}, "unsupported: schema: /anyOf/0/not is a keyword that cannot"),
        *[({k: {}}, f"unsupported: schema: /{k}") for k in ["if", "contains", "dependentRequired"]],
        ({"oneOf": [{"type": "number"}, {"type": "integer"}]}, "unsupported: schema: /oneOf"),
        ({"oneOf": [record(a={}), record(b={})]}, "unsupported: schema: /oneOf"),
        ({"items": text(), "uniqueItems": True}, "unsupported: schema: /uniqueItems"),
        ({"minProperties": 2}, "unsupported: schema: /minProperties"),
        ({"properties": {"a": {}, "b": {}}, "maxProperties": 1}, "unsupported: schema: /maxProp"),
        ({"$ref": "other.json"}, "unsupported: schema: /$ref"),
        ({"items": {"$id": "inner", "items": {"$ref": "#"}}}, "unsupported: schema: /items/items"),
        ({"$ref": "#/$defs/absent"}, "argument: schema: /$ref should be the path"),
        ({"anyOf": [{"$ref": "#"}, {}]}, "argument: schema leads to a $ref that refers to itself"),
        (record(a={"$ref": "#"}), "argument: no value can be written"),
        (text(pattern="^(aa)*$", minLength=3, maxLength=3), "argument: no value"),
        ({"type": "integer", "exclusiveMinimum": 1, "exclusiveMaximum": 2}, "argument: no value"),
        ({"enum": []}, "argument: no value"),
    ],
)
def test_refusals_name_the_keyword(grammar, schema, message):
    with pytest.raises(GrammarError, match="^" + re.escape(message)):
        grammar.compile(schema)


def chain(length, link):
    links = {str(n): link({"$ref": f"#/$defs/{n + 1}"}) for n in range(length)}
    return {"$ref": "#/$defs/0", "$defs": {**links, str(length): {"type": "null"}}}


EXCESSIVE = {
    "nesting": lambda: '{"items":' * 50_000 + "{}" + "}" * 50_000,
    "size": lambda: {"const": "a" * 2_000_000},
    "groups": lambda: text(pattern="(" * 100_000),
    "counts": lambda: text(pattern="((a{1000}){1000}){1000}"),
    "empty counts": lambda: text(pattern="(((){99999}){99999}){99999}"),
    "subsets": lambda: text(pattern="a[ab]{40}$"),
    "lookaheads": lambda: text(pattern="".join(f"(?=.*{chr(0x100 + n)})" for n in range(200))),
    "nested lookaheads": lambda: text(pattern="(?=a*" * 60 + ")" * 60 + "a.{20}$"),
    "classes": lambda: text(pattern=r"\W" * 100_000),
    "length": lambda: text(minLength=10**18),
    "products": lambda: {"allOf": [{"anyOf": [{"minimum": n}, {"maximum": n}]} for n in range(60)]},
    "pairs": lambda: {"oneOf": [record(kind={"const": n}) for n in range(5000)]},
    "names": lambda: {"patternProperties": {chr(0x100 + n): {} for n in range(40)}},
    "digits": lambda: {"type": "integer", "allOf": [{"multipleOf": n} for n in (9973, 9967)]},
    "long names": lambda: {"properties": {"a" * 900_000: {}}, "additionalProperties": True},
}


@pytest.mark.parametrize("name", EXCESSIVE)
def test_excessive_schemas_are_refused(grammar, name):
    with pytest.raises(GrammarError, match=r"too complex|more than|may have"):
        grammar.compile(EXCESSIVE[name]())


def test_large_and_deep_schemas_need_no_stack(grammar):
    grammar.compile(chain(10_000, lambda next_link: next_link))
    assert grammar.accepted(["null", "1"]) == ["null"]
    grammar.compile(chain(3000, lambda next_link: {"type": "array", "items": next_link}))
    deep = ["[" * depth + "null" + "]" * depth for depth in (3000, 3001)]
    assert grammar.accepted(deep) == deep[:1]
    grammar.compile({"properties": {f"p{n}": text(maxLength=n) for n in range(2000)}})
    assert grammar.accepted(['{"p7":"","p1999":"a"}', '{"p0":"a"}']) == ['{"p7":"","p1999":"a"}']
    grammar.compile({"enum": [f"word {n}" for n in range(50_000)]})
    assert grammar.accepted(['"word 49999"', '"word 50000"']) == ['"word 49999"']
    grammar.compile({"type": "array", "maxItems": 30_000, "items": text(maxLength=10**12)})
    long = [json.dumps(["a"] * count) for count in (30_000, 30_001)]
    assert grammar.accepted(long) == long[:1]


def test_overlapping_options_do_not_multiply(grammar):
    grammar.compile(SCHEMAS["overlapping recursion"])
    deep = '{"next":' * 2000 + "null" + ',"a":1},"b":2}' * 1000
    assert grammar.accepted([deep, deep + "}"]) == [deep]
