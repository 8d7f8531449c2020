"""Runs PyTorch programs under anomaly mode, and prints as JSON the lines that each error shows.

A program's lines are the innermost one of each forward traceback and then that of the exception,
or null if it raised nothing.
"""

import json
import re
import runpy
import sys
import traceback
import warnings

import torch


def lines_shown(path: str) -> list[int] | None:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            with torch.autograd.detect_anomaly():
                runpy.run_path(path)
        except Exception:
            tracebacks = [str(warning.message) for warning in caught] + [traceback.format_exc()]
        else:
            return None
        finally:
            torch.use_deterministic_algorithms(False)
    frames = [re.findall(rf'File "{re.escape(path)}", line (\d+)', text) for text in tracebacks]
    return [int(lines[-1]) for lines in frames if lines]


if __name__ == "__main__":
    shown = [lines_shown(path) for path in sys.argv[1:]]
    json.dump({"version": torch.__version__, "lines": shown}, sys.stdout)
