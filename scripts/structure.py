#!/usr/bin/env python3
"""Checks the structure of the source tree, and prints each fault with its place.

usage: scripts/structure.py [PREFIX...]    shows only the faults of paths that start so

A module is a Python file, or a C file with its header. It uses another if it imports or includes
it, or names a function or variable that the other defines. C is read as clang-format lays it out,
without the preprocessor, so generated C and the definitions that a macro makes are not seen.
"""

import ast
import functools
import graphlib
import posixpath
import re
import runpy
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

# The folders of libtarry. Each may use only those above it, and the public headers named up to it.
LAYERS = {
    "engine/base": "base error engine",
    "engine/system": "task host debug dtype",
    "engine/system/files": "",
    "engine/memory": "",
    "engine/queue": "",
    "engine/run": "",
    "engine/debug": "",
    "engine/device": "",
    "engine": "",
    "engine/lifetime": "",
    "ndarray/kernels/base": "quantized",
    "ndarray/kernels/simd": "",
    "ndarray/kernels/micro/map": "",
    "ndarray/kernels/micro/reduce": "",
    "ndarray/kernels/micro/product": "",
    "ndarray/kernels/micro/quantized": "",
    "ndarray/kernels/micro/conv": "",
    "ndarray/kernels/micro/fft": "",
    "ndarray/kernels/micro/index": "",
    "ndarray/kernels/micro/random": "",
    "ndarray/kernels/micro": "",
    "ndarray/kernels/emit": "",
    "ndarray/kernels/map": "",
    "ndarray/kernels/reduce": "",
    "ndarray/kernels/product": "",
    "ndarray/kernels/linalg": "",
    "ndarray/kernels/quantized": "",
    "ndarray/kernels/conv": "",
    "ndarray/kernels/fft": "",
    "ndarray/kernels/index": "",
    "ndarray/kernels/layers": "",
    "ndarray/kernels/random": "",
    "ndarray/kernels/device": "",
    "ndarray/core": "array partition random scope device op extend",
    "ndarray/device": "",
    "ndarray/print": "print",
    "ndarray/plan": "",
    "ndarray/ops": "ops element",
    "ndarray/ops/creation": "",
    "ndarray/ops/layout": "",
    "ndarray/ops/fft": "",
    "ndarray/ops/map": "",
    "ndarray/ops/reduce": "",
    "ndarray/ops/product": "",
    "ndarray/ops/index": "",
    "ndarray/ops/linalg": "",
    "ndarray/ops/layers": "",
    "ndarray/formats/dlpack": "dlpack",
    "ndarray/formats/base": "file",
    "ndarray/formats/numpy": "",
    "ndarray/formats/safetensors": "",
    "ndarray/formats/gguf": "",
    "ndarray/formats": "",
    "ndarray/trees": "tree",
    "autograd/core": "autograd",
    "autograd/rules": "",
    "autograd/reverse": "",
    "autograd/forward": "",
    "autograd": "",
    "graph/node": "graph",
    "graph/plan": "",
    "graph/core": "",
    "graph/text": "",
    "graph/control": "",
    "graph": "",
    "graph/onnx/proto": "onnx",
    "graph/onnx/ops": "",
    "graph/onnx/ops/layers": "",
    "graph/onnx/ops/math": "",
    "graph/onnx/ops/values": "",
    "graph/onnx/ops/quantized": "",
    "graph/onnx/ops/table": "",  # one module, which lists the families of all those folders
    "graph/onnx": "",
}
PUBLIC = "include/tarry"
SYSTEM = "engine/system"
KERNELS = "ndarray/kernels/"  # they know nothing of the engine
KERNEL_HEADERS = {f"{PUBLIC}/{name}" for name in ("base", "dtype", "quantized")}
KERNEL_HEADERS |= {f"{SYSTEM}/processor", f"{SYSTEM}/backend_table", f"{SYSTEM}/lapack"}
KERNEL_BENCHMARK = "bench/elementwise.c"  # times kernels without the engine
# Each is a header alone, with nothing to link.
BORROWED = {"distributed": "engine/base/list", "cuda": f"{SYSTEM}/backend_table"}
PACKAGE = "bindings/python/tarry"
GENERATOR, GENERATED = f"{PACKAGE}/_generate.py", f"{PACKAGE}/_ops.py"
MODULE_LIMIT = 25

# The folders of the Python binding, in the same way. An __init__.py may also use its subpackages.
BINDING = [
    "bindings/python/src/base",
    "bindings/python/src",
    f"{PACKAGE}/_base",
    PACKAGE,
    f"{PACKAGE}/_numpy",
    f"{PACKAGE}/_engine",
    f"{PACKAGE}/_trees",
    f"{PACKAGE}/_trees/files",
    f"{PACKAGE}/_grad",
]

# The folders of tests/ that test the product as a whole, or serve other tests.
WHOLE_TESTS = {
    "bindings/python/onnx",  # they test graph/onnx against the onnx package
    "faults",
    "fuzz",
    "install",
    "networks",
    "spin",
    "stress",
    "support",
    "cuda/stand_in",
}

SYSTEM_HEADER = re.compile(
    r"(sys|linux|asm)/.*|(dirent|dlfcn|fcntl|poll|pthread|sched|semaphore|signal|spawn|unistd)\.h"
)
SYSTEM_CALL = re.compile(
    r"(?<![\w.])(?<!->)(?:(?:pthread|sched|posix)_\w+|(?:open|openat|close|p?read|p?write|lseek"
    r"|[fl]?stat|fcntl|ioctl|flock|fsync|fdatasync|ftruncate|unlink|mkdir|mkstemp|readlink|realpath"
    r"|opendir|mmap|munmap|mremap|madvise|mprotect|dlopen|dlsym|fork|getpid|sigaction|sysconf"
    r"|syscall|poll|eventfd|clock_gettime|nanosleep|usleep)(?=\())"
)

C_NOISE = re.compile(r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""", re.S)
C_INCLUDE = re.compile(r'^ *# *include *[<"](.*?)[>"]', re.M)
C_NAME = re.compile(r"(?<![\w.])(?<!->)(?<!struct )[A-Za-z_]\w*")
C_DEFINITION = re.compile(
    r"^(?!extern|(?:struct|union|enum) \w+;)(?P<type>\w[\w *]*[\s*])(?P<name>\w+)"
    r"(?:\([^;{}]*\)\s*\{|(?:\[[^]]*\])* *[=;])",
    re.M,
)
C_TYPE = re.compile(
    r"\b(?:struct|union|enum) (tarry__\w+) *\{|^(?:typedef .*)?\} (tarry__\w+);"
    r"|^typedef (?!struct |union )[^;{(]*?\(?\*?\b(tarry__\w+)\)?[(;\[]",
    re.M,
)

Sources = Mapping[str, str]
"""The text of each file, by its path from the root."""


class Place(NamedTuple):
    path: str
    line: int = 1

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"


class Use(NamedTuple):
    place: Place
    module: str
    name: str


class Fault(NamedTuple):
    places: list[Place]
    message: str


def module_of(path: str) -> str:
    return posixpath.splitext(path)[0]


def top_of(path: str) -> str:
    return path.partition("/")[0]


def is_python(path: str) -> bool:
    return path.endswith((".py", ".pyi"))


def in_library(path: str) -> bool:
    return top_of(path) in map(top_of, LAYERS)


def place_of(path: str, match: re.Match[str]) -> Place:
    return Place(path, match.string.count("\n", 0, match.start()) + 1)


@functools.cache
def parse(text: str) -> ast.Module:
    return ast.parse(text)


def bare_code(text: str) -> str:
    """The C code without comments and literals, on the same lines."""
    return C_NOISE.sub(lambda noise: "\n" * noise[0].count("\n") or " ", text)


def included(sources: Sources) -> Iterator[Use]:
    for path, text in sources.items():
        for match in C_INCLUDE.finditer(text):
            header = match[1]
            beside = posixpath.normpath(posixpath.join(posixpath.dirname(path), header))
            if header.startswith("tarry/"):
                yield Use(place_of(path, match), module_of(f"include/{header}"), header)
            elif found := [each for each in (beside, header) if each in sources]:
                yield Use(place_of(path, match), module_of(found[0]), header)


def linked(code: Sources) -> Iterator[Use]:
    """A header that declares what another module defines uses that module, unless it is public."""
    own: dict[str, set[str]] = defaultdict(set)
    definers: dict[str, set[str]] = defaultdict(set)
    for path, text in code.items():
        for match in C_DEFINITION.finditer(text):
            own[module_of(path)].add(match["name"])
            if path.endswith(".c") and not {"static", "typedef"} & {*match["type"].split()}:
                definers[match["name"]].add(module_of(path))
    # A name that several modules define is one of which each program links its own.
    definer = {name: found.pop() for name, found in definers.items() if len(found) == 1}
    for path, text in code.items():
        seen = set(own[module_of(path)])
        for match in C_NAME.finditer(text) if top_of(path) != "include" else ():
            name = match[0]
            if name in definer and name not in seen:
                seen.add(name)
                if name.startswith("tarry_") or top_of(definer[name]) == top_of(path):
                    yield Use(place_of(path, match), definer[name], name)


def imported(sources: Sources) -> Iterator[Use]:
    """Every import counts, also in a function or under TYPE_CHECKING."""
    modules = {module_of(path) for path in sources}

    def find(roots: list[Path], *names: str) -> str | None:
        stems = (root.joinpath(*name.split(".")) for name in names for root in roots)
        tried = (each.as_posix() for stem in stems for each in (stem, stem / "__init__"))
        return next((each for each in tried if each in modules), None)

    for path, text in sources.items():
        folders = list(Path(path).parents)
        for node in ast.walk(parse(text)):
            if isinstance(node, ast.Import):
                found = [find(folders, alias.name) for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                roots = [folders[node.level - 1]] if node.level else folders
                base = node.module or ""
                found = [find(roots, f"{base}.{alias.name}", base) for alias in node.names]
            else:
                continue
            for module in dict.fromkeys(filter(None, found)):
                yield Use(Place(path, node.lineno), module, module)


def layer_of(module: str) -> int | None:
    if module in LAYERS:
        return list(LAYERS).index(module)
    folder, name = posixpath.split(module)
    for index, (layer, headers) in enumerate(LAYERS.items()):
        if folder == layer or (folder == PUBLIC and name in headers.split()):
            return index
    return None


def may_use(path: str, module: str) -> bool:
    is_public = top_of(module) == "include"
    if top_of(path) == "tests" or path == KERNEL_BENCHMARK or BORROWED.get(top_of(path)) == module:
        return True
    if top_of(path) == "include" and not is_public:
        return False
    if path.startswith(KERNELS) and not (module.startswith(KERNELS) or module in KERNEL_HEADERS):
        return False
    user, used = layer_of(module_of(path)), layer_of(module)
    if user is not None:
        return used <= user if used is not None else in_library(module)
    times_an_example = (top_of(path), top_of(module)) == ("bench", "examples")
    return is_public or in_library(path) or top_of(module) == top_of(path) or times_an_example


def check_order(sources: Sources, uses: list[Use]) -> Iterator[Fault]:
    unlisted = {
        posixpath.dirname(path): path
        for path in sources
        if in_library(path) and layer_of(module_of(path)) is None
    }
    for folder, path in unlisted.items():
        yield Fault([Place(path)], f"{folder} is missing from LAYERS in scripts/structure.py")
    for place, module, name in uses:
        is_public_call = re.fullmatch(r"tarry_[a-z]\w*", name) and not in_library(place.path)
        if not is_public_call and not may_use(place.path, module):
            yield Fault([place], f"this folder may not use {name}, of {posixpath.dirname(module)}")


def check_binding(sources: Sources, uses: list[Use]) -> Iterator[Fault]:
    folders = {posixpath.dirname(path): path for path in sources if top_of(path) == "bindings"}
    for folder, path in folders.items():
        if folder.startswith("bindings/python/") and folder not in BINDING:
            yield Fault([Place(path)], f"{folder} is missing from BINDING in scripts/structure.py")
    for place, module, name in uses:
        (user, file), used = posixpath.split(place.path), posixpath.dirname(module)
        is_own_part = file == "__init__.py" and used.startswith(f"{user}/")
        if user in BINDING and used in BINDING[BINDING.index(user) + 1 :] and not is_own_part:
            yield Fault([place], f"this folder may not use {name}, of {used}")


def check_cycles(uses: list[Use]) -> Iterator[Fault]:
    """Reports a cycle, drops one of its edges, and looks again."""
    graph: dict[str, dict[str, Use]] = defaultdict(dict)
    for use in uses:
        if use.module != module_of(use.place.path):
            graph[module_of(use.place.path)].setdefault(use.module, use)
    while True:
        try:
            graphlib.TopologicalSorter(graph).prepare()
            return
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
        steps = [graph[user][used] for user, used in pairwise(cycle)]
        del graph[cycle[-2]][cycle[-1]]
        lines = "".join(f"\n    {step.place} uses {step.name}" for step in steps)
        yield Fault([step.place for step in steps], f"cycle {' -> '.join(cycle)}{lines}")


def check_sizes(sources: Sources) -> Iterator[Fault]:
    folders: dict[str, dict[str, str]] = defaultdict(dict)
    for path in sources:
        folders[posixpath.dirname(path)][module_of(path)] = path
    for folder, modules in folders.items():
        if len(modules) > MODULE_LIMIT:
            message = f"{folder} has {len(modules)} modules, and the limit is {MODULE_LIMIT}"
            yield Fault([Place(min(modules.values()))], message)


def check_system(sources: Sources, code: Sources) -> Iterator[Fault]:
    for path, text in code.items():
        if in_library(path) and not path.startswith(f"{SYSTEM}/"):
            includes = C_INCLUDE.finditer(sources[path])
            headers = {each[1]: each for each in includes if SYSTEM_HEADER.fullmatch(each[1])}
            calls = {each[0]: each for each in SYSTEM_CALL.finditer(text)}
            for name, match in (headers | calls).items():
                yield Fault([place_of(path, match)], f"{name} belongs in {SYSTEM}")


def check_openings(sources: Sources) -> Iterator[Fault]:
    for path, text in sources.items():
        if not (ast.get_docstring(parse(text)) if is_python(path) else text.startswith("/*")):
            yield Fault([Place(path)], "the file does not open with its purpose")


def check_types(code: Sources) -> Iterator[Fault]:
    first: dict[str, Place] = {}
    for path, text in code.items():
        for match in C_TYPE.finditer(text):
            name, place = match[1] or match[2] or match[3], place_of(path, match)
            if first.setdefault(name, place).path != path:
                yield Fault([place, first[name]], f"{name} is also defined at {first[name]}")


def check_mirror(sources: Sources, paths: list[str]) -> Iterator[Fault]:
    """The package's tests leave out its name, and the underscores of its private subpackages."""
    folders = {parent.as_posix() for path in paths for parent in Path(path).parents}
    folders |= {each.replace(f"{PACKAGE}/_", "bindings/python/") for each in folders}
    tests = {posixpath.dirname(path): path for path in sources if top_of(path) == "tests"}
    for folder, path in tests.items():
        mirrored = folder.removeprefix("tests/")
        if mirrored not in folders and not {mirrored, top_of(mirrored)} & WHOLE_TESTS:
            yield Fault([Place(path)], f"{folder} mirrors no source folder")


def check(root: Path, paths: list[str]) -> list[Fault]:
    sources = {
        path: (root / path).read_text()
        for path in paths
        if re.search(r"(?<!Makefile)\.(c|h|inc|py|pyi)$", path)
    }
    python = {path: text for path, text in sources.items() if is_python(path)}
    c = {path: text for path, text in sources.items() if path not in python}
    code = {path: bare_code(text) for path, text in c.items() if top_of(path) != "tests"}
    c_uses = [*included({path: c[path] for path in code}), *linked(code)]
    if GENERATOR in python:
        python[GENERATED] = runpy.run_path(str(root / GENERATOR))["PROLOGUE"]
    uses = [*c_uses, *imported(python)]
    return [
        *check_order(c, c_uses),
        *check_binding(sources, uses),
        *check_cycles(uses),
        *check_sizes(sources),
        *check_system(c, code),
        *check_openings(sources),
        *check_types(code),
        *check_mirror(sources, paths),
    ]


def main(prefixes: tuple[str, ...]) -> int:
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    root = Path(__file__).resolve().parents[1]
    paths = subprocess.check_output(listing, cwd=root, text=True).splitlines()
    status = 0
    for places, message in check(root, [path for path in paths if (root / path).is_file()]):
        if any(place.path.startswith(prefixes or "") for place in places):
            print(f"{places[0]}: {message}")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main(tuple(sys.argv[1:])))
