"""The examples in the README and the manual run, and their commands parse."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from knnsweep.cli.parser import parse

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    text = page.read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, flags=re.MULTILINE | re.DOTALL)


def commands(page):
    """Those that need no file in order to be parsed."""
    lines = "".join(blocks(page, "(?:sh|bash|shell|console)")).replace("\\\n", " ").splitlines()
    matches = (re.match(r"(?:\$ )?knnsweep ([^|>]*)", line) for line in lines)
    return [match[1] for match in matches if match and not re.search("--(config|help)", match[1])]


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_the_python_of_a_page_runs_from_top_to_bottom(page, tmp_path):
    """In a process of its own, since an example may register a metric or start a client."""
    script = tmp_path / "page.py"
    script.write_text("\n".join(blocks(page, "python")), encoding="utf-8")
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("command", [command for page in PAGES for command in commands(page)])
def test_a_documented_command_parses(command):
    function, _ = parse(shlex.split(command, comments=True))
    assert function.__name__.startswith(command.split()[0])
