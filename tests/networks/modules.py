"""Small networks of the usual designs, in PyTorch."""

# mypy: allow-subclassing-any, allow-untyped-decorators

import torch
from torch import Tensor, nn
from torch.nn import functional


def convolution(inward: int, outward: int, activation: nn.Module, stride: int = 1) -> nn.Module:
    layer = nn.Conv2d(inward, outward, 3, stride, 1, bias=False)
    nn.init.kaiming_normal_(layer.weight)
    return nn.Sequential(layer, nn.BatchNorm2d(outward), activation)


class UNet(nn.Module):
    """For segmentation. It grows by transposed convolutions, and at last by interpolation."""

    def __init__(self) -> None:
        super().__init__()

        def twice(inward: int, outward: int, stride: int = 1) -> nn.Module:
            first = convolution(inward, outward, nn.ReLU(), stride)
            return nn.Sequential(first, convolution(outward, outward, nn.ReLU()))

        widths = (16, 32, 64)
        self.stem = twice(3, widths[0], stride=2)
        self.down = nn.ModuleList(twice(n, 2 * n) for n in widths)
        self.grow = nn.ModuleList(nn.ConvTranspose2d(2 * n, n, 2, 2) for n in reversed(widths))
        self.up = nn.ModuleList(twice(2 * n, n) for n in reversed(widths))
        self.head = nn.Conv2d(widths[0], 8, 1)

    def forward(self, image: Tensor) -> Tensor:
        x, skipped = self.stem(image), []
        for down in self.down:
            skipped.append(x)
            x = down(functional.max_pool2d(x, 2))
        for grow, up in zip(self.grow, self.up, strict=True):
            x = up(torch.cat([skipped.pop(), grow(x)], 1))
        return functional.interpolate(self.head(x), scale_factor=2, mode="bilinear")


class TimedBlock(nn.Module):
    def __init__(self, inward: int, outward: int, *, attends: bool = False) -> None:
        super().__init__()
        self.first, self.second = (
            nn.Sequential(nn.GroupNorm(32, n), nn.SiLU(), nn.Conv2d(n, outward, 3, padding=1))
            for n in (inward, outward)
        )
        self.time = nn.Sequential(nn.SiLU(), nn.Linear(256, outward))
        self.skip = nn.Conv2d(inward, outward, 1) if inward != outward else nn.Identity()
        self.attends = attends
        if attends:
            self.norm = nn.GroupNorm(32, outward)
            self.split, self.merge = nn.Linear(outward, 3 * outward), nn.Linear(outward, outward)

    def forward(self, x: Tensor, time: Tensor) -> Tensor:
        x = self.skip(x) + self.second(self.first(x) + self.time(time)[:, :, None, None])
        if not self.attends:
            return x
        parts = self.split(self.norm(x).flatten(2).transpose(1, 2)).chunk(3, -1)
        heads = (part.reshape(x.shape[0], -1, 4, 32).transpose(1, 2) for part in parts)
        mixed = functional.scaled_dot_product_attention(*heads).transpose(1, 2).flatten(2)
        return x + self.merge(mixed).transpose(1, 2).reshape(x.shape)


class Diffusion(nn.Module):
    """A U-Net that predicts noise, with group norms and attention."""

    def __init__(self) -> None:
        super().__init__()
        self.time = nn.Sequential(nn.Linear(64, 256), nn.SiLU(), nn.Linear(256, 256))
        self.stem = nn.Conv2d(4, 64, 3, padding=1)
        self.down = nn.ModuleList([TimedBlock(64, 64), TimedBlock(64, 128, attends=True)])
        self.shrink = nn.ModuleList(nn.Conv2d(n, n, 3, 2, 1) for n in (64, 128))
        self.middle = TimedBlock(128, 128, attends=True)
        self.grow = nn.ModuleList(nn.Conv2d(128, 128, 3, padding=1) for _ in range(2))
        self.up = nn.ModuleList([TimedBlock(256, 128, attends=True), TimedBlock(192, 64)])
        self.head = nn.Sequential(nn.GroupNorm(32, 64), nn.SiLU(), nn.Conv2d(64, 4, 3, padding=1))

    def forward(self, latent: Tensor, step: Tensor) -> Tensor:
        angles = step[:, None].float() * torch.exp(-0.29 * torch.arange(32, dtype=torch.float32))
        time = self.time(torch.cat([angles.sin(), angles.cos()], 1))
        x, skipped = self.stem(latent), []
        for down, shrink in zip(self.down, self.shrink, strict=True):
            skipped.append(down(x, time))
            x = shrink(skipped[-1])
        x = self.middle(x, time)
        for grow, up in zip(self.grow, self.up, strict=True):
            x = grow(functional.interpolate(x, scale_factor=2.0))
            x = up(torch.cat([x, skipped.pop()], 1), time)
        return self.head(x)


MOST_BOXES, MOST_OVERLAP, LEAST_SCORE = 20, 0.45, 0.25


@torch.library.custom_op("networks::suppress", mutates_args=())
def suppress(boxes: Tensor, scores: Tensor) -> Tensor:
    """Marks the place of ONNX's NonMaxSuppression, which PyTorch lacks. It is only ever traced."""
    return torch.zeros(2, 3, dtype=torch.int64)


@suppress.register_fake
def suppressed_shape(boxes: Tensor, scores: Tensor) -> Tensor:
    return boxes.new_empty(torch.library.get_ctx().new_dynamic_size(), 3, dtype=torch.int64)


class Detector(nn.Module):
    """One stage, without anchors, at two scales. It gives the boxes, and the picks among them."""

    CLASSES = 8

    def __init__(self) -> None:
        super().__init__()

        def stage(inward: int, outward: int) -> nn.Module:
            first = convolution(inward, outward, nn.SiLU(), stride=2)
            return nn.Sequential(first, convolution(outward, outward, nn.SiLU()))

        self.fine = nn.Sequential(convolution(3, 16, nn.SiLU(), 2), stage(16, 32), stage(32, 64))
        self.coarse = stage(64, 128)
        self.pooled = nn.Conv2d(256, 128, 1)
        self.joined = convolution(192, 64, nn.LeakyReLU(0.1))
        self.heads = nn.ModuleList(nn.Conv2d(n, 4 + self.CLASSES, 1) for n in (64, 128))

    def decode(self, x: Tensor, stride: int) -> Tensor:
        rows, columns = (torch.arange(n, dtype=torch.float32) for n in x.shape[2:])
        centres = torch.stack(torch.meshgrid(rows, columns, indexing="ij")) + 0.5
        before, after, scores = x.split([2, 2, self.CLASSES], 1)
        corners = torch.cat([centres - 4 * before.sigmoid(), centres + 4 * after.sigmoid()], 1)
        return torch.cat([stride * corners, (scores - 1).sigmoid()], 1).flatten(2)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        fine = self.fine(image)
        coarse = self.coarse(fine)
        coarse = self.pooled(torch.cat([coarse, functional.max_pool2d(coarse, 5, 1, 2)], 1))
        fine = self.joined(torch.cat([fine, functional.interpolate(coarse, scale_factor=2.0)], 1))
        levels = [self.decode(self.heads[0](fine), 8), self.decode(self.heads[1](coarse), 16)]
        found = torch.cat(levels, 2)
        boxes, scores = found[:, :4].transpose(1, 2), found[:, 4:]
        picks = suppress(boxes, scores)
        sample, label, box = picks[:, 0], picks[:, 1], picks[:, 2]
        return boxes[sample, box], scores[sample, label, box], label


class Tagger(nn.Module):
    """Two recurrent layers that run both ways, and label each word."""

    def __init__(self, kind: type[nn.Module]) -> None:
        super().__init__()
        self.embedding = nn.Embedding(5000, 128)
        self.layers = kind(128, 256, num_layers=2, batch_first=True, bidirectional=True)
        self.head = nn.Linear(512, 32)

    def forward(self, words: Tensor) -> Tensor:
        return self.head(self.layers(self.embedding(words))[0])
