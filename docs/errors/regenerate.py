"""Pastes fresh reports into these pages, and draws graph.png.

In a page, a line that ends with a link to a C file and a colon is followed by that program's
report. Each program is built and run in its own folder, so the paths in its report are short.
"""

import argparse
import os
import re
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
REPORT = re.compile(
    r"(?P<head>\]\((?P<source>[^)]+\.c)\):\n\n```\n)(?P<report>.*?)(?=^```$)", re.S | re.M
)


def run(source: Path, build: Path) -> subprocess.CompletedProcess[str]:
    environment = {k: v for k, v in os.environ.items() if not k.startswith("GRADBLAME_")}
    with tempfile.TemporaryDirectory() as scratch:
        program = f"{scratch}/{source.stem}"
        include = "-I" + os.path.relpath(HERE / "../../include", source.resolve().parent)
        link = [f"-L{build}", f"-Wl,-rpath,{build}", "-lgradblame", "-lm"]
        compiler = ["cc", "-g", include, source.name, "-o", program, *link]
        subprocess.run(compiler, cwd=source.parent, check=True)
        return subprocess.run(
            [program], cwd=source.parent, env=environment, capture_output=True, text=True
        )


def refreshed(page: Path, build: Path) -> str:
    return REPORT.sub(
        lambda m: m["head"] + run(page.parent / m["source"], build).stderr, page.read_text()
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="Meson's build folder, with the library built")
    build = parser.parse_args().build.resolve()
    for page in HERE.glob("*.md"):
        page.write_text(refreshed(page, build))
    graph = run(HERE / "programs/graph.c", build).stdout
    subprocess.run(["dot", "-Tpng", "-o", HERE / "graph.png"], input=graph, text=True, check=True)


if __name__ == "__main__":
    main()
