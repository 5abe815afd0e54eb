"""Times ridgepoint's cases in PyTorch, for `ridgepoint collect`.

It prints one line of JSON about the device and then one for each case, so a run that is killed keeps what it found.
"""

from __future__ import annotations

import argparse
import itertools
import json
import math
import statistics
import sys
import time
from collections.abc import Callable, Sequence

try:
    import torch
    from torch.nn import functional
except ImportError as error:
    print(json.dumps({"unavailable": f"PyTorch is not installed: {error}"}))
    sys.exit()

Shapes = Sequence[Sequence[int]]
Operation = Callable[..., object]

DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}

# A GPU's clock can take half a second to rise.
WARM_UP_SECONDS = 0.5
# The least that one sample lasts, so that the cost of synchronising is small beside it.
SAMPLE_SECONDS = 0.02
SAMPLES = 15

# A cold case takes copies of its inputs in turn, enough to overflow any GPU's caches.
COLD_BYTES = 512 << 20
MOST_COPIES = 1024

# The operations whose inputs all have the case's two sizes, with the number of inputs.
ON_MATRICES: dict[str, tuple[int, Operation]] = {
    "add": (2, torch.add),
    "argmax": (1, lambda x: x.argmax(1)),
    "argmin": (1, lambda x: x.argmin(1)),
    "column_sum": (1, lambda x: x.sum(0)),
    "concat": (2, lambda x, y: torch.cat((x, y), 1)),
    "cumsum": (1, lambda x: x.cumsum(1)),
    "exp": (1, torch.exp),
    "l2_norm": (1, lambda x: torch.linalg.vector_norm(x, dim=1)),
    "log_softmax": (1, lambda x: x.log_softmax(1)),
    "max": (1, lambda x: x.amax(1)),
    "mean": (1, lambda x: x.mean(1)),
    "min": (1, lambda x: x.amin(1)),
    "row_sum": (1, lambda x: x.sum(1)),
    "softmax": (1, lambda x: x.softmax(1)),
    "sum": (1, torch.sum),
    "swiglu": (2, lambda gate, up: functional.silu(gate) * up),
    "transpose": (1, lambda x: x.t().contiguous()),
    "variance": (1, lambda x: x.var(1, unbiased=False)),
}


def translate(name: str, sizes: list[int]) -> tuple[Shapes, Operation]:
    """Gives the inputs' shapes and the call for the catalogue's operation `name`."""
    if name in ON_MATRICES:
        inputs, operation = ON_MATRICES[name]
        return [sizes] * inputs, operation
    if name in ("matmul", "batched"):
        *batch, m, n, k = sizes
        return [(*batch, m, k), (*batch, k, n)], torch.matmul
    if name in ("linear", "mixed"):
        m, n, k = sizes
        return [(m, k), (n, k)], functional.linear
    if name in ("attention", "causal"):
        heads, queries, keys, size = sizes
        causal = name == "causal"
        if causal and queries != keys:
            raise NotImplementedError("PyTorch aligns this causal mask differently")
        shapes = [(1, heads, tokens, size) for tokens in (queries, keys, keys)]
        return shapes, lambda q, k, v: functional.scaled_dot_product_attention(q, k, v, is_causal=causal)
    if name == "layer_norm":
        return [sizes, sizes[1:], sizes[1:]], lambda x, w, b: functional.layer_norm(x, sizes[1:], w, b)
    if name == "rms_norm":
        return [sizes, sizes[1:]], lambda x, w: functional.rms_norm(x, sizes[1:], w)
    if name == "topk":
        return [sizes[:2]], lambda x: x.topk(sizes[2], 1)
    raise NotImplementedError(f"{name} has no translation to PyTorch")


def median_seconds(call: Callable[[], object], synchronize: Callable[[], None]) -> float:
    """Times one `call` by the wall clock, over batches that end when the device has finished them."""

    def sample(repeats: int) -> float:
        synchronize()
        start = time.perf_counter()
        for _ in range(repeats):
            call()
        synchronize()
        return (time.perf_counter() - start) / repeats

    seconds = sample(1)
    warm_at = time.perf_counter() + WARM_UP_SECONDS
    while time.perf_counter() < warm_at:
        seconds = sample(math.ceil(SAMPLE_SECONDS / seconds))
    return statistics.median(sample(math.ceil(SAMPLE_SECONDS / seconds)) for _ in range(SAMPLES))


def time_case(case: str, device: str, *, cold: bool) -> float:
    """Times a case such as `linear:1x4096x4096:f16`."""
    name, sizes, dtype = [*case.split(":"), "f32"][:3]
    if dtype not in DTYPES:
        raise NotImplementedError(f"PyTorch has no such kernel for {dtype}")
    shapes, operation = translate(name, [int(size) for size in sizes.split("x")])
    input_bytes = sum(math.prod(shape) for shape in shapes) * torch.finfo(DTYPES[dtype]).bits // 8
    copies = min(math.ceil(COLD_BYTES / input_bytes), MOST_COPIES) if cold else 1
    inputs = [[torch.randn(shape, device=device).to(DTYPES[dtype]) for shape in shapes] for _ in range(copies)]
    # Each copy keeps its output until its next turn, or the allocator would hand every call the same cached memory.
    outputs: list[object] = [operation(*copy) for copy in inputs]
    turns = itertools.cycle(range(copies))

    def call() -> None:
        turn = next(turns)
        outputs[turn] = None
        outputs[turn] = operation(*inputs[turn])

    return median_seconds(call, getattr(torch, device).synchronize)


def find_gpu() -> str | None:
    """Gives the kind of GPU that PyTorch can use. AMD's ROCm goes by the name of CUDA."""
    backends = {"cuda": torch.cuda, "xpu": getattr(torch, "xpu", None), "mps": getattr(torch.backends, "mps", None)}
    return next((name for name, backend in backends.items() if backend and backend.is_available()), None)


def say(**fields: object) -> None:
    """Prints one line of JSON."""
    print(json.dumps(fields), flush=True)


def main() -> None:
    """Times the cases on the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cold", action="append", default=[], metavar="CASE", help="time it on data in no cache")
    parser.add_argument(
        "--warm", action="append", default=[], metavar="CASE", help="time it on the same data each time"
    )
    parser.add_argument("--device", choices=["cuda", "xpu", "mps", "cpu"], help="by default, whichever GPU is there")
    args = parser.parse_args()
    device = args.device or find_gpu()
    if device is None:
        say(unavailable=f"PyTorch {torch.__version__} finds no GPU")
        return

    # As in ridgepoint, f32 is never rounded to TF32, and products of 16-bit numbers are added up in f32.
    torch.set_float32_matmul_precision("highest")
    torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
    torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
    device_name = getattr(torch, device).get_device_name() if device in ("cuda", "xpu") else device
    say(version=f"PyTorch {torch.__version__}", device=device_name)

    for case, cold in dict.fromkeys([(case, True) for case in args.cold] + [(case, False) for case in args.warm]):
        try:
            say(case=case, cold=cold, seconds=time_case(case, device, cold=cold))
        except (RuntimeError, TypeError, AttributeError) as error:
            # These are how a device or an older PyTorch refuses a size, a dtype or a function.
            say(case=case, cold=cold, seconds=None, seconds_reason=str(error))


if __name__ == "__main__":
    main()
