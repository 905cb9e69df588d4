"""What the programs need of a library, in its own best words."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Function = Callable[..., Any]


def add_to(array: Any, index: Any, value: Any) -> Any:
    array[index] += value
    return array


def fill_cache(cache: Any, row: Any, place: int) -> tuple[Any, Any, None]:
    """The cache with one more row, the part of it to attend to, and the mask for that."""
    cache[:, :, place : place + 1] = row
    return cache, cache[:, :, : place + 1], None


@dataclass
class Framework:
    """`attention` gets a mask to add to its scores, or None. A mask of several rows is causal."""

    xp: Any
    from_numpy: Function
    wait: Function
    value_and_grad: Function
    layer_norm: Function
    attention: Function
    cross_entropy: Function
    gelu: Function
    relu: Function
    sigmoid: Function
    conv: Function
    max_pool: Function
    to_float: Function
    compile: Function = lambda step: step
    add_to: Function = add_to
    fill_cache: Function = fill_cache


def spelt_out(xp: Any, softmax: Function, log_softmax: Function) -> tuple[Function, Function]:
    """Attention and cross-entropy, for a library that has no layers for them."""

    def attention(q: Any, k: Any, v: Any, mask: Any) -> Any:
        scores = q @ k.mT * q.shape[-1] ** -0.5
        return softmax(scores if mask is None else scores + mask) @ v

    def cross_entropy(logits: Any, labels: Any) -> Any:
        return -xp.take_along_axis(log_softmax(logits), labels[:, None], axis=1).mean()

    return attention, cross_entropy


def load_tarry(threads: int) -> Framework:
    import tarry

    tarry.configure(workers=threads)
    attention, cross_entropy = spelt_out(tarry, tarry.softmax, tarry.log_softmax)
    return Framework(
        xp=tarry,
        from_numpy=lambda x: tarry.asarray(x, copy=True),
        wait=lambda results: tarry.wait_all(),
        value_and_grad=tarry.value_and_grad,
        layer_norm=tarry.layer_norm,
        attention=attention,
        cross_entropy=cross_entropy,
        gelu=tarry.gelu,
        relu=tarry.relu,
        sigmoid=tarry.sigmoid,
        conv=lambda x, w, b: tarry.conv(x, w, b, padding=1),
        max_pool=lambda x: tarry.max_pool(x, 2),
        to_float=lambda x: x.astype(tarry.float32),
    )


def load_torch(threads: int) -> Framework:
    import torch

    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    layers = torch.nn.functional

    def value_and_grad(loss: Function) -> Function:
        def both(weights: dict[str, Any], *rest: Any) -> tuple[Any, dict[str, Any]]:
            leaves = [each.requires_grad_() for each in weights.values()]
            with torch.enable_grad():
                value = loss(weights, *rest)
            return value.detach(), dict(
                zip(weights, torch.autograd.grad(value, leaves), strict=True)
            )

        return both

    return Framework(
        xp=torch,
        from_numpy=torch.tensor,
        wait=lambda results: None,
        value_and_grad=value_and_grad,
        layer_norm=lambda x, w, b: layers.layer_norm(x, w.shape, w, b),
        attention=lambda q, k, v, mask: layers.scaled_dot_product_attention(
            q, k, v, is_causal=mask is not None
        ),
        cross_entropy=layers.cross_entropy,
        gelu=layers.gelu,
        relu=torch.relu_,
        sigmoid=torch.sigmoid,
        conv=lambda x, w, b: layers.conv2d(x, w, b, padding=1),
        max_pool=lambda x: layers.max_pool2d(x, 2),
        to_float=lambda x: x.float(),
    )


def load_jax(threads: int) -> Framework:
    """It takes all the cores of the process. Shapes are fixed, so a cache is masked, not cut."""
    import jax

    jax.config.update("jax_enable_x64", True)
    xp, lax = jax.numpy, jax.lax

    def layer_norm(x: Any, w: Any, b: Any) -> Any:
        centred = x - x.mean(axis=-1, keepdims=True)
        return centred * lax.rsqrt((centred**2).mean(axis=-1, keepdims=True) + 1e-5) * w + b

    def fill_masked(cache: Any, row: Any, place: Any) -> tuple[Any, Any, Any]:
        cache = lax.dynamic_update_slice_in_dim(cache, row, place, axis=2)
        return cache, cache, xp.where(xp.arange(cache.shape[2]) <= place, 0, xp.float32(-1e30))

    def max_pool(x: Any) -> Any:
        n, c, h, w = x.shape
        return x.reshape(n, c, h // 2, 2, w // 2, 2).max(axis=(3, 5))

    attention, cross_entropy = spelt_out(xp, jax.nn.softmax, jax.nn.log_softmax)
    return Framework(
        xp=xp,
        from_numpy=xp.array,
        wait=jax.block_until_ready,
        value_and_grad=jax.value_and_grad,
        layer_norm=layer_norm,
        attention=attention,
        cross_entropy=cross_entropy,
        gelu=lambda x: jax.nn.gelu(x, approximate=False),
        relu=jax.nn.relu,
        sigmoid=jax.nn.sigmoid,
        conv=lambda x, w, b: lax.conv(x, w, (1, 1), "SAME") + b[:, None, None],
        max_pool=max_pool,
        to_float=lambda x: x.astype(xp.float32),
        compile=lambda step: jax.jit(step, donate_argnums=0),
        add_to=lambda array, index, value: array.at[index].add(value),
        fill_cache=fill_masked,
    )


FRAMEWORKS = {"tarry": load_tarry, "torch": load_torch, "jax": load_jax}
