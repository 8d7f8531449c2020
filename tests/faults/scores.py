"""Holds the backward-error benchmark to its scores."""

import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
from collections import Counter
from pathlib import Path

from benchmarks.faults.corpus import rank, score_gradblame
from benchmarks.faults.injected import run_trials
from docs.errors.regenerate import HERE, refreshed

BUILD = Path(os.environ["BUILD"])
PROGRAMS = BUILD / "benchmarks/faults"

# Every faulty program that is not listed must be "first".
PINNED = {
    "mean_over_zero_items": "named",
    "broadcast_n_vs_n1": "missed",
    "custom_ignores_upstream_grad": "missed",
    "item_drops_loss_term": "missed",
    "checkpoint_fresh_dropout_mask": "prevented",
    "checkpoint_frozen_input": "prevented",
    "custom_wrong_count": "prevented",
    "hook_raises_on_absent_grad": "prevented",
    "penalty_without_create_graph": "prevented",
}
AS_GOOD = {
    "first": {"first"},
    "named": {"first", "named"},
    "prevented": {"prevented"},
    "missed": {"first", "named", "missed"},
}


class Corpus(unittest.TestCase):
    def test_each_program_and_the_totals(self) -> None:
        scores = score_gradblame(PROGRAMS)
        faulty = [score for score in scores if score.result not in ("quiet", "alarm")]
        for score in faulty:
            with self.subTest(score.program):
                self.assertIn(score.result, AS_GOOD[PINNED.get(score.program, "first")], score.note)
                self.assertNotIn("ended with status", score.note)
        self.assertEqual([score for score in scores if score.result == "alarm"], [])
        totals = Counter(score.result for score in scores)
        self.assertEqual((len(faulty), totals["quiet"]), (27, 7))
        self.assertGreaterEqual(totals["first"] + totals["named"] + totals["prevented"], 23)
        self.assertGreaterEqual(totals["first"], 16)

    def test_only_the_first_three_sites_count(self) -> None:
        culprit, near, elsewhere = ("a.c", 5), ("a.c", 6), ("b.c", 5)
        self.assertEqual(rank(culprit, [culprit, near]), "first")
        self.assertEqual(rank(culprit, [None, elsewhere, culprit]), "named")
        self.assertEqual(rank(culprit, [near, elsewhere, None, culprit]), "missed")
        self.assertEqual(rank(culprit, []), "missed")


class Injection(unittest.TestCase):
    def test_the_planted_line_comes_first(self) -> None:
        trials = run_trials(PROGRAMS, seed=2, count=240)
        harmful = [trial for trial in trials if trial.result != "harmless"]
        self.assertEqual(len(harmful), 240)
        self.assertEqual([t for t in trials if t.note in ("crashed", "wrong gradient")], [])
        others = [trial for trial in harmful if trial.result != "first"]
        self.assertLessEqual(len(others), len(harmful) // 100, others)


class Command(unittest.TestCase):
    def faults(self, *options: str) -> subprocess.CompletedProcess[str]:
        command = [sys.executable, "-B", "-m", "benchmarks.faults", f"--build={BUILD}", *options]
        return subprocess.run(command, capture_output=True, text=True)

    def test_prints_tables_and_writes_json(self) -> None:
        with tempfile.NamedTemporaryFile("r") as file:
            output = self.faults("--count=5", "--seed=3", f"--json={file.name}").stdout
            results = json.load(file)
        self.assertRegex(output, r"sqrt_zero_distance +first +NonFinite")
        self.assertRegex(output, r"Seed 3: .* of 5 faults")
        self.assertEqual(len(results["corpus"]["gradblame"]), 34)
        self.assertEqual(sum(trial["result"] != "harmless" for trial in results["trials"]), 5)

    def test_names_a_bad_option(self) -> None:
        self.assertIn("-1 is not from 0", self.faults("--count=-1").stderr)
        self.assertIn("lacks nowhere/faulty/", self.faults("--pytorch=nowhere").stderr)


class Pages(unittest.TestCase):
    def test_every_kind_has_a_report_that_its_program_still_gives(self) -> None:
        heading = re.compile(r"^gradblame: (\w+)(?:Error|Warning):", re.M)
        shown = set()
        for page in HERE.glob("*.md"):
            kinds = heading.findall(page.read_text())
            self.assertEqual(heading.findall(refreshed(page, BUILD)), kinds, page.name)
            shown.update(kinds)
        statuses = set(re.findall(r"GB_ERR_\w+", Path("include/gradblame.h").read_text()))
        self.assertEqual(len(shown), len(statuses), sorted(shown))


if __name__ == "__main__":
    unittest.main(verbosity=2)
