"""One Python object as a node of a tree: its kind, its children, and how to make another like it.

State is read and written through the built-in base of the object's class, so that no constructor,
property, ``__getattr__``, ``__setattr__`` or ``__setitem__`` of the user's runs.
"""

from __future__ import annotations

import array
import contextlib
import enum
import functools
import types
import weakref
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from tarry._base.dtypes import DType
from tarry._core import Array
from tarry._graph import Graph
from tarry._random import Generator


class Kind(enum.Enum):
    CONTAINER = enum.auto()  # the only kind that has children
    ARRAY = enum.auto()
    SETTING = enum.auto()  # a value that never changes: a number, text, an enum, a path, a dtype
    OPAQUE = enum.auto()  # code or a resource: a module, class, function, file, lock or pointer
    GENERATOR = enum.auto()
    FOREIGN = enum.auto()  # another library's array, or a bytearray
    SET = enum.auto()  # its members have neither names nor an order
    SEALED = enum.auto()  # any other object whose state is hidden in C


# For loops over all nodes: Python 3.11 is slow to find a member in its enum.
ARRAY, CONTAINER, FOREIGN, SET = Kind.ARRAY, Kind.CONTAINER, Kind.FOREIGN, Kind.SET


class Key(NamedTuple):
    """Where a container holds a child: under an attribute's name, or a dict's key or an index."""

    name: Any
    is_attribute: bool

    def __str__(self) -> str:
        return f".{self.name}" if self.is_attribute else f"[{self.name!r}]"


class Unloadable(NamedTuple):
    """In place of a file's entry that is no array. A walk that meets one fails."""

    reason: str

    def error(self) -> ValueError:
        return ValueError(f"{self.reason}; delete it from the dict to use the rest as a whole")


DICTS = dict, OrderedDict, defaultdict
MAPPINGS = *DICTS, types.MappingProxyType
SEQUENCES = list, tuple, deque
SETS = set, frozenset
METHODS = types.MethodType, types.BuiltinMethodType
PARTIAL_FIELDS = "func", "args", "keywords"
# What these hold is given when they are made.
IMMUTABLE = tuple, frozenset, types.MappingProxyType, weakref.ref, *METHODS
CONTAINERS = object, types.SimpleNamespace, types.MappingProxyType, functools.partial
SETTINGS = type(None), type(...), int, float, complex, str, bytes, range, slice, enum.Enum, DType
OPAQUE = type, types.ModuleType, types.FunctionType, types.GeneratorType, types.CoroutineType, Graph
# A class counts if it or a base is from one of these packages, which need not be imported.
SETTING_PACKAGES = "datetime decimal fractions ipaddress pathlib re uuid zoneinfo"
OPAQUE_PACKAGES = """asyncio cffi cffi_backend codecs concurrent contextvars ctypes io logging mmap
multiprocessing queue selectors shelve socket sqlite3 ssl subprocess tarfile tempfile thread
threading weakref zipfile"""
IMMUTABLE_TYPE = 1 << 8  # Py_TPFLAGS_IMMUTABLETYPE

new_tuple = tuple.__new__  # a third of the cost of a namedtuple's constructor


@dataclass(frozen=True, slots=True, eq=False)
class Form:
    """What all instances of a class have in common."""

    kind: Kind
    base: Any  # the built-in class that lays them out
    slots: dict[str, Any]  # descriptors by name
    has_dict: bool
    has_finalizer: bool
    has_parts: bool  # whether a walk looks inside


def is_built_in(cls: type) -> bool:
    makes_its_own = isinstance(vars(cls).get("__new__"), types.BuiltinFunctionType)
    has_state = cls.__basicsize__ > object.__basicsize__
    return has_state and (makes_its_own or bool(cls.__flags__ & IMMUTABLE_TYPE))


def kind_of(cls: type, base: type) -> Kind:
    if issubclass(cls, Array):
        return Kind.ARRAY
    if issubclass(cls, Generator):
        return Kind.GENERATOR
    packages = {str(each.__module__).partition(".")[0].lstrip("_") for each in cls.__mro__}
    names = {f"{each.__module__}.{each.__name__}" for each in cls.__mro__}
    if (
        issubclass(cls, SETTINGS)
        or packages.intersection(SETTING_PACKAGES.split())
        or names & {"numpy.generic", "numpy.dtype"}
    ):
        return Kind.SETTING
    if issubclass(cls, OPAQUE) or packages.intersection(OPAQUE_PACKAGES.split()):
        return Kind.OPAQUE
    if base in (*DICTS, *SEQUENCES, *METHODS):
        return Kind.CONTAINER
    if base in SETS:
        return Kind.SET
    if hasattr(cls, "__array__") or base in (bytearray, array.array):
        return Kind.FOREIGN
    if base in CONTAINERS and cls is not object:
        return Kind.CONTAINER
    is_code = any("__call__" in vars(each) for each in base.__mro__)
    return Kind.OPAQUE if is_code or base.__name__ == "PyCapsule" else Kind.SEALED


def find_form(cls: type) -> Form:
    base = next(filter(is_built_in, cls.__mro__), object)
    slots = {
        name: member
        for each in reversed(cls.__mro__)
        if "__slots__" in vars(each)
        for name, member in vars(each).items()
        if isinstance(member, types.MemberDescriptorType) and member.__objclass__ is each
    }
    kind, has_dict = kind_of(cls, base), cls.__dictoffset__ != 0
    if kind is Kind.SETTING:  # an enum's member is one object everywhere, whatever it holds
        has_parts = has_dict and not issubclass(cls, enum.Enum)
    else:
        has_parts = kind not in (ARRAY, Kind.OPAQUE, Kind.GENERATOR)
    return Form(kind, base, slots, has_dict, hasattr(cls, "__del__"), has_parts)


form_of: Callable[[type], Form] = functools.lru_cache(maxsize=1024)(find_form)


@functools.lru_cache(maxsize=4096)
def attribute(name: str) -> Key:
    return Key(name, True)


def dict_of(value: Any) -> dict[str, Any]:
    attributes: dict[str, Any] = object.__getattribute__(value, "__dict__")
    return attributes


def children_of(value: Any, form: Form) -> list[tuple[Key, Any]]:
    """The items, and then the attributes. Each are taken at once, as a thread may change them."""
    base = form.base
    children = []
    if base in SEQUENCES:
        children = [(new_tuple(Key, (i, False)), x) for i, x in enumerate([*base.__iter__(value)])]
    elif base in MAPPINGS:
        children = [(new_tuple(Key, (name, False)), x) for name, x in [*base.items(value)]]
    elif base in METHODS:
        children = [(Key("__self__", True), value.__self__)]
    elif base is functools.partial:
        children = [(Key(name, True), getattr(value, name)) for name in PARTIAL_FIELDS]
    for name, slot in form.slots.items():
        with contextlib.suppress(AttributeError):  # it is unset
            children.append((attribute(name), slot.__get__(value)))
    if form.has_dict and (attributes := dict_of(value)) is not value:
        children += [(attribute(name), x) for name, x in [*dict.items(attributes)]]
    return children


def objects_in(foreign: Any) -> list[Any]:
    """The elements of a NumPy array of objects."""
    is_numpy = form_of(type(foreign)).base.__name__ == "ndarray"
    return list(foreign.flat) if is_numpy and foreign.dtype.kind == "O" else []


def can_set(container: Any, key: Key) -> bool:
    form = form_of(type(container))
    return form.base not in IMMUTABLE or (key.is_attribute and form.has_dict)


def set_child(container: Any, key: Key, child: Any) -> None:
    """Sets it even in a frozen dataclass. Ask ``can_set`` first, since a tuple cannot change."""
    form = form_of(type(container))
    if not key.is_attribute:
        form.base.__setitem__(container, key.name, child)
    elif key.name in form.slots:
        form.slots[key.name].__set__(container, child)
    elif form.base is functools.partial and key.name in PARTIAL_FIELDS:
        fields = [
            child if key.name == each else getattr(container, each) for each in PARTIAL_FIELDS
        ]
        vars(form.base)["__setstate__"](container, (*fields, dict_of(container)))
    else:
        dict.__setitem__(dict_of(container), key.name, child)


def empty_like(value: Any, form: Form) -> Any:
    """A mutable container of the same class, with no children yet."""
    if form.base is functools.partial:
        return form.base.__new__(type(value), value.func)
    empty = form.base.__new__(type(value))
    if form.base is deque:
        deque.__init__(empty, (), value.maxlen)
    elif form.base is defaultdict:
        defaultdict.__init__(empty, value.default_factory)
    if form.has_dict and dict_of(value) is value:  # a dict whose keys are its attributes
        object.__setattr__(empty, "__dict__", empty)
    return empty


def immutable_like(value: Any, form: Form, contents: list[Any]) -> Any:
    if form.base is types.MethodType:
        return types.MethodType(value.__func__, *contents)
    if form.base is types.BuiltinMethodType:
        return getattr(contents[0], value.__name__)
    if form.base is weakref.ref:
        return weakref.ref(*contents)
    return form.base.__new__(type(value), *contents)
