"""The workloads. Each is one expression, which TensorTune reads and which the libraries run as Python."""

import re
from dataclasses import dataclass, field

from .results import BenchError


@dataclass(frozen=True)
class Workload:
    name: str
    expression: str
    inputs: dict[str, str]
    dtype: str = "float32"
    values: str = "signed"  # see values.draw
    updated: tuple[str, ...] = ()
    spellings: dict[str, str] = field(default_factory=dict)  # where a library has a better way, or needs another
    bytes_read: int | None = None  # where a kernel need not read all of its inputs

    def shape(self, name: str) -> tuple[int, ...]:
        return tuple(map(int, self.inputs[name].split("x")))


def concat(name: str, shapes: list[str], axis: int, dtype: str) -> Workload:
    inputs = {f"x{index}": shape for index, shape in enumerate(shapes)}
    return Workload(name, f"concatenate([{', '.join(inputs)}], axis={axis})", inputs, dtype)


SUM_SQRT_EXP = "sum(sqrt(exp(x)), axis=(1, 2, 3), keepdims=True)"
ADAM = "m[...] = 0.9 * m + 0.1 * g; v[...] = 0.999 * v + 0.001 * g * g; w[...] = w - 0.001 * m / (sqrt(v) + 1e-8)"

WORKLOADS = [
    concat("core/concat-ssd-heads", [f"8x{boxes}x6" for boxes in (5776, 2166, 600, 150, 36, 4)], 1, "float16"),
    concat("core/concat-embeddings", ["30522x1024", "8192x1024"], 0, "float16"),
    concat("core/concat-narrow-rows", ["1048576x3", "1048576x1"], 1, "float32"),
    Workload("core/concat_ad-columns", "x[:, :1024]", {"x": "8192x4096"}, "float16", bytes_read=8192 * 1024 * 2),
    Workload(
        "core/assign",
        "x[...] = y",
        {"x": "1024x4096", "y": "1024x4096"},
        "float16",
        updated=("x",),
        spellings={"jax": "x = x.at[...].set(y)"},
        bytes_read=1024 * 4096 * 2,
    ),
    Workload("core/abs-f16", "abs(x)", {"x": "8192x1024"}, "float16"),
    Workload("core/abs-f32-small", "abs(x)", {"x": "1x3x256x256"}),
    Workload(
        "core/matrix_diag_part",
        "diagonal(x, axis1=-2, axis2=-1)",
        {"x": "4096x32x32"},
        spellings={"torch": "diagonal(x, 0, -2, -1)"},
        bytes_read=4096 * 32 * 64,  # a cache line for each element
    ),
    Workload("core/sum-sqrt-exp", SUM_SQRT_EXP, {"x": "128x24x128x24"}),
    Workload("core/sum-sqrt-exp-f64", SUM_SQRT_EXP, {"x": "128x24x128x24"}, "float64"),
    Workload("core/max-sqrt-exp", "max(sqrt(exp(x)), axis=1)", {"x": "128x73728"}),
    Workload("core/min-sqrt-exp", "min(sqrt(exp(x)), axis=(0, 2))", {"x": "128x24x128x24"}),
    Workload("core/argmin-sqrt-exp", "astype(argmin(sqrt(exp(x)), 2), int32)", {"x": "32x24x32x24"}, values="spaced"),
    Workload("core/any-middle-axis", "any(x, axis=2)", {"x": "128x24x128x24"}, "bool", values="sparse"),
    Workload("core/argmax-21-classes", "astype(argmax(x, -1), int32)", {"x": "1x513x513x21"}, values="spaced"),
    Workload(
        "core/sum-columns-f16",
        "sum(x, axis=0)",
        {"x": "8192x768"},
        "float16",
        spellings={"numpy": "astype(sum(x, axis=0, dtype=float32), float16)"},  # or it rounds after every row
    ),
    Workload("core/collapse_sum", "sum(x, axis=(0, 1))", {"x": "64x128x1024"}),
    Workload("model/softmax-attention", "softmax(x, -1)", {"x": "8x12x128x128"}),
    Workload("model/softmax-vocabulary", "softmax(x, -1)", {"x": "20x32000"}),
    Workload(
        "model/layernorm",
        "d = x - mean(x, axis=-1, keepdims=True); d * rsqrt(mean(d * d, axis=-1, keepdims=True) + 1e-5) * g + b",
        {"x": "4096x768", "g": "768", "b": "768"},
        spellings={"torch": "nn.functional.layer_norm(x, g.shape, g, b)"},
    ),
    Workload(
        "model/bias-gelu",
        "y = x + b; 0.5 * y * (1 + tanh(0.7978845608 * (y + 0.044715 * y * y * y)))",
        {"x": "1024x3072", "b": "3072"},
        spellings={"torch": "nn.functional.gelu(x + b, approximate='tanh')"},
    ),
    Workload(
        "model/adam-step",
        ADAM,
        dict.fromkeys("wmvg", "768x3072"),
        values="positive",
        updated=("m", "v", "w"),
        spellings={"jax": ADAM.replace("[...]", "")},
    ),
    Workload("model/batchnorm-statistics", "sum(x, axis=(0, 2, 3)), sum(x * x, axis=(0, 2, 3))", {"x": "32x192x13x13"}),
    Workload("model/transpose-heads", "transpose(x, (0, 2, 1, 3))", {"x": "32x128x16x64"}),
    Workload("model/transpose-2d", "transpose(x, (1, 0))", {"x": "2048x2048"}),
    Workload("matmul/square", "a @ b", {"a": "1024x1024", "b": "1024x1024"}),
    Workload(
        "matmul/bert-bias-relu",
        "maximum(a @ b + c, 0)",
        {"a": "128x768", "b": "768x3072", "c": "3072"},
        spellings={"torch": "addmm(c, a, b).relu_()"},
    ),
    Workload(
        "matmul/classifier",
        "a @ transpose(b, (1, 0)) + c",
        {"a": "32x4096", "b": "1001x4096", "c": "1001"},
        spellings={"torch": "nn.functional.linear(a, b, c)"},
    ),
    Workload("matmul/attention-scores", "a @ transpose(b, (0, 1, 3, 2))", {"a": "4x12x128x64", "b": "4x12x128x64"}),
]

BY_NAME = {workload.name: workload for workload in WORKLOADS}


def select(names: list[str], only: re.Pattern[str]) -> list[Workload]:
    chosen = [BY_NAME[name] for name in names if only.search(name)]
    if not chosen:
        raise BenchError(f"--only '{only.pattern}' matches none of {', '.join(names)}")
    return chosen
