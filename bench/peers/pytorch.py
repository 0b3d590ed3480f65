"""PyTorch as a peer, without TF32. It answers the requests that serve.c describes. The argument is cpu or cuda."""
import os
import sys
import time
from collections.abc import Callable, Sequence

try:
    import torch
    import torch.nn.functional as F
    from torch import Tensor
except ImportError as error:
    print(f"failed: {error}")
    sys.exit(1)

DEVICE = sys.argv[1]
MIN_RUNS = 4

# What is timed, and what turns its results into the outputs of the Java loops.
Run = Callable[[], Sequence[Tensor]]
Job = tuple[Run, Callable[..., Sequence[Tensor]]]


def read(index: int, dtype: torch.dtype, *shape: int) -> Tensor:
    data = torch.from_file(str(index), size=os.path.getsize(str(index)), dtype=torch.uint8)
    return data.view(dtype).view(shape).to(DEVICE, copy=True)


def simply(run: Callable[[], Tensor]) -> Job:
    return lambda: [run()], lambda result: [result]


def vendor_loop(kernel: str, m: int, n: int, k: int) -> Job | None:
    if kernel in ("product", "product_double"):
        dtype = torch.float if kernel == "product" else torch.double
        a, b = read(0, dtype, m, k), read(1, dtype, k, n)
        c = a.new_empty(m, n)
        return simply(lambda: torch.mm(a, b, out=c))
    if kernel in ("product_half", "product_bf16") and DEVICE == "cuda":
        dtype = torch.half if kernel == "product_half" else torch.bfloat16
        a, b = read(0, dtype, m, k), read(1, dtype, n, k).T
        return simply(lambda: torch.mm(a, b, out_dtype=torch.float))
    if kernel == "product_bytes":
        a, b = read(0, torch.int8, m, k), read(1, torch.int8, n, k).T
        return simply(lambda: torch._int_mm(a, b))
    if kernel == "half_rows":
        a, b = read(0, torch.half, m, n), read(1, torch.float, n).half()
        return lambda: [a @ b], lambda result: [result.float()]
    if kernel == "attention":
        a, b, c = (read(i, torch.float, 1, m, n, k) for i in range(3))
        return simply(lambda: F.scaled_dot_product_attention(a, b, c))
    if kernel == "convolution_3x3" or kernel == "convolution_half" and DEVICE == "cuda":
        dtype = torch.float if kernel == "convolution_3x3" else torch.half
        a, b = read(0, dtype, m, n, k + 2, k + 2), read(1, dtype, n, n, 3, 3)
        return simply(lambda: F.conv2d(a, b).relu_())
    if kernel == "layer_norm":
        a = read(0, torch.float, m, n)
        return simply(lambda: F.layer_norm(a, (n,)))
    if kernel == "prefix":
        a = read(0, torch.int32, m)
        c = torch.empty_like(a)
        return simply(lambda: torch.cumsum(a, 0, dtype=torch.int32, out=c))
    return None


def as_gram_schmidt(q: Tensor, r: Tensor) -> Sequence[Tensor]:
    signs = r.diagonal().sign()
    return [q * r.diagonal(), r * signs[:, None], q * signs]


def factorisation(kernel: str, n: int) -> Job | None:
    """Other algorithms for PolyBench's jobs: blocked, by reflections, and with a search for pivots that moves none."""
    if kernel not in ("cholesky", "gramschmidt", "lu", "ludcmp"):
        return None
    a = read(0, torch.double, -1, n)
    if kernel == "cholesky":
        symmetric = a.tril() + a.tril(-1).T
        return lambda: torch.linalg.cholesky_ex(symmetric), lambda lower, _: [lower + a.triu(1)]
    if kernel == "gramschmidt":
        return lambda: torch.linalg.qr(a), as_gram_schmidt
    if kernel == "lu":
        return lambda: torch.linalg.lu_factor_ex(a), lambda factors, *_: [factors]
    b = read(1, torch.double, n)
    return lambda: torch.linalg.solve_ex(a, b), lambda x, _: [torch.linalg.lu_factor(a)[0], x]


def timed(run: Run) -> tuple[float, Sequence[Tensor]]:
    start = time.perf_counter()
    results = run()
    if DEVICE == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter() - start, results


def write_result(outputs: Sequence[Tensor]) -> None:
    data = torch.cat([output.reshape(-1) for output in outputs])
    torch.from_file("result", shared=True, size=data.numel(), dtype=data.dtype).copy_(data)


def serve(request: str) -> str:
    kernel, *numbers = request.split()
    _, m, n, k, _, _, most_runs, milliseconds = map(int, numbers)
    job = vendor_loop(kernel, m, n, k) or factorisation(kernel, m)
    if job is None:
        return ""
    run, as_outputs = job
    first, results = timed(run)
    write_result(as_outputs(*results))
    times, end = [first], time.perf_counter() + milliseconds / 1000
    while len(times) < MIN_RUNS or len(times) < most_runs and time.perf_counter() < end:
        times.append(timed(run)[0])
    return " ".join(f"{seconds:.9f}" for seconds in times)


def main() -> None:
    if DEVICE == "cuda" and not torch.cuda.is_available():
        print("failed: this PyTorch has no CUDA device")
        return
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    print(f"PyTorch {torch.__version__}, no TF32", flush=True)
    for request in sys.stdin:
        try:
            print(serve(request), flush=True)
        except (RuntimeError, TypeError) as error:
            print("failed:", *str(error).split(), flush=True)


main()
