"""The pages of the manual, and the examples on them."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", "CHANGELOG.md", *sorted(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md"))]

PYTHON = ("python", "pycon")
SHELL = ("sh", "bash", "console", "")

_FENCED = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.DOTALL | re.MULTILINE)


def _text(page):
    return (ROOT / page).read_text(encoding="utf-8")


def prose(page):
    return _FENCED.sub("", _text(page))


def languages(page):
    return {match[2] for match in _FENCED.finditer(_text(page))}


def blocks(page, wanted):
    """Each block in one of these languages, after as many blank lines as keep the page's line numbers."""
    text = _text(page)
    return [
        "\n" * text.count("\n", 0, match.start(3)) + re.sub(f"(?m)^{match[1]}", "", match[3])
        for match in _FENCED.finditer(text)
        if match[2] in wanted
    ]


def commands(page):
    """The arguments of each ``replicalc`` line, up to any comment, pipe or redirection."""
    script = "".join(blocks(page, SHELL)).replace("\\\n", " ")
    for line in re.findall(r"(?m)^(?:\$ )?(?:\.venv/bin/)?replicalc (.*)", script):
        words = shlex.split(line, comments=True)
        end = next((index for index, word in enumerate(words) if word in (">", "|")), len(words))
        yield words[:end]
