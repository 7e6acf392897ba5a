"""Every use case, event and error of the API survives its serialised form."""

import datetime
import importlib
import pkgutil
from typing import get_type_hints

import pytest
from msgspec import inspect as shapes

import engine.api
from engine.api import Actor, Event
from engine.api.core import serialised
from engine.api.core.client import Request
from engine.api.core.use_case import UseCase
from engine.errors import ClewError, Refused

MODULES = [importlib.import_module(found.name) for found in pkgutil.walk_packages(engine.api.__path__, "engine.api.")]
USE_CASES = {each.name: each for module in MODULES for each in vars(module).values() if isinstance(each, UseCase)}
CONTAINERS = {shapes.ListType: list, shapes.SetType: set, shapes.FrozenSetType: frozenset, shapes.VarTupleType: tuple}


def subclasses(kind):
    found = {kind, *(inner for each in kind.__subclasses__() for inner in subclasses(each))}
    return sorted((each for each in found if each.__module__.startswith("engine.")), key=lambda each: each.__name__)


def example(shape, inside=()):
    """A value of this type with every field filled in. A path, a callback or a live object has none."""
    match shape:
        case shapes.StructType(cls=kind, fields=fields):
            return kind(**{field.name: example(field.type, (*inside, kind)) for field in fields})
        case shapes.UnionType(types=options):
            return example(next(one for one in options if getattr(one, "cls", None) not in inside), inside)
        case shapes.CollectionType(item_type=item):
            return CONTAINERS[type(shape)]([] if getattr(item, "cls", None) in inside else [example(item, inside)])
        case shapes.TupleType(item_types=items):
            return tuple(example(item, inside) for item in items)
        case shapes.DictType(key_type=key, value_type=value):
            return {} if getattr(value, "cls", None) in inside else {example(key): example(value, inside)}
        case shapes.LiteralType(values=values):
            return values[0]
        case shapes.Metadata(type=inner):
            return example(inner, inside)
    return {
        shapes.AnyType: {"any": [1, "Zoë", 10**30]},
        shapes.NoneType: None,
        shapes.StrType: "Zoë",
        shapes.BytesType: b"\0\xff",
        shapes.IntType: 7,
        shapes.FloatType: 0.5,
        shapes.BoolType: True,
        shapes.DateTimeType: datetime.datetime(2030, 1, 2, tzinfo=datetime.UTC),
    }[type(shape)]


def example_of(kind):
    return example(shapes.type_info(kind))


def request_for(name, actor):
    arguments = example_of(serialised.signature_of(name).arguments)
    return Request(name, actor, "task", (), {field: getattr(arguments, field) for field in arguments.__struct_fields__})


@pytest.mark.parametrize("name", USE_CASES)
def test_a_use_case(name):
    request = request_for(name, Actor("agent", chat="c"))
    assert serialised.decode_request(serialised.encode_request(request)) == request
    result = example_of(serialised.signature_of(name).result)
    assert serialised.decode_result(name, serialised.encode_result(result)) == result
    assert USE_CASES[name].__doc__, "Say what it does."


@pytest.mark.parametrize("kind", subclasses(Event), ids=lambda kind: kind.__name__)
def test_an_event(kind):
    event = example_of(kind)
    assert serialised.decode_event(kind, serialised.encode_event(event)) == event


@pytest.mark.parametrize("kind", subclasses(ClewError), ids=lambda kind: kind.__name__)
def test_an_error(kind):
    error = kind.__new__(kind, "The cause.")
    vars(error).update({name: example_of(shape) for name, shape in get_type_hints(kind).items()})
    back = serialised.decode_error(serialised.encode_error(error))
    assert (type(back), str(back), back.code, back.exit_status) == (kind, "The cause.", error.code, error.exit_status)
    assert vars(error).items() <= vars(back).items()


@pytest.mark.parametrize("name", [name for name, each in USE_CASES.items() if each.changes])
def test_a_read_only_actor_can_change_nothing(api, home, name):
    with pytest.raises(Refused, match="read-only"):
        api.connection.call(request_for(name, Actor("person", read_only=True)))
    assert not list(home.iterdir())
