"""Varied schemas: some from real Pydantic models, and some written for single keywords."""

import datetime
import decimal
import enum
import ipaddress
import uuid
from typing import Annotated, Any, Literal

from pydantic import UUID4, AwareDatetime, BaseModel, ConfigDict, Field, PositiveFloat


class Colour(enum.StrEnum):
    red = "red"
    green = "green"
    grey = "grün-grau"


class Person(BaseModel):
    """Annotations such as this one change nothing."""

    name: str = Field(min_length=2, max_length=9, description="In full", examples=["Ada"])
    age: int = Field(ge=0, lt=130)
    colour: Colour = Colour.red
    height: PositiveFloat | None = None


class Cat(BaseModel):
    kind: Literal["cat"] = "cat"
    lives: int = Field(9, gt=0, le=9)


class Dog(BaseModel):
    kind: Literal["dog", "puppy"] = "dog"
    good: bool = True


class Home(BaseModel):
    model_config = ConfigDict(extra="forbid")
    pets: list[Annotated[Cat | Dog, Field(discriminator="kind")]] = Field(
        min_length=1, max_length=3
    )
    owner: Person


class Tree(BaseModel):
    value: int = Field(multiple_of=5, ge=-50, le=1000)
    children: list["Tree"] = Field([], max_length=2)


class Event(BaseModel):
    id: uuid.UUID
    key: UUID4
    day: datetime.date
    start: AwareDatetime
    alarm: datetime.time
    length: datetime.timedelta
    hosts: tuple[ipaddress.IPv4Address, ipaddress.IPv6Address]


class Order(BaseModel):
    code: str = Field(pattern=r"^[A-Z]{2,3}-\d{4}$")
    price: decimal.Decimal = Field(max_digits=5, decimal_places=2)
    share: float = Field(gt=0, lt=1)
    stock: dict[Colour, int]
    colours: set[Colour]
    notes: dict[Annotated[str, Field(pattern="^n[a-c]$")], bool]
    anything: Any = None


INSTANCES = [
    Person(name='é"\n🦉', age=129, colour=Colour.green, height=1e-3),
    Home(pets=[Cat(), Dog(kind="puppy")], owner=Person(name="Al", age=0)),
    Tree(value=-45, children=[Tree(value=0, children=[Tree(value=1000)]), Tree(value=5)]),
    Event(
        id=uuid.UUID(int=7),
        key=uuid.UUID(int=2**100, version=4),
        day=datetime.date(2000, 2, 29),
        start=datetime.datetime(1999, 12, 31, 23, 59, 59, 1234, datetime.UTC),
        alarm=datetime.time(6, 30, tzinfo=datetime.UTC),
        length=datetime.timedelta(days=3, hours=4),
        hosts=(ipaddress.IPv4Address("10.0.255.1"), ipaddress.IPv6Address("2001:db8::1")),
    ),
    Order(
        code="AB-0042",
        price=decimal.Decimal("123.45"),
        share=0.25,
        stock={Colour.red: -3},
        colours={Colour.green},
        notes={"nb": True},
        anything=[{"a": [1.5e-7, None]}, "b"],
    ),
]


def text(**keywords):
    return {"type": "string", **keywords}


def record(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


SCHEMAS = {
    **{type(instance).__name__: instance.model_json_schema() for instance in INSTANCES},
    "json_object": {"type": "object"},
    "enum behind a reference": {"$ref": "#/$defs/e", "$defs": {"e": {"enum": ["u", "v"]}}},
    "mixed enum": {"enum": [1, 1.5, None, "a\nb", [1, "x"], {"k": [True]}], "maximum": 1},
    "lengths": text(minLength=3, maxLength=5),
    "unanchored pattern": text(pattern=r"a\d+[^\w\s]", minLength=5, maxLength=7),
    "lookahead": text(pattern=r"^(?=.*[A-Z])(?=.*\d)(?!.*00)\S{4,6}$"),
    "wide characters": text(pattern="^[α-ω😀-😏]{2}\\D\\W$"),
    "addresses": record(mail=text(format="email"), site=text(format="uri", maxLength=30)),
    "numbers": record(
        a={"type": "number", "exclusiveMinimum": -0.5, "exclusiveMaximum": 0.125},
        b={"type": "integer", "minimum": 1e15, "multipleOf": 7},
        c={"type": "number", "multipleOf": 0.25, "maximum": -3},
        d={"type": ["number", "null"]},
    ),
    "tuple": {
        "type": "array",
        "prefixItems": [{"type": "boolean"}, {"const": "x"}],
        "items": {"type": "integer", "format": "int32"},
        "minItems": 1,
        "maxItems": 4,
    },
    "allOf": {
        "allOf": [record(a={"type": "integer", "minimum": 5}), record(b=text(maxLength=2))],
        "properties": {"a": {"anyOf": [{"maximum": 7}, {"minimum": 90, "maximum": 99}]}},
    },
    "oneOf": {"oneOf": [{"type": "null"}, text(maxLength=1), text(minLength=2, maxLength=3)]},
    "extra properties": {
        **record(a={"type": "null"}),
        "patternProperties": {"^[ab]": {"type": ["null", "boolean"]}},
        "additionalProperties": {"type": "integer"},
        "propertyNames": {"pattern": "^[a-d]$"},
        "minProperties": 1,
        "maxProperties": 3,
    },
    "overlapping recursion": {
        "anyOf": [
            {"type": "null"},
            record(next={"$ref": "#"}, a={"const": 1}),
            record(next={"$ref": "#"}, b={"const": 2}),
        ]
    },
    "dead branches": {
        "type": "object",
        "properties": {"never": False, "loop": {"$ref": "#/$defs/loop"}, "ok": {"const": 1}},
        "$defs": {"loop": record(again={"$ref": "#/$defs/loop"})},
    },
}
