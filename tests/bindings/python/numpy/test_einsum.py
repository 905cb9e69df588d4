"""einsum against NumPy's."""

import random
import string

import numpy as np
import pytest
import tarry as ta


def whole(rng, shape, dtype="d"):
    """Small whole numbers, whose sums are exact in any order."""
    parts = np.random.default_rng(rng.getrandbits(32)).integers(-2, 3, (2, *shape))
    return np.asarray(parts[0] + 1j * parts[1] if dtype in "FD" else parts[0]).astype(dtype)


def shuffled(rng, x):
    """The same values, with the axes in any order in memory, and maybe one backwards."""
    order = rng.sample(range(x.ndim), x.ndim)
    stored = ta.asarray(x.transpose(order).copy())
    if x.ndim > 0 and rng.random() < 0.2:
        stored = ta.flip(ta.copy(ta.flip(stored, axis=0)), axis=0)
    return ta.permute_dims(stored, np.argsort(order).tolist())


def same(got, expected, note=""):
    np.testing.assert_array_equal(np.asarray(got), expected, note, strict=True)


def random_call(rng, count, dtypes):
    lengths = {letter: rng.choice([0] + [1, 2, 2, 3, 3] * 8) for letter in "abcdYZ"}
    broadcast = [rng.choice([1, 2, 3]) for _ in range(rng.choice([0, 0, 1, 2]))]
    words, operands = [], []
    for _ in range(count):
        own = {letter: 1 if rng.random() < 0.1 else n for letter, n in lengths.items()}
        word = rng.choices([*own], k=rng.randint(0, 4))
        shape = [own[letter] for letter in word]
        if rng.random() < 0.4:
            at, last = rng.randint(0, len(word)), broadcast[rng.randint(0, len(broadcast)) :]
            word.insert(at, "...")
            shape[at:at] = [rng.choice([1, n, n]) for n in last]
        words.append(rng.choice(["", "", " "]).join(word))
        operands.append(whole(rng, shape, rng.choice(dtypes)))
    text = rng.choice([",", ", "]).join(words)
    if rng.random() < 0.7:
        used = sorted(set(text) & set(lengths))
        output = rng.sample(used, rng.randint(0, len(used)))
        output.insert(rng.randint(0, len(output)), "..." if "..." in text else "")
        text += rng.choice(["->", " -> "]) + "".join(output)
    return text, operands


@pytest.mark.parametrize("dtypes", ["d", "q", "b", "?", "bBfd", "fdFD"])
@pytest.mark.parametrize(("count", "calls"), [(1, 60), (2, 150), (3, 60), (6, 20), (13, 8)])
def test_random_expressions_agree(count, calls, dtypes):
    rng = random.Random(f"{count}{dtypes}")
    for _ in range(calls):
        text, operands = random_call(rng, count, dtypes)
        got = ta.einsum(text, *(shuffled(rng, x) for x in operands))
        same(got, np.einsum(text, *operands), text)


@pytest.mark.parametrize(
    "text", ["aik,kj->aij", "iak,jbk->aijb", "ikl,ljk", "ika,kja->ija", "aik,akj->jai", "ia,ia->a"]
)
def test_long_axes_agree_in_any_layout(text):
    rng = random.Random(text)
    lengths = {"a": 3, "b": 2, "i": 70, "j": 65, "k": 5, "l": 4}
    words = text.split("->")[0].split(",")
    operands = [whole(rng, [lengths[letter] for letter in word], "f") for word in words]
    expected = np.einsum(text, *operands)
    for _ in range(10):
        same(ta.einsum(text, *(shuffled(rng, x) for x in operands)), expected)


def peak_of(function):
    ta.wait_all()
    ta.reset_peak()
    before = ta.stats()["live_bytes"]
    result = np.asarray(function())
    return result, ta.stats()["peak_bytes"] - before


@pytest.mark.parametrize("links", [2, 5, 10])
def test_a_chain_avoids_its_huge_intermediates(links):
    """Each tall matrix times the wide one after it would take 8 TB."""
    rng, long = random.Random(links), 1 << 20
    tall = ta.broadcast_to(ta.asarray([[1.0, 2.0]]) / 1024, (long, 2))
    letters = string.ascii_letters[: 2 * links + 1]
    pairs = [(letters[i : i + 2], tall.T if i % 2 else tall) for i in range(2 * links)]
    pairs += [(letters[0], tall[:, 0]), (letters[-1], tall[:, 0])]
    rng.shuffle(pairs)
    words, operands = zip(*pairs, strict=True)
    assert float(ta.einsum(",".join(words), *operands)) == 5.0**links


def test_a_product_of_views_copies_neither():
    a, b = ta.ones((8, 128, 4, 256)), ta.ones((4, 8, 256))
    result, peak = peak_of(lambda: ta.einsum("bihk,hbk->hib", a, b))
    same(result, np.full((4, 128, 8), 256.0))
    assert peak < 1 << 21


def test_any_number_of_operands():
    x = np.array([1.0, -1.0, 2.0])
    same(ta.einsum(",".join("i" * 301) + "->i", *[ta.asarray(x)] * 301), x**301)


def test_sublists_stand_for_letters():
    rng = random.Random(0)
    a, b = whole(rng, (2, 3, 4)), whole(rng, (4, 5))
    for arguments in [
        (a, [30, 1, 0], b, (0, 51)),
        (a, [..., np.int64(2)], b, [2, 3], [3, ...]),
        (b, [0, 1], []),
        (b, [1, 0]),
    ]:
        same(ta.einsum(*arguments, optimize="greedy"), np.einsum(*arguments))
    with pytest.raises(ValueError, match="the label 52 is not in range"):
        ta.einsum(b, [0, 52])


def test_one_operand_without_a_sum_gives_a_view():
    x = ta.zeros((2, 2))
    ta.einsum("ii->i", x)[:] = 1
    same(x, np.eye(2))


def test_out_and_dtype():
    x, out = ta.full((3,), 100, dtype=ta.int8), ta.zeros(())
    assert ta.einsum("i,i", x, x, dtype=ta.int32, out=out) is out
    assert float(out) == 30000
    with pytest.raises(TypeError, match="cannot safely cast"):
        ta.einsum("i", x, dtype=ta.uint8)
    with pytest.raises(ValueError, match="does not fit"):
        ta.einsum("i,i", x, x, out=ta.zeros(3))


def test_halves_are_rounded_once():
    x, small = ta.full((4,), 300, dtype=ta.float16), ta.full((4,), 2**-10, dtype=ta.float16)
    same(ta.einsum("i,i,j", x, x, small), np.full(4, 360000 / 1024, np.float16))


def test_gradients_and_tangents_pass_through():
    rng = random.Random(1)
    a, b, c = whole(rng, (3, 3, 4)), whole(rng, (5, 4)), whole(rng, (5, 2))

    def total(x, y):
        return ta.einsum("iij,kj,kl->", x, y, ta.asarray(c))

    x, y = ta.asarray(a), ta.asarray(b)
    same(ta.grad(total)(x, y), np.einsum("im,kj,kl->imj", np.eye(3), b, c))
    same(ta.grad(lambda y: total(x, y))(y), np.einsum("iij,kl->kj", a, c))
    value, tangent = ta.jvp(total, (x, y), (x, y))
    assert float(tangent) == 2 * float(value) != 0


@pytest.mark.parametrize(
    ("text", "shapes", "message"),
    [
        ("i,j", [(2,)], "are for 2 operands, but it got 1"),
        ("i", [(2,), (2,)], "are for 1 operand, but it got 2"),
        ("i", [(2, 2)], r"operand 0 has shape \(2, 2\), but the subscripts name 1 "),
        ("i" * 40 + "...", [(2,)], "name 40 of its axes"),
        ("i1", [(2, 2)], r"subscripts\[1\] is '1'"),
        ("é", [(2,)], "the code 233"),
        ("i..", [(2,)], "only '...' may be"),
        ("...i...", [(2,)], "a second '...'"),
        ("i-i", [(2,)], "is '-'"),
        ("i->i->i", [(2,)], r"subscripts\[4\] is '-'"),
        ("i->i,i", [(2,)], "is ','"),
        ("ii", [(1, 2)], "'i' names axes of different lengths"),
        ("i,i,i", [(1,), (2,), (3,)], "operands 1 and 2 do not broadcast along 'i'"),
        ("...,...", [(2,), (3,)], "do not broadcast along '...'"),
        ("i->j", [(2,)], "'j' is in the output but in no operand"),
        ("i->ii", [(2,)], "'i' is in the output twice"),
        ("i...->i", [(2, 2)], "the output needs a '...'"),
    ],
)
def test_errors_name_their_cause(text, shapes, message):
    with pytest.raises(ValueError, match=message):
        ta.einsum(text, *map(ta.zeros, shapes))
