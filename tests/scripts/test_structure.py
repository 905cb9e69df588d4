"""Each check of scripts/structure.py finds a fault that is planted in a small, sound tree."""

import runpy
from pathlib import Path

import pytest

check = runpy.run_path(str(Path(__file__).parents[2] / "scripts/structure.py"))["check"]

PACKAGE = "bindings/python/tarry"
SOUND = {
    "include/tarry/base.h": "",
    "include/tarry/task.h": "#include <tarry/base.h>\nvoid tarry_push(void);",
    "engine/base/text.h": "typedef struct {\n    int n;\n} tarry__text;\nint tarry__print(void);",
    "engine/base/text.c": '#include "engine/base/text.h"\nint tarry__print(void)\n{\n}',
    "engine/base/list.c": '/* tarry_push() */\nstatic char *s = "tarry_push(); close(0)";',
    "engine/system/file.c": "#include <unistd.h>\nstatic void f(void)\n{\n    close(0);\n}",
    "engine/push.h": "typedef struct tarry__text tarry__text;",
    "engine/push.c": "void tarry_push(void)\n{\n    file->close(tarry__print());\n}",
    "engine/limits.c": "const int tarry__limits[2] = {1, 2};",
    "ndarray/kernels/map/add.c": "#include <tarry/base.h>",
    "cli/main.c": "#include <unistd.h>\nint main(void)\n{\n    tarry_push(), show();\n}",
    "cli/show.c": "void show(void)\n{\n}",
    "examples/one.c": "int main(void)\n{\n}",
    f"{PACKAGE}/__init__.py": "from ._trees.walk import walk",
    f"{PACKAGE}/_errors.py": "",
    f"{PACKAGE}/_generate.py": 'PROLOGUE = "from tarry import _errors"',
    f"{PACKAGE}/_trees/__init__.py": "",
    f"{PACKAGE}/_trees/walk.py": "import os\nfrom .. import _errors, _ops",
    "tests/bindings/python/trees/test_walk.py": "import tarry",
    "tests/engine/base/text.c": '#include "engine/push.h"',
    "tests/fuzz/text.c": "",
}


@pytest.fixture
def faults(tmp_path):
    def find(planted, bare=()):
        paths = list(SOUND | planted)
        for path in paths:
            opening = '"""A purpose."""\n' if path.endswith(".py") else "/* A purpose. */\n"
            lines = [tree[path] + "\n" for tree in (SOUND, planted) if path in tree]
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_text(("" if path in bare else opening) + "".join(lines))
        return [f"{places[0]}: {message}" for places, message in check(tmp_path, paths)]

    return find


def test_a_sound_tree_has_no_faults(faults):
    assert faults({}) == []


@pytest.mark.parametrize(
    ("path", "line", "used"),
    [
        ("engine/base/new.c", '#include "engine/push.h"', "engine/push.h"),
        ("engine/base/new.c", '#include "../push.h"', "../push.h"),
        ("engine/base/new.c", "#include <tarry/task.h>", "tarry/task.h"),
        ("engine/queue/new.c", "    tarry_push();", "tarry_push"),
        ("engine/queue/new.c", "    return tarry__limits[0];", "tarry__limits"),
        ("ndarray/kernels/map/new.c", '#include "engine/base/text.h"', "engine/base/text.h"),
        ("ndarray/kernels/map/new.c", "#include <tarry/task.h>", "tarry/task.h"),
        ("include/tarry/error.h", "#include <tarry/task.h>", "tarry/task.h"),
        ("include/tarry/graph.h", '#include "engine/push.h"', "engine/push.h"),
        ("cli/new.c", '#include "engine/push.h"', "engine/push.h"),
        ("cli/new.c", "    tarry__print();", "tarry__print"),
        (f"{PACKAGE}/_new.py", "from tarry._trees import walk", f"{PACKAGE}/_trees/walk"),
        (f"{PACKAGE}/_base/__init__.py", "from tarry import _errors", f"{PACKAGE}/_errors"),
    ],
)
def test_a_use_against_the_order_is_named_with_its_line(faults, path, line, used):
    [fault] = faults({path: line})
    assert fault.startswith(f"{path}:2: this folder may not use {used},")


@pytest.mark.parametrize("folder", ["engine/new", "bindings/python/src/new"])
def test_a_new_folder_needs_its_place(faults, folder):
    [fault] = faults({f"{folder}/part.c": ""})
    assert f"{folder} is missing from " in fault


@pytest.mark.parametrize(
    "planted",
    [
        {"cli/a.h": '#include "cli/b.h"', "cli/b.c": '#include "a.h"', "cli/b.h": ""},
        {"engine/limits.c": "    tarry_push();", "engine/push.c": "    n = tarry__limits[1];"},
        {"cli/all.h": "void show(void);", "cli/show.c": '#include "cli/all.h"'},
        {f"{PACKAGE}/_errors.py": "def f():\n    from . import _ops"},
        {f"{PACKAGE}/_errors.py": "if TYPE_CHECKING:\n    from . import Array"},
        {f"{PACKAGE}/_errors.py": "import tarry._ops"},
        {"bench/a.py": "import b", "bench/b.py": "from a import f"},
    ],
)
def test_a_cycle_is_named_with_each_of_its_steps(faults, planted):
    [fault] = faults(planted)
    assert ": cycle " in fault
    assert all(f"\n    {path}:" in fault for path in planted if planted[path])


def test_a_folder_holds_25_modules_and_no_more(faults):
    full = {f"graph/part{n}.{kind}": "" for n in range(25) for kind in "ch"}
    assert faults(full) == []
    [fault] = faults(full | {"graph/more.h": ""})
    assert "graph has 26 modules" in fault


@pytest.mark.parametrize("line", ["#include <sys/mman.h>", "    close(0);", "pthread_t owner;"])
def test_the_operating_system_stays_in_its_folder(faults, line):
    [fault] = faults({"graph/new.c": line})
    assert fault.startswith("graph/new.c:2: ")
    assert fault.endswith(" belongs in engine/system")


@pytest.mark.parametrize("path", ["cli/show.c", "tests/fuzz/text.c", f"{PACKAGE}/_errors.py"])
def test_a_file_opens_with_its_purpose(faults, path):
    assert faults({}, bare=[path]) == [f"{path}:1: the file does not open with its purpose"]


@pytest.mark.parametrize(
    "text",
    [
        "typedef enum {\n    ONE\n} tarry__text;",
        "typedef struct { int n; } tarry__text;",
        "struct tarry__text {\n    int n;\n};",
        "typedef char *tarry__text;",
        "typedef void (*tarry__text)(int n);",
        "typedef void tarry__text(int n);",
    ],
)
def test_a_type_has_one_definition(faults, text):
    [fault] = faults({"graph/new.h": text})
    assert fault.endswith("tarry__text is also defined at engine/base/text.h:4")


@pytest.mark.parametrize("path", ["tests/engine/text/a.c", "tests/bindings/python/walk/test_a.py"])
def test_a_folder_of_tests_mirrors_one_of_source(faults, path):
    [fault] = faults({path: ""})
    assert fault.endswith("mirrors no source folder")
