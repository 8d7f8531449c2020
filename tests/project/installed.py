"""Installs the build in a temporary folder, and uses it from there as a user would."""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

PROGRAM = Path(__file__).with_name("overwrite.c")
STRICT = "-Wall -Wextra -Wpedantic -Werror"
FLAGS = "$(pkg-config --cflags --libs gradblame)"
FORWARD = "Forward Traceback (most recent call last):"
NODE = "[GradNode < ExpGradNode > error]"


def line_of(code: str) -> int:
    source = PROGRAM.read_text()
    return source.count("\n", 0, source.index(code)) + 1


class Installed(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("GRADBLAME_")}
        self.shell('meson install --no-rebuild --quiet -C "$BUILD" --destdir "$PWD/root"')
        [pc] = self.folder.rglob("gradblame.pc")
        pc.write_text(pc.read_text().replace("prefix=", f"prefix={self.folder}/root", 1))
        for name, path in ("PKG_CONFIG_PATH", pc.parent), ("LD_LIBRARY_PATH", pc.parent.parent):
            self.env[name] = os.pathsep.join(filter(None, [str(path), self.env.get(name)]))
        self.env["LIB"] = str(pc.parent.parent)
        shutil.copy(PROGRAM, self.folder / "prog.c")

    def shell(self, command: str) -> str:
        result = subprocess.run(
            command, shell=True, cwd=self.folder, env=self.env, capture_output=True, text=True
        )
        self.assertEqual(result.returncode, 0, f"{command}\n{result.stderr}")
        return result.stdout + result.stderr

    def check_full_report(self) -> str:
        report = self.shell("./a.out").replace(f"{self.folder}/", "")
        self.assertIn(FORWARD, report)
        self.assertIn(NODE, report)
        traceback = report[report.index(FORWARD) : report.index(NODE)]
        innermost = re.findall(r'File "(.*)", line (\d+), in (\w+)', traceback)[-1]
        self.assertEqual(innermost, ("prog.c", str(line_of("gb_exp")), "forward"))
        self.assertIn(f"prog.c:{line_of('gb_add_')}.", report)
        return traceback

    def test_only_level_3_has_a_forward_traceback(self) -> None:
        self.shell(f"cc prog.c {FLAGS}")
        self.check_full_report()
        for level in range(3):
            report = self.shell(f"GRADBLAME_CALL_STACK_LEVEL={level} ./a.out")
            self.assertIn(NODE, report)
            self.assertNotIn(FORWARD, report)
            self.assertEqual("In user code:" in report, level > 0)

    def test_optimised_strict_c11_shows_outer_frames(self) -> None:
        self.shell(f"cc -std=c11 -O2 -g {STRICT} prog.c {FLAGS}")
        self.assertIn(f"line {line_of('gb_backward')}, in main", self.check_full_report())

    def test_strict_cpp11(self) -> None:
        self.shell(f"c++ -std=c++11 -g {STRICT} -x c++ prog.c {FLAGS}")
        self.check_full_report()

    def test_static_library(self) -> None:
        self.shell(
            'cc -g prog.c $(pkg-config --cflags gradblame) "$LIB/libgradblame.a" -lmvec -lm'
            " $(pkg-config --libs $(pkg-config --print-requires-private gradblame))"
        )
        self.assertNotIn("libgradblame", self.shell("readelf -d a.out"))
        self.assertIn(f"line {line_of('gb_backward')}, in main", self.check_full_report())

    def test_static_library_by_pkg_config(self) -> None:
        self.shell(
            "cc -g prog.c -Wl,--as-needed $(pkg-config --static --cflags --libs gradblame"
            r" | sed 's/-lgradblame\b/-l:libgradblame.a/')"
        )
        self.assertNotIn("libgradblame", self.shell("readelf -d a.out"))
        self.check_full_report()

    @unittest.skipUnless(shutil.which("cmake"), "CMake is not installed")
    def test_cmake(self) -> None:
        shutil.copy(PROGRAM.parent.parent / "fit" / "CMakeLists.txt", self.folder)
        self.shell("cmake -G Ninja -DCMAKE_BUILD_TYPE=RelWithDebInfo . && ninja && mv prog a.out")
        self.assertIn(f"line {line_of('gb_backward')}, in main", self.check_full_report())

    def symbols(self, options: str) -> set[str]:
        return set(re.findall(r"^\w+ \w (\S+)$", self.shell(f"nm --defined-only {options}"), re.M))

    def test_both_libraries_export_just_the_header(self) -> None:
        header = self.shell("cc -E $(pkg-config --cflags gradblame) prog.c")
        declared = set(re.findall(r'visibility\("default"\)\)\)[^(;]*\b(gb_\w+)\s*\(', header))
        self.assertIn("gb_backward_at", declared)
        self.assertEqual(self.symbols('-D "$LIB/libgradblame.so"'), declared)
        self.assertEqual(self.symbols('-g "$LIB/libgradblame.a"'), declared)

    def test_each_function_that_takes_a_site_has_its_macro(self) -> None:
        macros = self.shell("cc -E -dM $(pkg-config --cflags gradblame) prog.c")
        called = set(re.findall(r"^#define (gb_\w+)\(\.\.\.\) \1_at\(GB_HERE,", macros, re.M))
        exported = self.symbols('-D "$LIB/libgradblame.so"')
        self.assertEqual(
            {f"{name}_at" for name in called}, {s for s in exported if s[-3:] == "_at"}
        )


if __name__ == "__main__":
    unittest.main(verbosity=2)
