"""Runs the sh, python and c blocks of the README and of docs/.

A page's blocks run in order, in one folder. A comment on the line before a block changes that:

    <!-- test: skip, REASON -->
    <!-- test: needs ELEMENT... -->    skipped unless GStreamer has those
    <!-- test: network, CHECK -->      runs on a loopback network of its own, until CHECK holds
    <!-- test: background -->          starts, and has to succeed by the end of the next block
    <!-- test: prints TEXT -->         has to print that
"""

import importlib.util
import re
import subprocess
import sys
import textwrap
from dataclasses import dataclass, field

import pytest
import standins
from sandbox import ROOT, Sandbox

BLOCK = re.compile(
    r"^(?: *<!-- test: (?P<mark>[^\n]*?) -->\n)?"
    r"(?P<indent> *)```(?P<language>\w*)\n(?P<code>.*?)^(?P=indent)```$",
    re.MULTILINE | re.DOTALL,
)
# These build, test or time the project, which is CI's business.
OWN_TOOLS = re.compile(r"\./dev (?!run)|compute-sanitizer|tests/benchmarks/")
COMMANDS = {
    "sh": ["bash", "-euo", "pipefail", "-c"],
    "python": ["python3", "-c"],
    "c": [
        "bash",
        "-c",
        "cc -Wall -Werror -xc - -o program "
        '$(pkg-config --cflags --libs gstreamer-depth-1.0 gstreamer-app-1.0) <<<"$0" && ./program',
    ],
}
MARKS = {"run", "skip", "needs", "background", "network", "prints"}
# Blocks in these languages show data or output, and are not run.
NOT_CODE = {"", "csv", "json", "text"}
# A network block gets its own process namespace, so its endless pipelines end with the check.
ALONE = ["unshare", "--net", "--pid", "--fork", "--kill-child"]
UNTIL = 'ip link set lo up; bash -c "$0" >output & until eval "$1"; do sleep 0.2; done'


@dataclass
class Page:
    sandbox: Sandbox
    made: set = field(default_factory=set)
    background: list = field(default_factory=list)


def blocks():
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]:
        text = path.read_text(encoding="utf-8")
        for block in BLOCK.finditer(text):
            code = textwrap.dedent(block["code"])
            line = text.count("\n", 0, block.start("code"))
            known = block["language"] in COMMANDS or block["language"] in NOT_CODE
            assert known, f"{path.name}:{line}: nothing runs a {block['language']} block"
            if block["language"] in COMMANDS and not OWN_TOOLS.search(code):
                yield pytest.param(
                    path, block["language"], block["mark"] or "", code, id=f"{path.name}:{line}"
                )


@pytest.fixture(scope="module")
def pages():
    pages = {}
    yield pages
    left = [command for page in pages.values() for command in page.background]
    for command in left:
        command.stop()
    assert not left, "a background block needs a block after it"


def skip_if_it_cannot_run(mark, code):
    verb, *words = mark.replace(",", "").split() or ["run"]
    assert verb in MARKS, f"unknown mark: {mark}"
    if verb == "skip":
        pytest.skip(" ".join(words))
    if verb == "network" and subprocess.run([*ALONE, "true"], check=False).returncode:
        pytest.skip("needs the right to make namespaces")
    for element in words if verb == "needs" else []:
        if subprocess.run(["gst-inspect-1.0", "--exists", element], check=False).returncode:
            pytest.skip(f"needs the element {element}")
    if re.search(r"import torch|pillars\.py", code) and not importlib.util.find_spec("torch"):
        pytest.skip("needs PyTorch")


@pytest.mark.parametrize(("path", "language", "mark", "code"), list(blocks()))
def test_block(path, language, mark, code, pages, tmp_path):
    skip_if_it_cannot_run(mark, code)
    if path not in pages:
        pages[path] = Page(Sandbox(tmp_path))
    page = pages[path]
    standins.provide(page.sandbox, code, page.made)

    if mark.startswith("network"):
        page.sandbox.run(*ALONE, *COMMANDS["sh"], UNTIL, code, mark.removeprefix("network, "))
        return
    page.background.append(page.sandbox.start(*COMMANDS[language], code))
    if mark != "background":
        started, page.background = page.background, []
        try:
            outputs = [command.finish() for command in reversed(started)]
            if mark.startswith("prints "):
                assert mark.removeprefix("prints ") in outputs[0]
        finally:
            for command in started:
                command.stop()


def test_the_element_reference_is_current(sandbox):
    sandbox.run(sys.executable, ROOT / "tools/reference.py", "elements.md")
    current = (sandbox.folder / "elements.md").read_text(encoding="utf-8")
    assert (ROOT / "docs/elements.md").read_text(encoding="utf-8") == current, "run ./dev reference"
