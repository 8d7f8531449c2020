"""Checks the manual's programs, output, excerpts, names and links.

A C block that starts with a file's name in a comment is a complete program if it has a main(), and
otherwise an excerpt of that file. The commands of a `console` block run beside its page's programs,
against an installed copy, and must succeed. To paste in what they print now:

    BUILD=$PWD/build python3 -m tests.docs.manual --paste
"""

import os
import re
import sys
import unittest
from pathlib import Path

from docs.errors.regenerate import refreshed
from tests.project import installed

ROOT = Path(__file__).resolve().parents[2]
README = ROOT / "README.md"
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
HEADERS = "".join(header.read_text() for header in (ROOT / "include").glob("*.h"))

BLOCK = re.compile(r"^```(?P<language>\w*)\n(?P<body>.*?)^```$", re.S | re.M)
NAMED = re.compile(r"/\* (?P<name>\S+\.[ch]) \*/\n(?P<code>.*)", re.S)
# The line of a check in the library, and an address in a program.
UNSTABLE = re.compile(r'(?<=check at )\S+|(?<="offset": )\d+')
SHOWN_FOLDER = "/tmp/demo"


def c_blocks(page: Path) -> list[str]:
    return [block["body"] for block in BLOCK.finditer(page.read_text()) if block["language"] == "c"]


def programs(page: Path) -> list[str]:
    return [code for code in c_blocks(page) if "int main(" in code]


def rerun(page: Path) -> str:
    """The page, with the output that its commands give now."""
    user = installed.Installed()

    def transcript(block: re.Match[str]) -> str:
        if block["language"] != "console":
            return block[0]
        text = "".join(
            f"$ {command}\n" + user.shell(f"exec 2>&1; {command}")
            for command in re.findall(r"^\$ (.*)", block["body"], re.M)
        )
        return f"```console\n{text}```".replace(str(user.folder.resolve()), SHOWN_FOLDER)

    text = refreshed(page, Path(os.environ["BUILD"]))
    try:
        user.setUp()
        for code in programs(page):
            named = NAMED.match(code)
            assert named, f"a program in {page.name} does not start with its file's name"
            source = user.folder / named["name"]
            source.write_text(code)
            strict = f"cc -std=c11 -g {installed.STRICT}"
            user.shell(f"{strict} {source.name} -o {source.stem} {installed.FLAGS}")
            user.shell(f"./{source.stem}")
        return BLOCK.sub(transcript, text)
    finally:
        user.doCleanups()


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


class Manual(unittest.TestCase):
    maxDiff = None

    def test_programs_print_what_is_shown(self) -> None:
        self.assertTrue(programs(README))
        for page in filter(programs, PAGES):
            with self.subTest(page.name):
                self.assertEqual(UNSTABLE.sub("", page.read_text()), UNSTABLE.sub("", rerun(page)))

    def test_excerpts_are_in_their_files(self) -> None:
        blocks = [code for page in PAGES for code in c_blocks(page) if code not in programs(page)]
        excerpts = list(filter(None, map(NAMED.match, blocks)))
        self.assertTrue(excerpts)
        for excerpt in excerpts:
            self.assertTrue(excerpt["code"] in (ROOT / excerpt["name"]).read_text(), excerpt[0])

    def test_the_names_used_are_in_the_headers(self) -> None:
        name = re.compile(r"\b(?:gb|GB|GRADBLAME)_\w+\b(?!\.\.\.)")
        for page in PAGES:
            unknown = set(name.findall(page.read_text())) - set(name.findall(HEADERS))
            self.assertEqual(unknown, set(), page.name)

    def test_every_setting_is_listed(self) -> None:
        setting = re.compile(r"\bgb_set_\w+(?<!_at)\b|\bGRADBLAME_\w+(?<!_H)\b")
        listed = setting.findall((ROOT / "docs/settings.md").read_text())
        self.assertEqual(set(listed), set(setting.findall(HEADERS)))

    def test_links_resolve(self) -> None:
        broken = []
        for page in PAGES:
            prose = BLOCK.sub("", page.read_text())
            for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
                target = page.parent / path if path else page
                if not target.exists() or (anchor and anchor not in anchors(target)):
                    broken.append(f"{page.name}: {path}#{anchor}")
        self.assertEqual(broken, [])


if __name__ == "__main__":
    if sys.argv[1:] == ["--paste"]:
        for page in filter(programs, PAGES):
            page.write_text(rerun(page))
    else:
        unittest.main(verbosity=2)
