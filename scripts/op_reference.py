"""Prints docs/op-reference.md, for "make op-reference".

usage: tarry ops --json | python3 op_reference.py OPS-HEADER
"""

import json
import re
import sys
import textwrap
from pathlib import Path

INTRODUCTION = """\
# Op reference

<!-- Generated from the op table by "make op-reference". Edit the ops' declarations instead. -->

Each op is a C function in `<tarry/ops.h>`. Its scope owns the results and keeps the first error.
[Ops](ops.md) has the rules that they share, and [Accuracy](accuracy.md) their error bounds.

An op's table lists its inputs and then its attributes, in the order of `tarry_invoke`. An op that
takes only required arrays of any dtype has no table. A parameter with no default is required.
An op's [kind](ops.md#what-an-op-declares) follows its description, and it has a gradient unless it
says otherwise. The *real dtypes* are all but the complex ones, and *numbers* are all but bool.

| Type | In C | For the default, pass |
|---|---|---|
| array | `tarry_array *` | `NULL` |
| arrays | A pointer and a count | |
| int, axis | `int64_t`. A negative axis counts from the end. | `TARRY_NONE` |
| ints, axes, shape | A pointer to `int64_t`, and a count | `NULL, 0` |
| float, scalar | `double` | Its value, or `NAN` for none |
| bool | `bool`, or `int64_t` if it may be none | Its value, or `TARRY_NONE` for none |
| dtype | [`tarry_dtype`](../include/tarry/dtype.h) | `TARRY_NO_DTYPE` |
| choice | `int64_t`: the choice's number | `TARRY_NONE` |
| generator | [`tarry_generator *`](../include/tarry/random.h) | |

Where a type says "or none", `TARRY_NONE` means none and not the default. A reduction with no axes
given covers them all. An `_into` form takes a destination after the scope, and
[writes there](ops.md#writing-in-place).
"""

NOTES = {
    "elementwise": "A map.",
    "reduce": "A reduction.",
    "product": "A product.",
    "view": "Makes a [view](ops.md#views) where it can.",
    "constant": "No gradient.",
    "waits": "The call [waits](ops.md#ops-that-wait).",
    "list": "The last argument needs room for all the results; `tarry_invoke_count` counts them.",
    "into": "Also `tarry_op_{name}_into`.",
}

FAMILIES = {"bools": "bool", "integers": "int64", "floats": "float32", "complex": "complex64"}
SHORT = {
    "bools or integers or floats or complex": "",
    "bools or integers or floats": "real dtypes",
    "integers or floats or complex": "numbers",
}


def paragraph(text):
    return textwrap.fill(text, 104, break_long_words=False, break_on_hyphens=False)


def limits(parameter):
    """What it holds and which dtypes it takes, or nothing for values of any dtype."""
    dtypes = parameter["dtypes"]
    families = [name for name, member in FAMILIES.items() if member in dtypes]
    names = " or ".join(families or dtypes)
    names = SHORT.get(names, names)
    taken = names and " of " + names
    role = next((flag for flag in ("indices", "mask") if flag in parameter["flags"]), None)
    if role and parameter["type"] == "arrays":
        return f", whose {role} are{taken}"
    return taken + (f", as {'a mask' if role == 'mask' else role}" if role else "")


def row(parameter):
    kind, default = parameter["type"] + limits(parameter), parameter["default"]
    if parameter["choices"]:
        kind += ": " + ", ".join(f"{i} `{name}`" for i, name in enumerate(parameter["choices"]))
    if "nullable" in parameter["flags"]:
        kind += " or none"
    if "optional" not in parameter["flags"]:
        shown = ""
    elif default is None:
        shown = "none"
    else:
        shown = "`" + json.dumps(default).strip('"') + "`"
    return f"| `{parameter['name']}` | {kind} | {shown} |"


def section(op, prototypes):
    name, parameters = op["name"], op["inputs"] + op["attrs"]
    notes = [note.format(name=name) for flag, note in NOTES.items() if flag in op["flags"]]
    parts = [f"## {name}", f"`{prototypes[name]}`", paragraph(" ".join([op["doc"], *notes]))]
    if any(p["type"] != "array" or "optional" in p["flags"] or limits(p) for p in parameters):
        parts.append(
            "\n".join(["| Parameter | Type | Default |\n|---|---|---|", *map(row, parameters)])
        )
    return "\n\n".join(parts)


ops = json.load(sys.stdin)
header = Path(sys.argv[1]).read_text()
prototypes = {m[2]: m[1] for m in re.finditer(r"TARRY_API (.*?tarry_op_(\w+)\(.*);", header)}
index = paragraph(", ".join(f"[{op['name']}](#{op['name']})" for op in ops))
print(INTRODUCTION + "\n" + index, *(section(op, prototypes) for op in ops), sep="\n\n")
