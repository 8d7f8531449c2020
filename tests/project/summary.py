"""Prints the totals of a Meson test log, counting each cmocka or unittest case as one test."""

import json
import re
import sys
from pathlib import Path

PASSED = re.compile(r"^\[       OK \] | \.\.\. ok$", re.MULTILINE)
STARTED = re.compile(r"^\[ RUN      \] | \.\.\. ", re.MULTILINE)


def main(log: Path) -> None:
    passed = failed = 0
    for line in log.read_text(errors="replace").splitlines():
        program = json.loads(line)
        output = program.get("stdout", "") + "\n" + program.get("stderr", "")
        cases_passed = len(PASSED.findall(output))
        if program["result"] == "OK":
            passed += max(cases_passed, 1)
        elif program["result"] != "SKIP":
            passed += cases_passed
            failed += max(len(STARTED.findall(output)) - cases_passed, 1)
    print(f"{passed} passed, {failed} failed")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
