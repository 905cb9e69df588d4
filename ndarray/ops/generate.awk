# Reads the TARRY__OP declarations in the given sources; op.h describes them. With -v part=header it
# writes <tarry/ops.h>, with -v part=source the table's rows and the typed wrappers, and with
# -v part=rows the header that names those rows.
# Run it with LC_ALL=C, so that names sort as strcmp has them.

BEGIN {
    split("bool int float scalar axis axes shape ints text dtype generator", words, " ")
    for (i in words)
        is_type[words[i]] = 1
    split("bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64 complex64 complex128", words, " ")
    for (i in words)
        dtype_number[words[i]] = i
    input_flags["floats"] = "TARRY_PARAM_FLOATS"
    input_flags["complex"] = "TARRY_PARAM_COMPLEX"
    input_flags["inexact"] = "TARRY_PARAM_FLOATS | TARRY_PARAM_COMPLEX"
    input_flags["reals"] = "TARRY_PARAM_INTEGERS | TARRY_PARAM_FLOATS"
    input_flags["numbers"] = input_flags["reals"] " | TARRY_PARAM_COMPLEX"
    input_flags["any"] = "TARRY_PARAM_BOOLS | " input_flags["numbers"]
    input_flags["bits"] = "TARRY_PARAM_BOOLS | TARRY_PARAM_INTEGERS"
    input_flags["bias"] = "TARRY_PARAM_BOOLS | TARRY_PARAM_FLOATS"
    input_flags["bytes"] = "TARRY_PARAM_TAKES(TARRY_U8)"
    input_flags["narrow"] = "TARRY_PARAM_TAKES(TARRY_I8) | " input_flags["bytes"]
    input_flags["indices"] = "TARRY_PARAM_INDICES"
    input_flags["counts"] = "TARRY_PARAM_INDICES | " input_flags["bits"]
    input_flags["mask"] = "TARRY_PARAM_MASK"
    input_flags["condition"] = "TARRY_PARAM_MASK | " input_flags["any"]
    kind_flag["MAP"] = "TARRY_OP_ELEMENTWISE"
    kind_flag["REDUCE"] = "TARRY_OP_REDUCE"
    kind_flag["PRODUCT"] = "TARRY_OP_PRODUCT"
    kind_flag["VIEW"] = "TARRY_OP_VIEW"
    kind_flag["OTHER"] = "0"
}

function fail(message) {
    printf "%s: op %s: %s\n", FILENAME, name, message > "/dev/stderr"
    failed = 1
    exit 1
}

function trim(text) {
    gsub(/^ +| +$/, "", text)
    return text
}

function join(list, item) {
    return list == "" ? item : list ", " item
}

# Takes all up to the next comma off the front of `rest`, and gives it.
function take_word(    word) {
    word = trim(substr(rest, 1, index(rest, ",") - 1))
    rest = substr(rest, index(rest, ",") + 1)
    return word
}

# Takes adjacent string literals off the front of `rest`, and gives their text.
function take_string(    text) {
    sub(/^[ ,]+/, "", rest)
    while (match(rest, /^"([^"\\]|\\.)*" */)) {
        text = text trim(substr(rest, 1, RLENGTH))
        rest = substr(rest, RLENGTH + 1)
    }
    if (text == "")
        fail("expected a string")
    gsub(/""/, "", text)
    return substr(text, 2, length(text) - 2)
}

# The initialiser of an attribute's default.
function initial(type, choices, text,    count, names, i) {
    if (text == "" || text == "none")
        return "{0}"
    if (text == "true" || text == "false")
        return "{.kind = TARRY_VALUE_BOOL, .integer = " text "}"
    if (type == "dtype" && text in dtype_number)
        text = dtype_number[text]
    count = split(choices, names, "|")
    for (i = 1; i <= count; i++)
        if (names[i] == text)
            text = i - 1
    if (text ~ /^-?[0-9]+$/ && type != "float")
        return "{.kind = TARRY_VALUE_INT, .integer = " text "}"
    if (text !~ /^-?[0-9][0-9.e+-]*$/)
        fail("cannot read the default '" text "'")
    return "{.kind = TARRY_VALUE_FLOAT, .real = " text "}"
}

function add_input(label, flags, variadic) {
    input_rows = input_rows sprintf("    {\"%s\", TARRY_PARAM_ARRAY%s, %s, {0}, NULL},\n", label, variadic ? "S" : "", flags)
    input_count++
    if (variadic) {
        parameters = parameters ", tarry_array *const *" label ", size_t count"
        input_arguments = label ", count"
    } else {
        parameters = parameters ", tarry_array *" label
        input_names = join(input_names, label)
        input_arguments = "(tarry_array *[]){" input_names "}, " input_count
    }
}

function add_attr(label, type, fallback, flags,    choices, value, absent, listed) {
    listed = sub(/ or axes$/, "", type)
    if (type ~ /^dtype of / && substr(type, 10) in input_flags) {
        flags = flags " | " input_flags[substr(type, 10)]
        type = "dtype"
    } else if (type == "scalar") {
        flags = flags " | TARRY_PARAM_COMPLEX"
    } else if (type ~ /\|/) {
        choices = type
        type = "choice"
    } else if (!(type in is_type)) {
        fail("unknown type '" type "'")
    }
    attr_rows = attr_rows sprintf("    {\"%s\", TARRY_PARAM_%s, %s, %s, %s},\n", label, listed ? "AXES" : type == "text" ? "INTS" : toupper(type), flags,
                                  initial(type, choices, fallback), choices == "" ? "NULL" : "\"" choices "\"")
    attr_count++
    if (type == "bool" && fallback == "none") {
        parameters = parameters ", int64_t " label
        value = "tarry__bool_value(" label ")"
        absent = label " == TARRY_NONE"
    } else if (type == "bool") {
        parameters = parameters ", bool " label
        value = "tarry__bool_value(" label ")"
    } else if (type == "float" || type == "scalar") {
        parameters = parameters ", double " label
        value = "tarry__float_value(" label ")"
        if (fallback == "none")
            absent = "isnan(" label ")"
    } else if (type == "axes" || type == "shape" || type == "ints") {
        parameters = parameters ", const int64_t *" label ", size_t " label "_count"
        value = "tarry__list_value(" label ", " label "_count)"
        absent = "!" label " && " label "_count == 0"
    } else if (type == "text") {
        parameters = parameters ", const char *" label
        prologue = prologue "    TARRY__TEXT_VALUE(" label "_value, scope, " label ");\n"
        value = label "_value"
    } else if (type == "generator") {
        parameters = parameters ", tarry_generator *" label
        value = "tarry__generator_value(" label ")"
    } else {
        parameters = parameters ", " (type == "dtype" ? "tarry_dtype " : "int64_t ") label
        value = "tarry__int_value(" label ")"
        absent = label " == " (type == "dtype" ? "TARRY_NO_DTYPE" : "TARRY_NONE")
    }
    attr_values = join(attr_values, fallback != "" && absent != "" ? "tarry__unless(" absent ", " value ")" : value)
}

function read_parameters(text,    items, count, slash, keyword, i, halves, flags, fallback, label, type) {
    parameters = prologue = input_rows = attr_rows = input_names = attr_values = ""
    input_count = attr_count = 0
    input_arguments = "NULL, 0"
    count = split(text, items, ",")
    for (i = 1; i <= count; i++)
        if ((items[i] = trim(items[i])) == "/")
            slash = i
    for (i = 1; i <= count; i++) {
        keyword = keyword || items[i] == "*"
        if (items[i] == "*" || items[i] == "/")
            continue
        fallback = split(items[i], halves, / *= */) > 1 ? halves[2] : ""
        flags = i < slash ? "TARRY_PARAM_POSITIONAL_ONLY" : keyword ? "TARRY_PARAM_KEYWORD_ONLY" : "0"
        if (fallback != "")
            flags = flags " | TARRY_PARAM_OPTIONAL"
        if (sub(/ or none$/, "", halves[1]))
            flags = flags " | TARRY_PARAM_NULLABLE"
        type = split(halves[1], halves, / *: */) > 1 ? halves[2] : ""
        label = halves[1]
        if (type in input_flags)
            flags = flags " | " input_flags[type]
        if (type != "" && !(type in input_flags))
            add_attr(label, type, fallback, flags)
        else if (sub(/^\*/, "", label)) {
            add_input(label, flags " | TARRY_PARAM_POSITIONAL_ONLY | TARRY_PARAM_UNPACKED", 1)
            keyword = 1
        } else if (sub(/\.\.\.$/, "", label))
            add_input(label, flags, 1)
        else
            add_input(label, flags, 0)
    }
}

function table_flags(traits, body, outputs,    words, count, flags, i) {
    count = split(traits, words, / *\| */)
    if (!(words[1] in kind_flag))
        fail("unknown kind '" words[1] "'")
    if ((words[1] == "MAP") != (body ~ /\.step/))
        fail("a map has a step, and no other op does")
    flags = kind_flag[words[1]]
    for (i = 2; i <= count; i++)
        flags = flags " | TARRY_OP_" words[i]
    if (input_count == 0)
        flags = flags " | TARRY_OP_CONSTANT"
    if (body ~ /\.run|\.step/ && outputs == 1)
        flags = flags " | TARRY_OP_INTO"
    return flags
}

function add_wrapper(head, body) {
    header[name] = header[name] "TARRY_API " head ";\n"
    source[name] = source[name] head " {\n" prologue body "}\n"
}

function add_row(doc, outputs, output_count, flags,    quoted, i) {
    for (i = 1; i <= output_count; i++)
        quoted = join(quoted, "\"" outputs[i] "\"")
    source[name] = "extern const tarry__op_rules tarry__rules_" name ";\n" \
        "static _Atomic(const void *) " name "_gradient_rule;\n"
    if (input_count)
        source[name] = source[name] "static const tarry_param " name "_inputs[] = {\n" input_rows "};\n"
    if (attr_count)
        source[name] = source[name] "static const tarry_param " name "_attrs[] = {\n" attr_rows "};\n"
    source[name] = source[name] "static const char *const " name "_outputs[] = {" quoted "};\n" \
        "_Static_assert(" attr_count " <= TARRY__MAX_ATTRS && " output_count " <= TARRY__MAX_OUTPUTS, \"" name "\");\n" \
        "const tarry__op_row tarry__op_" name " = {\n    {\"" name "\", \"" doc "\",\n     " \
        (input_count ? name "_inputs" : "NULL") ", " input_count ", " (attr_count ? name "_attrs" : "NULL") ", " \
        attr_count ", " name "_outputs, " output_count ", " flags "},\n    &tarry__rules_" name ", &" name "_gradient_rule, true};\n"
}

function add_op(text,    traits, signature, doc, halves, outputs, output_count, flags, op, arguments, i, pointers, stores) {
    rest = substr(text, index(text, "(") + 1)
    name = take_word()
    if (name in source)
        fail("declared twice")
    traits = take_word()
    signature = take_string()
    doc = take_string()
    output_count = split(split(signature, halves, / *-> */) > 1 ? halves[2] : "result", outputs, /, */)
    read_parameters(halves[1])
    flags = table_flags(traits, rest, output_count)
    if (sub(/\.\.\.$/, "", outputs[1]))
        flags = flags " | TARRY_OP_LIST"
    names[++op_count] = name
    add_row(doc, outputs, output_count, flags)

    header[name] = "/* " name "(" signature ")\n * " doc (flags ~ /WAITS/ ? " The call waits for its inputs." : "") " */\n"
    op = "scope, &tarry__op_" name ".op, "
    arguments = input_arguments ", " (attr_count ? "(tarry_value[]){" attr_values "}" : "NULL") ", " attr_count
    text = "    tarry_array *results[" output_count "];\n    tarry_invoke(" op arguments ", results);\n"
    if (flags ~ /LIST/)
        add_wrapper("void tarry_op_" name "(tarry_scope *scope" parameters ", tarry_array **" outputs[1] ")",
                    "    tarry_invoke(" op arguments ", " outputs[1] ");\n")
    else if (output_count == 1)
        add_wrapper("tarry_array *tarry_op_" name "(tarry_scope *scope" parameters ")", text "    return results[0];\n")
    for (i = 1; output_count > 1 && i <= output_count; i++) {
        pointers = pointers ", tarry_array **" outputs[i]
        stores = stores "    if (" outputs[i] ")\n        *" outputs[i] " = results[" (i - 1) "];\n"
    }
    if (output_count > 1)
        add_wrapper("void tarry_op_" name "(tarry_scope *scope" parameters pointers ")", text stores)
    if (flags ~ /INTO/)
        add_wrapper("void tarry_op_" name "_into(tarry_scope *scope, tarry_array *to" parameters ")",
                    "    tarry_invoke_into(" op "to, " arguments ");\n")
}

function sort_names(    i, j, moved) {
    for (i = 2; i <= op_count; i++) {
        moved = names[i]
        for (j = i; j > 1 && names[j - 1] > moved; j--)
            names[j] = names[j - 1]
        names[j] = moved
    }
}

function write_header(    i) {
    print "/* Typed wrappers for the ops. This file is generated from the op table."
    print " *"
    print " * Each calls tarry_invoke, or with _into tarry_invoke_into, so the scope owns the result and keeps"
    print " * the error. To leave out an optional argument pass NULL for an array or a list, TARRY_NONE for an"
    print " * integer, TARRY_NO_DTYPE for a dtype, or NAN for a float whose default is none. A choice is its"
    print " * index, from 0. A list of results needs the room that the op's comment gives. */"
    print "#ifndef TARRY_OPS_H\n#define TARRY_OPS_H\n\n#include <tarry/op.h>\n"
    for (i = 1; i <= op_count; i++)
        print header[names[i]]
    print "#endif"
}

function write_rows(    i) {
    print "/* The rows of the built-in ops. This file is generated. */"
    print "#ifndef TARRY_OPS_ROWS_H\n#define TARRY_OPS_ROWS_H\n\n#include \"ndarray/ops/table.h\"\n"
    for (i = 1; i <= op_count; i++)
        print "extern const tarry__op_row tarry__op_" names[i] ";"
    print "\n#endif"
}

function write_source(    i) {
    print "/* The op table's rows and the typed wrappers. This file is generated. */"
    print "#include <math.h>\n#include <tarry/ops.h>\n\n#include \"ndarray/ops/attrs.h\"\n#include \"ndarray/ops/rows.h\"\n#include \"ndarray/ops/text_value.h\"\n"
    for (i = 1; i <= op_count; i++)
        print source[names[i]]
    print "const tarry__op_row *const tarry__builtin_ops[] = {"
    for (i = 1; i <= op_count; i++)
        print "    &tarry__op_" names[i] ","
    print "};\nconst size_t tarry__builtin_op_count = " op_count ";"
}

/^TARRY__OP\(/ {
    collecting = 1
    declaration = ""
}

collecting {
    declaration = declaration " " $0
    if ($0 ~ /};$/) {
        collecting = 0
        add_op(declaration)
    }
}

END {
    if (failed)
        exit 1
    sort_names()
    if (part == "header")
        write_header()
    else if (part == "rows")
        write_rows()
    else
        write_source()
}
