"""Prints the share of the library's lines that a coverage build has run, and fails below 90%.

Debian 12's gcovr cannot merge the kernels, which are compiled once per type and instruction set.
"""

import json
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

FOLDERS = ("callstack/", "tensor/", "autograd/", "ops/", "train/")
REQUIRED = 0.9


def main(build: Path) -> bool:
    notes = [*build.glob("libgradblame_internals*/*.gcno"), *build.glob("tensor/**/*.gcno")]
    output = subprocess.check_output(["gcov", "--json-format", "--stdout", *notes])
    ran: dict[str, dict[int, bool]] = defaultdict(lambda: defaultdict(bool))
    for unit in output.splitlines():
        for file in json.loads(unit)["files"]:
            name = os.path.relpath(build / file["file"])
            for line in file["lines"] if name.startswith(FOLDERS) else []:
                ran[name][line["line_number"]] |= line["count"] != 0

    for name, lines in sorted(ran.items()):
        if missed := [str(number) for number in sorted(lines) if not lines[number]]:
            print(f"{name}: {len(missed)} of {len(lines)} lines did not run: {' '.join(missed)}")
    covered = sum(sum(lines.values()) for lines in ran.values())
    total = sum(map(len, ran.values()))
    print(f"{covered} of {total} lines ran: {covered / total:.1%}")
    return covered >= REQUIRED * total


if __name__ == "__main__":
    sys.exit(not main(Path(sys.argv[1])))
