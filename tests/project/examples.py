"""Runs the example programs on good and bad input."""

import filecmp
import gzip
import os
import re
import shutil
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path


class Example(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)

    def run_example(self, name: str, *arguments: str, status: int = 0) -> str:
        program = Path(os.environ["BUILD"], "examples", name)
        result = subprocess.run([program, *arguments], cwd=self.folder, capture_output=True)
        output = (result.stdout + result.stderr).decode()
        self.assertEqual(result.returncode, status, output)
        self.assertNotIn("Sanitizer", output)
        return output


def losses(output: str) -> list[float]:
    return [float(loss) for loss in re.findall(r"  loss (\S+)", output)]


class Demo(Example):
    def test_blames_the_root_skips_one_batch_and_learns(self) -> None:
        output = self.run_example("demo")
        self.assertRegex(output, r"in distance\n +return gb_sqrt\(squared\);")
        self.assertIn("[GradNode < SqrtGradNode > error]", output)
        self.assertIn("1 of 300 batches skipped", output)
        self.assertLess(losses(output)[-1], losses(output)[0] / 4)


def idx(data: bytes, *dims: int) -> bytes:
    return struct.pack(f">{1 + len(dims)}I", 0x800 + len(dims), *dims) + data


class FashionMnist(Example):
    COUNT = 300
    LABELS = bytes(i % 10 for i in range(COUNT))
    PIXELS = bytes(255 * (i % 10 == label) for label in LABELS for i in range(28 * 28))

    def setUp(self) -> None:
        super().setUp()
        for part, suffix, pack in ("train", ".gz", gzip.compress), ("t10k", "", bytes):
            images, labels = idx(self.PIXELS, self.COUNT, 28, 28), idx(self.LABELS, self.COUNT)
            (self.folder / f"{part}-images-idx3-ubyte{suffix}").write_bytes(pack(images))
            (self.folder / f"{part}-labels-idx1-ubyte{suffix}").write_bytes(pack(labels))

    def test_learns_from_plain_and_gzipped_files(self) -> None:
        output = self.run_example("fashion_mnist", ".")
        self.assertRegex(output, r"epoch 6 .* test accuracy 100\.00%")
        self.assertNotIn("\r", output)

    def test_names_a_missing_file(self) -> None:
        output = self.run_example("fashion_mnist", "nowhere", status=1)
        self.assertIn("nowhere/train-images-idx3-ubyte[.gz]: No such file", output)

    def test_says_what_is_wrong_with_a_file(self) -> None:
        good = idx(self.LABELS, self.COUNT)
        packed = gzip.compress(good)
        for contents, message in [
            (b"", "empty"),
            (b"<!DOCTYPE html>", "not an IDX file"),
            (good[:-1], "cut short"),
            (good + b"\0", "longer than its header says"),
            (packed[:-12], "unexpected end of file"),
            (packed[:-8] + bytes(8), "incorrect data check"),
            (idx(b"", 2**32 - 1), "limit of 1 GiB"),
            (idx(b"", 0), "no data"),
            (idx(self.PIXELS, self.COUNT, 28, 28), "swapped"),
            (idx(b"\1\2", 2), "calls for 2 of 28 x 28"),
            (good[:-1] + b"\x0a", "is 10, but there are only 10 classes"),
        ]:
            (self.folder / "t10k-labels-idx1-ubyte").write_bytes(contents)
            output = self.run_example("fashion_mnist", ".", status=1)
            self.assertIn(message, output)
            self.assertIn("t10k-labels-idx1-ubyte", output)


class Pinn(Example):
    def test_finds_the_exact_solution(self) -> None:
        errors = re.findall(r"error (\S+)%", self.run_example("pinn"))
        self.assertLess(float(errors[-1]), 2)


class Gpt(Example):
    TEXT = "Größe 大 🙂\x1b\n" * 20

    def gpt(self, contents: bytes, *options: str, status: int = 0) -> str:
        (self.folder / "text").write_bytes(contents)
        return self.run_example("gpt", "--steps=0", "--sample=40", *options, "text", status=status)

    def test_learns_and_resumes_bit_for_bit(self) -> None:
        text = self.TEXT.encode()
        output = self.gpt(text, "--steps=4", "--run=whole")
        self.assertLess(losses(output)[-1], losses(output)[0] - 0.3)
        self.gpt(text, "--steps=2", "--run=parts")
        self.assertIn("Resuming after step 2.", self.gpt(text, "--steps=4", "--run=parts"))
        self.assertTrue(filecmp.cmp(self.folder / "whole", self.folder / "parts", shallow=False))
        other = text.replace(b"G", b"H")
        self.assertIn("other characters", self.gpt(other, "--weights=whole", status=1))

    def test_line_endings_and_a_byte_order_mark_change_nothing(self) -> None:
        expected = self.gpt(self.TEXT.encode())
        heading, sample = expected.split("\n", 1)
        self.assertEqual(heading, "220 characters, 10 distinct")
        self.assertEqual(len(sample), 41)
        self.assertLessEqual(set(sample), set(self.TEXT.replace("\x1b", "\ufffd")))
        self.assertEqual(self.gpt(self.TEXT.replace("\n", "\r\n").encode("utf-8-sig")), expected)
        self.assertEqual(self.gpt(self.TEXT.replace("\n", "\r").encode()), expected)

    def test_the_shortest_text_trains(self) -> None:
        self.assertEqual(losses(self.gpt(b"a" * 65, "--steps=1")), [0])

    def test_says_what_is_wrong_with_a_text(self) -> None:
        for contents, message in [
            (b"", "it is empty"),
            ("".encode("utf-8-sig"), "it is empty"),
            (b"a" * 64, "it has 64 characters, and training needs at least 65"),
            ("one\r\ncafé au lait".encode("latin-1"), "line 2 has the byte 0xe9"),
            (self.TEXT.encode("utf-16"), "not UTF-8"),
            (b"a\0" * 100, "the byte 0x00"),
            ("大".encode()[:-1], "not UTF-8"),
        ]:
            self.assertIn(message, self.gpt(contents, status=1))
        self.assertIn("No such file", self.run_example("gpt", "absent", status=1))
        self.assertIn("not a whole number", self.gpt(b"", "--steps=1e3", status=2))


if __name__ == "__main__":
    unittest.main(verbosity=2)
