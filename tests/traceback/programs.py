"""Builds small programs in many ways against one build of the library, and reads their reports."""

import os
import pty
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
BUILD = os.environ["BUILD"]
SHARED = f"-L{BUILD} -lgradblame -Wl,-rpath,{BUILD}"
STATIC = f"{BUILD}/libgradblame.a -lopenblas -ldw -lelf -ljansson -lmvec -lm"
FLAGS = [
    *(f"-g -O{level}" for level in "0123s"),
    *("-g -O2 -flto", "-g -O2 -no-pie", "-g -O2 -x c++", "-O0", "-O2", "-O3 -flto -s"),
    "-O2 -x c++",
]
FORWARD = r"(?s)Forward Traceback \(most recent call last\):\n(.*?)  \[GradNode < (\w+) > error\]"

ONE_LINE = """#include <gradblame.h>
int main(void) {
\tconst char *s = "\N{CJK UNIFIED IDEOGRAPH-4E2D}";\tgb_zeros(GB_SHAPE(-1));
}
"""
CPP = """#include <gradblame.h>
#include <stdexcept>
namespace net {
struct Layer {
  template <typename T> gb_tensor *forward(T size) { return gb_zeros(GB_SHAPE(size)); }
};
}
int main() try {
  GB_LABEL_GUARD("in %s", "C++");
  auto run = [] { if (!net::Layer().forward(-1)) throw std::runtime_error("caught"); };
  run();
} catch (const std::exception &error) { puts(error.what()); return gb_label_push("%1023d", 0); }
"""


def frames(report: str) -> list[tuple[int, str]]:
    return [(int(n), name) for n, name in re.findall(r'File ".*", line (\d+), in (.*)', report)]


class Programs(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)
        shutil.copytree(HERE / "programs", self.folder, dirs_exist_ok=True)
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("GRADBLAME_")}
        self.env |= {"TMPDIR": str(self.folder), "TERM": "xterm", "NO_COLOR": ""}

    def shell(self, command: str, status: int = 0) -> str:
        result = subprocess.run(
            f"ulimit -c 0; {command} 2>&1",
            shell=True,
            cwd=self.folder,
            env=self.env,
            capture_output=True,
            text=True,
        )
        self.assertEqual(result.returncode, status, f"{command}\n{result.stdout}")
        return result.stdout

    def build(self, command: str, source: str = "", library: str = SHARED) -> None:
        if source:
            (self.folder / "p.c").write_text(source)
        self.shell(f"{command} -fno-optimize-sibling-calls -I{ROOT}/include -x none {library}")

    def check_lines(self, compiler: str, flags: str, library: str, name: str) -> None:
        self.build(f"{compiler} {flags} lines.c -o {name}", library=library)
        cases = self.shell(f"./{name}").split("== ")[1:]
        self.assertEqual(len(cases), 6)
        for case in cases:
            function, outer, inner = case.split()[:3]
            [(stack, node)] = re.findall(FORWARD, case)
            self.assertEqual(node, "SqrtGradNode")
            shown = frames(stack)
            lines = [line for line, _ in shown]
            if function == "pointer":
                self.assertEqual(lines, [int(inner)] if "-g" in flags else [], case)
                continue
            self.assertIn(function, shown[-1][1], case)
            self.assertIn("gb_sqrt(x);", stack)
            if "-g" in flags:
                self.assertEqual(lines[-2:], [int(outer), int(inner)], case)
                self.assertNotIn("+0x", stack)
            else:
                self.assertEqual(lines, [int(inner)], case)
                if "-s" not in flags:
                    self.assertRegex(stack, rf"{name}\+0x\w+, in (main|in_thread)")
                    self.assertIn("Build with -g", case)

    def check_compiler(self, compiler: str) -> None:
        if not shutil.which(compiler):
            self.skipTest(f"{compiler} is not installed")
        builds = [*((flags, SHARED) for flags in FLAGS), ("-g -O2", STATIC)]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            jobs = [
                pool.submit(self.check_lines, compiler, flags, library, f"lines{i}")
                for i, (flags, library) in enumerate(builds)
            ]
        for build, job in zip(builds, jobs, strict=True):
            with self.subTest(build):
                job.result()

        self.build(f"{compiler} -g -O2 -x c++ p.c", CPP, f"{SHARED} -lstdc++")
        report = self.shell("./a.out")
        self.assertEqual([line for line, _ in frames(report)], [11, 10, 5])
        self.assertRegex(report, r"in .*net::Layer::forward<int>\(int\)\n(?s:.*)Label: in C\+\+")
        self.assertTrue(report.endswith("caught\n"))

    def test_gcc(self) -> None:
        self.check_compiler("gcc")

    def test_clang(self) -> None:
        self.check_compiler("clang")

    def test_addr2line_takes_the_offsets_of_a_stripped_program(self) -> None:
        self.build("gcc -g -O2 lines.c")
        case = self.shell("strip a.out -o stripped && ./stripped").split("== pointer 0 ")[1]
        offset = re.findall(r"stripped\+(0x\w+)", case)[0]
        self.assertIn(f"lines.c:{case.split()[0]}", self.shell(f"addr2line -fie a.out {offset}"))

    def test_a_closed_library_is_told_from_the_next_at_its_address(self) -> None:
        for name, blanks in ("a", ""), ("b", "\n\n"):
            source = (
                f"#include <gradblame.h>\n{blanks}void *layer(void *x) {{return (gb_sqrt)(x);}}"
            )
            (self.folder / f"{name}.c").write_text(source)
            self.build(f"gcc -g -shared -fPIC {name}.c -o {name}.so")
        self.build("gcc -g plugins.c")
        report = self.shell("./a.out ./a.so ./b.so")
        self.assertEqual(len(set(re.findall("layer at .*", report))), 1)
        stacks = [frames(stack)[-1] for stack, _ in re.findall(FORWARD, report)]
        self.assertEqual(stacks, [(2, "layer"), (4, "layer")])

    def test_only_current_source_is_quoted(self) -> None:
        self.build("gcc -g p.c", ONE_LINE)
        self.assertIn(f"gb_zeros(GB_SHAPE(-1));\n{' ' * 27}\t^\n", self.shell("./a.out"))
        for change, note in ("touch -d tomorrow", "has changed: p.c"), ("rm", "not found: p.c"):
            report = self.shell(f"{change} p.c; ./a.out")
            self.assertEqual(frames(report), [(3, "main")])
            self.assertIn(note, report)
            self.assertNotIn("gb_zeros", report)

    def test_another_file_of_the_same_name_is_not_quoted(self) -> None:
        self.build("gcc p.c", ONE_LINE)
        report = self.shell(
            "mkdir d; cd d; yes other | head >p.c; touch -d 2001-01-01 p.c; ../a.out"
        )
        self.assertEqual(frames(report), [(3, "main")])
        self.assertNotIn("other", report)

    def test_colour_is_for_a_terminal_that_wants_it(self) -> None:
        self.build("gcc -g p.c", ONE_LINE)
        self.assertNotIn("\033", self.shell("./a.out"))
        for refusal in "", "1":
            reader, terminal = pty.openpty()
            env = self.env | {"NO_COLOR": refusal}
            subprocess.run(self.folder / "a.out", stderr=terminal, env=env, check=True)
            report = b""
            while b"VERBOSE" not in report:
                report += os.read(reader, 4096)
            os.close(reader)
            os.close(terminal)
            self.assertEqual(b"\033[1;31mShapeError" in report, not refusal)
            self.assertEqual(b"\033" in report, not refusal)

    def test_a_crash_names_the_node_and_takes_its_course(self) -> None:
        self.build("gcc -g crashes.c")
        self.assertEqual(self.shell("exec ./a.out write", -signal.SIGSEGV), "")
        self.assertIn("ExpGradNode", self.shell("exec ./a.out write handled", signal.SIGSEGV))
        self.env["GRADBLAME_CRASH_HANDLER"] = "1"
        self.assertEqual(self.shell("exec ./a.out after", -signal.SIGABRT), "")
        for how, number in [
            ("write", signal.SIGSEGV),
            ("recurse", signal.SIGSEGV),
            ("read", signal.SIGBUS),
            ("divide", signal.SIGFPE),
            ("abort", signal.SIGABRT),
        ]:
            report = self.shell(f"ulimit -s 4096; exec ./a.out {how}", -number)
            self.assertIn(f"gradblame: {number.name} in", report)
            [(stack, node)] = re.findall(FORWARD, report)
            self.assertEqual(node, "ExpGradNode")
            self.assertIn("gb_tensor *y = gb_exp(", stack)

    def test_the_python_example(self) -> None:
        example = ROOT / "examples/python/interpreted.py"
        report = self.shell(f"{sys.executable} {example} {BUILD}/libgradblame.so")
        self.assertTrue(report.startswith("from 26: fine\n"), report)
        [(stack, _)] = re.findall(FORWARD, report)
        self.assertEqual([name for _, name in frames(stack)], ["<module>", "model", "layer"])
        [written] = self.folder.glob("gradblame-*-layer.py")
        self.assertIn(f'"{written}", line 3, in layer\n      return sqrt(x)\n', stack)
        self.assertIn("Label: layer 2\n", stack)


if __name__ == "__main__":
    unittest.main(verbosity=2)
