"""Saving objects and generators, and loading into a model."""

import collections
import copy
import dataclasses
import enum
import json
import pathlib
import pickle
import random
import threading
import types
import zipfile

import numpy as np
import pytest
import safetensors.numpy
import tarry
from gates import forget_failures, run
from test_files import contents, each_format, read_by_others

Box = types.SimpleNamespace
Linear = collections.namedtuple("Linear", "weight bias")
OUTLINE = "__tarry_tree_v1__"


class Mode(enum.Enum):
    TRAIN = "train"
    TEST = (1, 2)


@dataclasses.dataclass(frozen=True, slots=True)
class Config:
    rate: float
    window: tuple
    mode: Mode


@pytest.fixture
def path(tmp_path):
    return tmp_path / "x.safetensors"


def grid(start=0):
    return tarry.asarray(np.arange(start, start + 6.0).reshape(2, 3))


def draw(generator):
    return tarry.normal(generator, 3).tolist()


def test_copies_of_a_generator_go_on_alike_and_by_themselves():
    generator, other = tarry.Generator(2**64 - 1), tarry.Generator()
    draw(generator)
    assert generator.state == (2**64 - 1, 1)
    other.state = generator.state
    copies = [copy.copy(generator), copy.deepcopy(generator), pickle.loads(pickle.dumps(generator))]
    wanted = draw(generator)
    assert [(draw(x), x.seed) for x in (other, *copies)] == [(wanted, 2**64 - 1)] * 4
    with pytest.raises(ValueError, match="count is -1"):
        other.state = 0, -1
    assert other.state == generator.state


def test_a_forked_child_copies_no_inherited_generator_but_may_set_its_state():
    result = run("""
        import copy, os, tarry

        generator = tarry.Generator(1)
        if os.fork() == 0:
            try:
                copy.deepcopy(generator)
            except RuntimeError as error:
                print("fork" in str(error))
            generator.state = generator.seed + 1, 0
            print(float(tarry.normal(generator, ()) - tarry.normal(tarry.Generator(2), ())))
        else:
            os.wait()
    """)
    assert result.stdout.split() == ["True", "0.0"]


@each_format
def test_resumed_training_with_dropout_has_the_same_bits(tmp_path, name):
    def new(seed):
        generator = tarry.Generator(seed)
        return Box(w=tarry.normal(generator, 16), random=generator, losses=[], best=None)

    def train(model):
        for _ in range(3):
            mask = tarry.uniform(model.random, 16) > 0.5
            loss, slope = tarry.value_and_grad(lambda w, m=mask: tarry.sum((w * m) ** 2))(model.w)
            model.w -= 0.1 * slope
            model.losses.append((len(model.losses), np.float32(float(loss))))
            model.best = min(model.losses)
        return model.w.tobytes(), repr(model.losses), model.best

    model, resumed = new(1), new(2)
    train(model)
    tarry.save(tmp_path / name, model)
    assert tarry.load(tmp_path / name)["random"].state == model.random.state
    generator = resumed.random
    assert tarry.load(tmp_path / name, into=resumed) is resumed and resumed.random is generator
    assert train(resumed) == train(model)


@each_format
@pytest.mark.parametrize("mmap", [False, True])
def test_ties_survive_a_flat_dict(tmp_path, name, mmap):
    w, part = grid(), grid()[:, ::2]
    saved = {"head.T": w.T, "a.b": w, "a": w, "flat": w.reshape(6)[::-1], "p": part, "q": part.T}
    saved |= {"split": (odd := grid().reshape(6)[1:5][::-1]).reshape(2, 2).T, "odd": odd}
    tarry.save(tmp_path / name, saved)
    assert contents(read_by_others(tmp_path / name)) == contents(saved)
    loaded = tarry.load(tmp_path / name, mmap)
    for model in saved, loaded:
        model["a"][0, 1] += 10
        model["q"][1, 0] += 10
        model["odd"][1] += 10
    assert list(loaded) == list(saved) and contents(loaded) == contents(saved)


def test_thousands_of_ties_add_no_entry_to_npz(tmp_path):
    saved = {f"layers.{i}.{'ü' * 20}": tarry.zeros(1) for i in range(1000)}
    saved |= {name + ".tied": x for name, x in saved.items()}
    tarry.save(tmp_path / "x.npz", saved)
    with np.load(tmp_path / "x.npz") as archive:
        assert archive.files == list(saved)
    loaded = tarry.load(tmp_path / "x.npz")
    assert all(loaded[name] is loaded[name.removesuffix(".tied")] for name in saved)


def test_a_tied_view_that_another_program_changed_is_refused(path):
    w = grid()
    tarry.save(path, {"w": w, "head": w.T})
    path.write_bytes(path.read_bytes()[:-1] + b"\x41")
    with pytest.raises(ValueError, match="shared array differ"):
        tarry.load(path)


def full_model(n):
    embed = grid(n)
    model = Box(
        head=embed.T,
        embed=embed,
        layers={1: Linear(grid(n + 1), n), (2, "b"): Linear(grid(n + 2), None)},
        config=Config(n / 2, (n, (n, "x")), list(Mode)[n]),
        counts=np.full(2, n),
        scale=np.float32(n),
        act=tarry.tanh,
        hooks=[print, n, threading.Lock()],
        recent=collections.deque(range(n), 5),
        modes={list(Mode)[n]},
        seen=collections.Counter(range(n)),
    )
    model.settings = [{n, "a"}, frozenset([(n,)]), bytes([n]), bytearray(n), 10**30 + n, n * 1j]
    model.settings += pathlib.PurePosixPath(str(n)), range(n), [tarry.int8, tarry.bfloat16][n]
    model.settings += np.dtype(["f4", "i2"][n]), float("inf") if n else 0
    model.method = model.layers[1].count
    model.child = Box(parent=model, shared=model.layers[1])
    return model


@each_format
def test_an_object_is_saved_by_its_names_and_filled_in_place(tmp_path, name):
    saved, model = full_model(1), full_model(0)
    tarry.save(tmp_path / name, saved)
    assert set(read_by_others(tmp_path / name)) == {
        *("head", "embed", "counts", "child.shared.weight"),
        *("layers.1.weight", "layers.(2, 'b').weight"),
    }
    plain = tarry.load(tmp_path / name)
    assert list(plain["layers"]) == [1, (2, "b")] and plain["hooks"] == [None, 1, None]
    assert not {"act", "method"} & plain.keys() and list(plain["child"]) == ["shared"]
    assert plain["config"] == {"rate": 0.5, "window": (1, (1, "x")), "mode": "TEST"}

    row, weight, counts, config = model.embed[1], model.layers[1].weight, model.counts, model.config
    tarry.load(tmp_path / name, into=model)
    assert row.tolist() == [4, 5, 6] and weight.tolist() == grid(2).tolist()
    assert counts.tolist() == [1, 1] and config == saved.config
    assert model.layers[1] is model.child.shared and model.layers[1].bias == 1
    assert model.child.parent is model and model.hooks[:2] == [print, 1]
    for each in "scale", "recent", "modes", "seen":
        assert repr(getattr(model, each)) == repr(getattr(saved, each))
    assert [(type(x), x) for x in model.settings] == [(type(x), x) for x in saved.settings]


def test_a_tuple_at_the_root_is_returned_anew(path):
    tarry.save(path, (grid(1), np.float32(2), 3))
    assert set(read_by_others(path)) == {"0", "1"}
    w = grid()
    same, scale, step = tarry.load(path, into=(w, np.float32(0), 0))
    assert same is w and w[0, 0] == 1 and (type(scale), scale, step) == (np.float32, 2, 3)


def test_objects_that_all_know_each_other_are_written_once(path):
    layers = [Box(w=tarry.ones(1)) for _ in range(40)]
    for layer in layers:
        layer.others = list(layers)
    tarry.save(path, layers)
    assert set(read_by_others(path)) == {f"{i}.w" for i in range(40)}


def test_what_cannot_be_stored_is_refused_with_its_path(path):
    deep = None
    for _ in range(1000):
        deep = Box(**{"next" * 20: deep})
    for value in random.Random(), "a\0", "\ud800", {Config(0, (), 0)}, np.array(["a"]), {print: 1}:
        with pytest.raises((TypeError, ValueError), match=r"at 'a\.0\.b'"):
            tarry.save(path, Box(a=[Box(b=value)]))
    for value, text in ({"f": print}, "at 'f'"), (deep, "save: at .* 65000 bytes"):
        with pytest.raises(ValueError, match=text):
            tarry.save(path, value)
    assert not list(path.parent.iterdir())


def test_lists_of_settings_are_filled_in_place_with_the_models_types(path):
    history, flags = [0.0, 0, ""], [False, np.float32(0)]
    tarry.save(path, Box(history=[1.5, 2, "a"], flags=[True, 2.0]))
    tarry.load(path, into=Box(history=history, flags=flags))
    assert (history, flags, type(flags[1])) == ([1.5, 2, "a"], [True, 2], np.float32)


def test_saving_inside_a_gradient_is_allowed(path):
    def loss(w):
        tarry.save(path, Box(twice=w * 2))
        return tarry.sum(w * 3)

    assert tarry.grad(loss)(tarry.ones(1)).tolist() == [3]
    assert tarry.load(path)["twice"].tolist() == [2]


def shared_twice(value):
    return {"x": value, "y": value}


@pytest.mark.parametrize(
    ("saved", "own", "text"),
    [
        (dict, lambda: {"x": 1}, "'z.x': it is missing"),
        (lambda: {"x": grid()}, dict, "'z.x': the file has it"),
        (lambda: [grid(), grid()], lambda: [grid()], "'z.1': the file has it"),
        (grid, lambda: grid().T, r"'z'.*shape \(2, 3\).*\(3, 2\)"),
        (grid, lambda: grid().astype("float32"), "'z'.*dtype float64.*float32"),
        (grid, lambda: 1, "'z'.*array.*int"),
        (lambda: 1, grid, "'z'.*1.*Array"),
        (lambda: "a", lambda: 1, "'z'.*'a'.*int"),
        (lambda: "other", lambda: Mode.TEST, "'z'.*Mode"),
        (lambda: Box(x=1), lambda: None, "'z'.*object.*NoneType"),
        (lambda: 1, tarry.Generator, "'z'.*Generator"),
        (grid, lambda: tarry.broadcast_to(tarry.zeros(3), (2, 3)), "'z'.*read-only"),
        (grid, lambda: np.broadcast_to(0.0, (2, 3)), "'z'.*read-only"),
        (lambda: {"x": 1}, lambda: types.MappingProxyType({"x": 2}), "'z.x'.*read-only"),
        (lambda: {"x": grid(), "y": grid(1)}, lambda: shared_twice(grid()), "'z.x'.*tied.*'z.y'"),
        (lambda: [grid(), grid(1).T], lambda: [w := grid(), w.T], "'z.0'.*tied.*'z.1'"),
        (lambda: {"x": [1], "y": [2]}, lambda: shared_twice([0]), "'z.y'.*shares.*'z.x'"),
    ],
)
def test_a_mismatch_is_named_and_changes_nothing(path, saved, own, text):
    tarry.save(path, Box(w=grid(1), step=1, random=tarry.Generator(1), z=saved()))
    model = Box(w=grid(), step=0, random=tarry.Generator(0), z=own())
    before = repr(model)
    with pytest.raises(ValueError, match=text):
        tarry.load(path, into=model)
    assert repr(model) == before and model.random.state == (0, 0)


@pytest.mark.parametrize("how", [{}, {"mmap": True}, {"defer": True}])
def test_a_damaged_file_changes_nothing(tmp_path, how):
    path, model = tmp_path / "x.npz", Box(a=grid(), b=grid())
    tarry.save(path, Box(a=grid(1), b=grid(9)))
    path.write_bytes(path.read_bytes().replace(grid(9).tobytes(), grid(8).tobytes()))
    with pytest.raises(ValueError, match="'b'"):
        tarry.load(path, into=model, **how)
    assert model.a.tolist() == grid().tolist()


def test_loading_repairs_marked_arrays(path):
    whole, parts, failed = grid(), grid(), tarry.zeros(1)
    tarry.push(lambda: 1 / 0, writes=[whole, failed])
    parts += failed
    tarry.save(path, [grid(1)[0], grid(1), grid(2)[1]])
    tarry.load(path, into=[whole[0], whole, parts[1]])
    assert whole.tolist() == grid(1).tolist() and parts.tolist() == [[0, 1, 2], [5, 6, 7]]
    forget_failures()


def test_another_programs_flat_file_fills_the_arrays_that_it_names(path):
    arrays = {"layers.0.weight": np.ones(2), "layers.0.bias": np.ones(1), "by.name.w": np.ones(1)}
    layer = Linear(tarry.zeros(2), tarry.zeros(1))
    model = Box(layers=[layer], by={"name.w": tarry.zeros(1)}, tied=layer.weight, rate=0.5)
    for wrong, text in (arrays | {"more": np.ones(1)}, "'more'"), ({}, "'tied'.*missing"):
        safetensors.numpy.save_file(wrong, path)
        with pytest.raises(ValueError, match=text):
            tarry.load(path, into=model)
    safetensors.numpy.save_file(arrays, path)
    tarry.load(path, into=model)
    assert [x.tolist() for x in tarry.leaves(model)] == [[1, 1], [1], [1]] and model.rate == 0.5


@pytest.mark.parametrize("place", ["metadata", "comment", "entry"])
def test_files_of_the_first_release_open(tmp_path, place):
    arrays = {"fc.0": np.ones(2), "fc.1": np.ones(2)}
    nodes = [{"fc": 1, "size": 3, "mode": 5}, [2, 2], ["array"], [4, 4], 7, "train"]
    outline, path = json.dumps({"nodes": nodes}), tmp_path / "x.npz"
    if place == "metadata":
        safetensors.numpy.save_file(arrays, path := tmp_path / "x.safetensors", {OUTLINE: outline})
    elif place == "entry":
        np.savez(path, **arrays, **{OUTLINE: np.frombuffer(outline.encode(), "u1")})
    else:
        np.savez(path, **arrays)
        with zipfile.ZipFile(path, "a") as archive:
            archive.comment = f"{OUTLINE}={outline}".encode()
    plain = tarry.load(path)
    assert plain["fc"][0] is plain["fc"][1] and plain["size"] == [7, 7]
    model = {"fc": Linear(tarry.zeros(2), tarry.zeros(2)), "size": (0, 0), "mode": Mode.TEST}
    tarry.load(path, into=model)
    assert model["fc"].bias.tolist() == [1, 1]
    assert (model["size"], model["mode"]) == ((7, 7), Mode.TRAIN)


def test_a_pickle_of_the_first_release_opens():
    x = pickle.loads(b"ctarry._convert\nfrom_bytes\n(C\x02\x01\x02(K\x02tctarry\nint8\ntR.")
    assert x.tolist() == [1, 2] and x.dtype is tarry.int8
