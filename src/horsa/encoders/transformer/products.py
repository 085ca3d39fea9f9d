"""A network's large float32 matrix products on a processor with AVX-512, by oneDNN.

PyTorch gives them to MKL, which leaves those units unused on AMD's processors, so that a pass takes
nearly twice as long. It ships oneDNN too, which uses them on any maker's, and which it chooses for
a tensor in oneDNN's layout. With narrower units, MKL is the faster.
"""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch.backends.cpu import get_cpu_capability
from torch.nn import functional
from torch.overrides import TorchFunctionMode
from transformers.pytorch_utils import Conv1D

# Below this many weights, a call costs more than its product.
_FEWEST_WEIGHTS = 2**16


def linear(input: Any, weight: Any, bias: Any = None) -> Any:
    """PyTorch's `linear`, by the faster library."""
    if _suits(weight) and input.dim() > 1 and input.numel():
        return functional.linear(input.to_mkldnn(), weight, bias).to_dense()
    return functional.linear(input, weight, bias)


def fast_products(network: Any) -> AbstractContextManager[Any]:
    """Return a context within which the network's linear layers multiply by `linear`."""
    for module in network.modules():
        # GPT-2 keeps its weights transposed, and oneDNN would copy them for each product.
        if type(module) is Conv1D and _suits(module.weight):
            module.weight.data = module.weight.T.contiguous().T
    return _ByOneDnn() if any(map(_suits, network.parameters())) else nullcontext()


class _ByOneDnn(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is functional.linear:
            return linear(*args, **kwargs or {})
        if func is torch.addmm and not kwargs and args[0].shape == args[2].shape[1:]:  # Conv1D
            bias, inputs, weight = args
            return linear(inputs, weight.T, bias)
        return func(*args, **kwargs or {})


def _suits(weight: Any) -> bool:
    is_large = weight.dim() == 2 and weight.numel() >= _FEWEST_WEIGHTS
    if not (is_large and weight.is_cpu and weight.dtype == torch.float32):
        return False
    return torch.backends.mkldnn.is_available() and get_cpu_capability() == "AVX512"
