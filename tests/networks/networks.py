"""ResNet-18 and MobileNetV2 as ONNX graphs, with parameters under the names that timm gives them.

Batch norm stays a node of its own, and the batch's length is left open.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Weights = Mapping[str, NDArray[Any]]
OPSET, IR_VERSION = 17, 8
CLASSES = 1000


class Network:
    """Adds layers to a graph. Without published weights it draws them from a seed."""

    def __init__(self, published: Weights | None) -> None:
        self.published = published
        self.random = np.random.default_rng(0)
        self.nodes: list[onnx.NodeProto] = []
        self.weights: dict[str, NDArray[Any]] = {}
        self.channels = {"image": 3}

    def weight(self, name: str, shape: tuple[int, ...], mean: float, deviation: float) -> str:
        if self.published is None:
            array = mean + deviation * np.sqrt(3) * self.random.uniform(-1, 1, shape)
        else:
            array = self.published[name]
        if array.shape != shape:
            raise ValueError(f"{name} has the shape {array.shape}, and not {shape}")
        self.weights[name] = array.astype(np.float32)
        return name

    def node(self, op: str, layer: str, inputs: list[str], **attributes: Any) -> str:
        name = f"/{layer.replace('.', '/')}/{op}"
        output = f"{name}_output_0"
        self.nodes.append(helper.make_node(op, inputs, [output], name, **attributes))
        self.channels[output] = self.channels[inputs[0]]
        return output

    def convolve(
        self, x: str, layer: str, channels: int, size: int, stride: int = 1, groups: int = 1
    ) -> str:
        """Drawn weights keep the mean square of their input."""
        shape = (channels, self.channels[x] // groups, size, size)
        weight = self.weight(f"{layer}.weight", shape, 0, (shape[1] * size * size) ** -0.5)
        window = {"kernel_shape": [size] * 2, "strides": [stride] * 2, "pads": [size // 2] * 4}
        y = self.node("Conv", layer, [x, weight], group=groups, **window)
        self.channels[y] = channels
        return y

    def normalize(self, x: str, layer: str, gain: float = 1) -> str:
        shape = (self.channels[x],)
        parameters = [
            self.weight(f"{layer}.weight", shape, gain, gain / 10),
            self.weight(f"{layer}.bias", shape, 0, 0.1),
            self.weight(f"{layer}.running_mean", shape, 0, 0.1),
            self.weight(f"{layer}.running_var", shape, 1, 0.1),
        ]
        return self.node("BatchNormalization", layer, [x, *parameters])

    def activate(self, x: str, layer: str, *, is_capped: bool = False) -> str:
        """Batch norm, then ReLU or ReLU6. The gain makes up for the half that they cut off."""
        x = self.normalize(x, layer, np.sqrt(2))
        if not is_capped:
            return self.node("Relu", layer, [x])
        self.weights.update(zero=np.array(0, np.float32), six=np.array(6, np.float32))
        return self.node("Clip", layer, [x, "zero", "six"])

    def classify(self, x: str, layer: str, title: str) -> onnx.ModelProto:
        width = self.channels[x]
        x = self.node("Flatten", "pool", [self.node("GlobalAveragePool", "pool", [x])])
        weight = self.weight(f"{layer}.weight", (CLASSES, width), 0, width**-0.5)
        bias = self.weight(f"{layer}.bias", (CLASSES,), 0, 0.1)
        self.node("Gemm", layer, [x, weight, bias], transB=1)
        self.nodes[-1].output[0] = "logits"
        graph = helper.make_graph(
            self.nodes,
            title,
            [helper.make_tensor_value_info("image", TensorProto.FLOAT, ["batch", 3, 224, 224])],
            [helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["batch", CLASSES])],
            [numpy_helper.from_array(array, name) for name, array in self.weights.items()],
        )
        opsets = [helper.make_opsetid("", OPSET)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)


def residual_block(net: Network, x: str, block: str, channels: int, stride: int) -> str:
    y = net.activate(net.convolve(x, f"{block}.conv1", channels, 3, stride), f"{block}.bn1")
    y = net.normalize(net.convolve(y, f"{block}.conv2", channels, 3), f"{block}.bn2", 0.5)
    if stride != 1:
        x = net.convolve(x, f"{block}.downsample.0", channels, 1, stride)
        x = net.normalize(x, f"{block}.downsample.1")
    return net.node("Relu", block, [net.node("Add", block, [y, x])])


def resnet18(published: Weights | None) -> onnx.ModelProto:
    net = Network(published)
    x = net.activate(net.convolve("image", "conv1", 64, 7, 2), "bn1")
    x = net.node("MaxPool", "maxpool", [x], kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for stage, channels in enumerate([64, 128, 256, 512], 1):
        x = residual_block(net, x, f"layer{stage}.0", channels, 1 if stage == 1 else 2)
        x = residual_block(net, x, f"layer{stage}.1", channels, 1)
    return net.classify(x, "fc", "ResNet-18")


def inverted_block(net: Network, x: str, block: str, channels: int, stride: int) -> str:
    wide = 6 * net.channels[x]
    y = net.activate(net.convolve(x, f"{block}.conv_pw", wide, 1), f"{block}.bn1", is_capped=True)
    y = net.convolve(y, f"{block}.conv_dw", wide, 3, stride, groups=wide)
    y = net.activate(y, f"{block}.bn2", is_capped=True)
    y = net.convolve(y, f"{block}.conv_pwl", channels, 1)
    if stride != 1 or channels != net.channels[x]:
        return net.normalize(y, f"{block}.bn3")
    return net.node("Add", block, [net.normalize(y, f"{block}.bn3", 0.4), x])


# Each stage's channels, blocks and first stride.
MOBILENET_STAGES = [(24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]


def mobilenetv2(published: Weights | None) -> onnx.ModelProto:
    net = Network(published)
    x = net.activate(net.convolve("image", "conv_stem", 32, 3, 2), "bn1", is_capped=True)
    x = net.convolve(x, "blocks.0.0.conv_dw", 32, 3, groups=32)
    x = net.activate(x, "blocks.0.0.bn1", is_capped=True)
    x = net.normalize(net.convolve(x, "blocks.0.0.conv_pw", 16, 1), "blocks.0.0.bn2")
    for stage, (channels, blocks, stride) in enumerate(MOBILENET_STAGES, 1):
        for block in range(blocks):
            x = inverted_block(net, x, f"blocks.{stage}.{block}", channels, 1 if block else stride)
    x = net.activate(net.convolve(x, "conv_head", 1280, 1), "bn2", is_capped=True)
    return net.classify(x, "classifier", "MobileNetV2")
