"""What each kind of row in op_rows.h is given, at each size, layout and type."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import product

TYPES = ("f32", "f64", "i64", "bool")  # in the order of harness.h and gradblame.h
CONTIGUOUS, TRANSPOSED, BROADCAST = "contiguous", "transposed", "broadcast"


class Role(IntEnum):
    CONSTANT = 0
    LEAF = 1
    COPY_OF_LEAF = 2


@dataclass(frozen=True)
class Size:
    matrix: tuple[int, int]
    square: int  # for products
    images: tuple[int, int, int, int]
    heads: tuple[int, int, int, int]


SIZES = {
    "small": Size((8, 16), 8, (1, 2, 8, 8), (1, 2, 8, 8)),
    "cache": Size((120, 250), 96, (4, 16, 20, 20), (4, 4, 32, 32)),
    "large": Size((1500, 1000), 400, (24, 16, 48, 48), (4, 8, 128, 64)),
}


@dataclass(frozen=True)
class Operand:
    shape: tuple[int, ...]
    low: float = -2
    high: float = 2
    role: Role = Role.LEAF
    type: str | None = None  # the case's float type
    broadcast_shape: tuple[int, ...] | None = None

    def words(self, float_type: str, layout: str, first: bool) -> str:
        shape = (self.broadcast_shape if layout == BROADCAST else None) or self.shape
        transposed = first and layout == TRANSPOSED
        if transposed:
            shape = (*shape[:-2], shape[-1], shape[-2])
        head = (TYPES.index(self.type or float_type), int(self.role), int(transposed))
        return " ".join(map(str, (*head, self.low, self.high, len(shape), *shape)))


def constant(shape: tuple[int, ...], low: float = -2, high: float = 2) -> Operand:
    return Operand(shape, low, high, Role.CONSTANT)


def ids(shape: tuple[int, ...], count: int) -> Operand:
    return Operand(shape, 0, count, Role.CONSTANT, "i64")


def mask(shape: tuple[int, ...]) -> Operand:
    return Operand(shape, 0, 2, Role.CONSTANT, "bool")


def or_row(operand: Operand) -> Operand:
    return replace(operand, broadcast_shape=operand.shape[-1:])


@dataclass(frozen=True)
class Kind:
    """The transposed layout applies to the first operand; the broadcast, to any that has one."""

    operands: Callable[[Size], list[Operand]]
    types: tuple[str, ...] = ("f32", "f64")
    transposes: bool = True
    backward: bool = True
    random: bool = False  # so the sides' values differ
    bound_by: str = ""  # what is not our code, and takes the time


def plain(operands: Callable[[Size], list[Operand]], *types: str) -> Kind:
    return Kind(operands, types or Kind.types, transposes=False, backward=False)


def source(type_name: str) -> Kind:
    return plain(lambda s: [constant(s.matrix, 0, 2)], type_name)


def written(size: Size) -> Operand:
    return Operand(size.matrix, role=Role.COPY_OF_LEAF)


def square(size: Size) -> Operand:
    return Operand((size.square, size.square))


def matrix_product(size: Size) -> list[Operand]:
    return [replace(square(size), broadcast_shape=(2, size.square, size.square)), square(size)]


def convolution(size: Size) -> list[Operand]:
    channels = size.images[1]
    return [Operand(size.images), Operand((channels, channels, 3, 3)), Operand((channels,))]


def attention_and_mask(size: Size) -> list[Operand]:
    time = size.heads[2]
    allowed = replace(mask((*size.heads[:3], time)), low=0.7, broadcast_shape=(time, time))
    return [Operand(size.heads)] * 3 + [allowed]


PRODUCT, DISK = "matrix product", "disk"

KINDS = {
    **{name: source(name) for name in TYPES},
    "nothing": plain(lambda _: [], "f32"),
    "draw": replace(source("f32"), random=True),
    "draw_integers": replace(source("i64"), random=True),
    "constant": plain(lambda s: [constant(s.matrix)]),
    "one": Kind(lambda s: [Operand(s.matrix)]),
    "one_and_draw": Kind(lambda s: [Operand(s.matrix)], random=True),
    "stack_of_one": Kind(lambda s: [Operand((1, *s.matrix))]),
    "fraction": Kind(lambda s: [Operand(s.matrix, 0.05, 0.95)]),
    "pair": Kind(lambda s: [Operand(s.matrix), or_row(Operand(s.matrix, 0.5))]),
    "positive_pair": Kind(lambda s: [Operand(s.matrix, 0.5), or_row(Operand(s.matrix))]),
    "parts": Kind(lambda s: [Operand(s.matrix)] * 2),
    "mask": Kind(lambda s: [mask(s.matrix)], ("bool",)),
    "mask_pair": Kind(lambda s: [mask(s.matrix), or_row(mask(s.matrix))], ("bool",)),
    "one_and_mask": Kind(lambda s: [Operand(s.matrix), or_row(mask(s.matrix))]),
    "mask_and_pair": Kind(lambda s: [Operand(s.matrix), Operand(s.matrix), or_row(mask(s.matrix))]),
    "written": Kind(lambda s: [written(s)]),
    # So near 1 that repeating the op neither overflows nor underflows.
    "written_pair": Kind(lambda s: [written(s), or_row(Operand(s.matrix, 0.99999, 1.00001))]),
    "column_ids": Kind(lambda s: [Operand(s.matrix), ids(s.matrix, s.matrix[1])]),
    "column_ids_and_source": Kind(
        lambda s: [Operand(s.matrix), ids(s.matrix, s.matrix[1]), Operand(s.matrix)]
    ),
    "row_ids": Kind(lambda s: [Operand(s.matrix), ids(s.matrix[:1], s.matrix[0])]),
    "product": Kind(matrix_product, bound_by=PRODUCT),
    "linear": Kind(lambda s: [square(s), square(s), Operand((s.square,))], bound_by=PRODUCT),
    "scale": Kind(lambda s: [Operand(s.matrix), Operand(s.matrix[1:])]),
    "scale_and_shift": Kind(lambda s: [Operand(s.matrix)] + [Operand(s.matrix[1:])] * 2),
    "images": Kind(lambda s: [Operand(s.images)]),
    "convolution": Kind(convolution),
    "attention": Kind(lambda s: [Operand(s.heads)] * 3),
    "attention_and_mask": Kind(attention_and_mask),
    "target": Kind(lambda s: [Operand(s.matrix), constant(s.matrix, 0, 1)]),
    "labels": Kind(lambda s: [Operand(s.matrix), ids(s.matrix[:1], s.matrix[1])]),
    "gradient": plain(lambda s: [Operand(s.matrix), constant(s.matrix)]),
    "file": replace(plain(lambda s: [constant(s.matrix)]), bound_by=DISK),
}


@dataclass(frozen=True)
class Case:
    op: str
    kind: Kind
    size: str
    layout: str
    type: str

    def command(self, backward: bool) -> str:
        """An in-place op is timed forward without a graph, which would grow with each call."""
        operands = self.kind.operands(SIZES[self.size])
        if not backward and any(x.role == Role.COPY_OF_LEAF for x in operands):
            operands = [replace(x, role=Role.CONSTANT) for x in operands]
        words = (x.words(self.type, self.layout, i == 0) for i, x in enumerate(operands))
        return " ".join(("prepare", self.op, str(len(operands)), *words))

    def bound_by(self) -> str:
        """A small product is all overhead, which is ours."""
        return "" if (self.kind.bound_by, self.size) == (PRODUCT, "small") else self.kind.bound_by


def cases(op: str, kind: Kind) -> Iterator[Case]:
    operands = kind.operands(SIZES["small"])
    layouts = [CONTIGUOUS] + [TRANSPOSED] * kind.transposes
    layouts += [BROADCAST] * any(x.broadcast_shape for x in operands)
    for size, layout, type_name in product(SIZES if operands else ["small"], layouts, kind.types):
        yield Case(op, kind, size, layout, type_name)
