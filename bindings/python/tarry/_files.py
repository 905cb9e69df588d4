"""Saving and loading arrays, and nested dicts and lists of them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from tarry import _core
from tarry._convert import asarray
from tarry._trees import walk

Path = str | bytes | os.PathLike[str]
TREE_KEY = "__tarry_tree_v1__"  # as in <tarry/file.h>
NUL = b"\xc0\x80"  # as in <tarry/file.h>


def as_node(value: Any, numbers: dict[int, int]) -> Any:
    if isinstance(value, dict):
        for key in value:
            if not isinstance(key, str):
                raise TypeError(f"save: the key {key!r} is not a str")
        return {key: numbers[id(child)] for key, child in value.items()}
    if isinstance(value, (list, tuple)):
        return [numbers[id(child)] for child in value]
    if hasattr(value, "__array__"):
        return asarray(value)
    return value if value is None or isinstance(value, (int, float, str)) else ...


def save(
    path: Path, value: Any, *, compress: bool = False, metadata: Mapping[str, str] | None = None
) -> None:
    """Writes an array, or nested dicts and lists of arrays and settings, and waits for that.

    The extension gives the format: .npy, .npz, .safetensors, or .json for an index of shards.
    A flat dict of arrays gives exactly its names. Anything else gets dotted names, and an outline
    from which ``load`` restores it. The old file stays whole if anything fails.
    """
    objects = walk(value)
    numbers = {id(each): number for number, each in enumerate(objects)}
    nodes = [as_node(each, numbers) for each in objects]
    is_flat = isinstance(value, dict) and all(
        isinstance(nodes[number], _core.ArrayBase) and name != TREE_KEY
        for name, number in nodes[0].items()
    )
    pairs = {key: text for key, text in (metadata or {}).items() if key != TREE_KEY}
    _core.save_tree(nodes, os.fsencode(path), is_flat, compress, pairs)


def from_nodes(nodes: list[Any]) -> Any:
    for node in nodes:
        if isinstance(node, (dict, list)):
            for key, number in node.items() if isinstance(node, dict) else enumerate(node):
                node[key] = nodes[number]
    return nodes[0]


def encode(text: str) -> bytes:
    return str.encode(text).replace(b"\0", NUL)


def decode(text: bytes) -> str:
    return text.replace(NUL, b"\0").decode()


@dataclass(frozen=True)
class Unloadable:
    reason: str


class PartlyLoaded(dict[str, Any]):
    """A file's entries, of which some could not be loaded and raise when they are asked for."""

    def __getitem__(self, name: str) -> Any:
        value = super().__getitem__(name)
        if isinstance(value, Unloadable):
            raise ValueError(f"{value.reason}; delete it from the dict to use the rest as a whole")
        return value

    def __iter__(self) -> Iterator[str]:
        """With this overridden, ``dict`` and ``**`` go through ``__getitem__``."""
        return super().__iter__()

    def get(self, name: str, default: Any = None) -> Any:
        return Mapping.get(self, name, default)

    def setdefault(self, name: str, default: Any = None) -> Any:
        super().setdefault(name, default)
        return self[name]

    def values(self) -> Any:
        return Mapping.values(self)

    def items(self) -> Any:
        return Mapping.items(self)


class File:
    def __init__(self, path: Path, mmap: bool, defer: bool) -> None:
        self.handle, self.format, names, metadata = _core.open_file(os.fsencode(path), mmap, defer)
        self.can_load = {decode(name): can_load for name, can_load in names}
        self.metadata = {decode(key): decode(text) for key, text in metadata}

    def close(self) -> None:
        """A traceback would otherwise keep the descriptor."""
        self.handle = None

    def load(self, names: list[str]) -> dict[str, Any]:
        arrays = _core.load_entries(self.handle, tuple(map(encode, names)))
        return dict(zip(names, arrays, strict=True))

    def load_all(self) -> dict[str, Any]:
        arrays = self.load([name for name, can_load in self.can_load.items() if can_load])
        if len(arrays) == len(self.can_load):
            return arrays
        for name in self.can_load.keys() - arrays.keys():
            try:
                self.load([name])
            except ValueError as error:
                arrays[name] = Unloadable(str(error))
        return PartlyLoaded((name, arrays[name]) for name in self.can_load)


def load(
    path: Path, mmap: bool = False, *, names: Iterable[str] | None = None, defer: bool = False
) -> Any:
    """Reads a file's arrays, or with ``mmap`` maps them.

    A .npy file gives an array, what ``save`` wrote comes back as it was, and any other file gives a
    dict by name. In that dict, an entry that is no array of Tarry's raises when it is asked for.
    With ``names``, the result is a dict of just those entries.

    With ``defer``, tasks read the data after the call, and fail if the file has changed by then.
    """
    if isinstance(names, str):
        raise TypeError(f"load: names must be a list, such as [{names!r}]")
    with closing(File(path, mmap, defer)) as file:
        if names is not None:
            return file.load(list(dict.fromkeys(names)))
        if file.format == "npy":
            return file.load(["arr_0"])["arr_0"]
        if TREE_KEY not in file.can_load and TREE_KEY not in file.metadata:
            return file.load_all()
    return from_nodes(_core.load_tree(os.fsencode(path), mmap, defer))


def load_metadata(path: Path) -> dict[str, str]:
    """The metadata of a safetensors file."""
    with closing(File(path, mmap=False, defer=False)) as file:
        return {key: text for key, text in file.metadata.items() if key != TREE_KEY}
