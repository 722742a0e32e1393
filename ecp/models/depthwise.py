"""Depthwise convolutions whose gradients are quick in bfloat16 on a CPU.

There torch is fast only for a stride of 1 and weights of 3 × 3. EfficientNet and ConvNeXt have many of the others.
"""

from typing import Any

import torch
from torch import Tensor, nn


def speed_up(network: nn.Module) -> None:
    for conv in network.modules():
        if type(conv) is nn.Conv2d and 1 < conv.groups == conv.in_channels and conv.dilation == (1, 1):
            conv.__class__ = Depthwise


class Depthwise(nn.Conv2d):
    def forward(self, x: Tensor) -> Tensor:
        if not (torch.is_autocast_enabled("cpu") and torch.is_grad_enabled()):
            return super().forward(x)
        return _Convolve.apply(x.bfloat16(), self.weight, self.bias, self.stride, self.padding)


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, stride: Any, padding: Any) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.stride, ctx.padding = stride, padding
        return torch.conv2d(x, weight, bias, stride, padding, 1, x.shape[1])

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors

        def gradients(outer: Tensor, stride: Any, wanted: list[bool]) -> Any:
            given = outer, x.to(outer.dtype), weight.to(outer.dtype), [len(weight)], stride, ctx.padding
            return torch.ops.aten.convolution_backward(*given, (1, 1), False, (0, 0), x.shape[1], wanted)

        # A strided convolution is one of stride 1 whose skipped outputs have no gradient.
        spread = gradient
        if ctx.stride != (1, 1):
            size = [x.shape[2 + axis] + 2 * ctx.padding[axis] - weight.shape[2 + axis] + 1 for axis in (0, 1)]
            spread = gradient.new_zeros(len(x), *size, len(weight)).permute(0, 3, 1, 2)
            spread[..., :: ctx.stride[0], :: ctx.stride[1]] = gradient
        precise = gradient if weight.shape[2:] == (3, 3) else gradient.float()
        _, of_weight, of_bias = gradients(precise, ctx.stride, [False, True, ctx.needs_input_grad[2]])
        return gradients(spread, (1, 1), [True, False, False])[0], of_weight, of_bias, None, None
