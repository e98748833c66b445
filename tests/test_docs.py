"""Every example in the README and the docs runs, page by page, in an empty folder.

A fence with a title is saved as that file. One after `<!-- slow -->` is only parsed.
"""

import re
import shlex
import sys
import textwrap
from pathlib import Path

import pytest
import typer

from cellular_dsa_baselines.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r'(<!-- slow -->\n)? *```(\w+)(?: title="(.+?)")?\n(.*?\n) *```', re.DOTALL)


def parse_only(arguments):
    command = typer.main.get_command(app)
    while hasattr(command, "commands"):
        command, arguments = command.commands[arguments[0]], arguments[1:]
    command.make_context("cellular-dsa", arguments)


def run_line(line, slow):
    match shlex.split(line, comments=True):
        case ["cellular-dsa", *arguments]:
            if ">" in arguments:
                arguments = arguments[: arguments.index(">")]
            if slow:
                parse_only(arguments)
            else:
                assert not app(arguments, standalone_mode=False), line
        case ["make", target]:
            assert f"\n{target}:" in (ROOT / "Makefile").read_text()
        case ["python", script, *_] if script.endswith(".py"):
            assert Path(script).exists() or (ROOT / script).exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_of_a_page_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    namespace = {"__name__": "__main__"}
    for slow, language, title, code in FENCE.findall(page.read_text("utf-8")):
        code = textwrap.dedent(code)
        if title:
            Path(title).write_text(code, "utf-8")
        elif language == "python":
            compiled = compile(code, page.name, "exec")
            if not slow:
                exec(compiled, namespace)
        elif language == "bash":
            for line in code.replace("\\\n", " ").splitlines():
                run_line(line, slow)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_of_a_page_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", FENCE.sub("", page.read_text("utf-8")))
    assert [target for target in targets if not (page.parent / target).exists()] == []
