"""A model run from Python, part of it generated, whose reports name Python's lines.

usage: python3 interpreted.py path/to/libgradblame.so
"""

import ctypes
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import POINTER, c_bool, c_char_p, c_double, c_int, c_size_t, c_void_p
from types import FrameType
from typing import Any

library = ctypes.CDLL(sys.argv[1])


def function(name: str, result: Any, *parameters: Any) -> Any:
    return ctypes.CFUNCTYPE(result, *parameters)((f"gb_{name}", library))


scalar = function("scalar", c_void_p, c_double)
param = function("param", c_void_p, c_char_p, c_void_p)
sub = function("sub", c_void_p, c_void_p, c_void_p)
sqrt = function("sqrt", c_void_p, c_void_p)
backward = function("backward", c_int, c_void_p)


class Site(ctypes.Structure):
    _fields_ = (("file", c_char_p), ("function", c_char_p), ("line", c_int))


Frames = ctypes.CFUNCTYPE(c_size_t, POINTER(Site), c_size_t, c_void_p)


class Host(ctypes.Structure):
    _fields_ = (("frames", Frames), ("user", c_void_p), ("keep_c_callers", c_bool))


names: dict[str, bytes] = {}  # keeps alive the strings that the library is given


def python_frames(sites: Any, capacity: int, _user: int) -> int:
    count = 0
    frame: FrameType | None = sys._getframe(1)
    while frame:
        if count < capacity:
            code = frame.f_code
            file, name = (names.setdefault(s, s.encode()) for s in (code.co_filename, code.co_name))
            sites[count] = Site(file, name, frame.f_lineno)
        count, frame = count + 1, frame.f_back
    return count


@contextmanager
def label(text: str) -> Iterator[None]:
    library.gb_label_push(b"%s", text.encode())
    try:
        yield
    finally:
        library.gb_label_pop()


def generate_layer(shift: float) -> Callable[[int], int]:
    name = "<layer.py>"
    source = f"def layer(x):\n    x = sub(x, scalar({shift}))\n    return sqrt(x)\n"
    library.gb_register_source(name.encode(), source.encode())
    scope = {"sub": sub, "scalar": scalar, "sqrt": sqrt}
    exec(compile(source, name, "exec"), scope)
    layer: Callable[[int], int] = scope["layer"]
    return layer


def model(x: int) -> int:
    layer = generate_layer(shift=1.0)
    for i in range(3):
        with label(f"layer {i}"):
            x = layer(x)  # 26 becomes 5, 2 and 1; 5 becomes 2, 1 and 0
    return x


host = Host(Frames(python_frames))
library.gb_set_host(ctypes.byref(host))
for start in 26, 5:
    status = backward(model(param(b"x", scalar(start))))
    print(f"from {start}:", "failed" if status else "fine", flush=True)
library.gb_set_host(None)
