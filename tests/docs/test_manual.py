"""The manual's commands work, and its reference pages say what the program does.

The README's commands run in tests/installed, on the wheel.
"""

import inspect
import pkgutil
import re
import shlex

import click
import pytest
from click.testing import CliRunner

from axle_host.cli import axlenode
from support.manual import DOCS, README, ROOT, blocks, follow, furnish, shell_lines
from support.tools import AXLENODE

COMMANDS = axlenode.commands
REFERENCE = (ROOT / "docs/commands.md").read_text()
FUNCTIONS = (ROOT / "docs/python.md").read_text()
SECTIONS = dict(re.findall(r"^## ([^\n]+)\n(.*?)(?=^## |\Z)", REFERENCE, re.DOTALL | re.MULTILINE))
OPTION = r"--[a-z][a-z0-9-]*"


def options_of(command):
    options = (param for param in COMMANDS[command].params if isinstance(param, click.Option))
    return {name: option for option in options for name in option.opts + option.secondary_opts}


def call(words):
    result = CliRunner().invoke(axlenode, words, catch_exceptions=False)
    assert result.exit_code == 0, f"{words}\n{result.output}"
    return result.stdout


@pytest.mark.parametrize("page", [*filter(shell_lines, DOCS)], ids=lambda page: page.name)
def test_a_page_works_from_top_to_bottom(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    furnish(tmp_path, page)
    assert follow(page, tmp_path, AXLENODE, call=call)
    for code in blocks(page, "python"):
        exec(code, {})


@pytest.mark.parametrize("page", [README, *DOCS], ids=lambda page: page.name)
def test_a_page_names_only_real_commands_options_goals_and_links(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)
    goals = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    for line in shell_lines(page) + re.findall(r"`([^`]+)`", prose):
        if found := re.match(rf"(?:axlenode )?({'|'.join(COMMANDS)})\s", line):
            assert set(re.findall(OPTION, line)) <= {*options_of(found[1]), "--help"}, line
        if found := re.match(r"axlenode (\w+)", line):
            assert found[1] in COMMANDS, line
        if found := re.match(r"make ([\w-]+)", line):
            assert found[1] in goals, line
        if "pip install" in line:  # an index would give somebody else's package of that name
            words = shlex.split(line, comments=True)
            assert not any(re.fullmatch(r"axlenode(\[.*\])?([<=>].*)?", w) for w in words), line
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.+)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).replace(" ", "-").lower() for t in titles]


@pytest.mark.parametrize("command", COMMANDS)
def test_the_reference_has_each_option_with_its_choices_and_default(command):
    (text,) = (text for title, text in SECTIONS.items() if command in re.split(", | and ", title))
    options = options_of(command)
    shared = {*re.findall(OPTION, SECTIONS["Options for recordings"]), "--json", "--baud"}
    synopsis = re.search(rf"`{command}\b[^`]*`", text)[0]
    shown = dict(re.findall(rf"({OPTION})(?: ([a-z0-9][^\s\])`]*))?", synopsis))
    assert set(options) - shared <= set(shown) <= set(options)
    for name, value in shown.items():
        option = options[name]
        if "|" in value:
            choices = option.make_metavar(click.Context(COMMANDS[command])).strip("[]")
            assert value == choices, name
        elif value and not option.required:
            stated = re.search(r"default: (\w+)", option.help)
            assert value == (stated[1] if stated else str(option.default)), name


def test_the_reference_says_which_commands_take_the_shared_options():
    recording = set(re.findall(OPTION, SECTIONS["Options for recordings"]))
    readers = {name for name in COMMANDS if recording <= set(options_of(name))}
    assert set(re.findall(r"`(\w+)`", SECTIONS["Options for recordings"])) == readers
    silent = re.search(r"((?:`\w+`,?\s(?:and\s)?)+)have no `--json`", REFERENCE)[1]
    assert set(re.findall(r"`(\w+)`", silent)) == {
        name for name in COMMANDS if "--json" not in options_of(name)
    }


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_calls_the_function_that_the_manual_names(command):
    module, name = re.search(rf"\| `{command}` \| `([\w.]+)\.(\w+)\(", FUNCTIONS).groups()
    assert f"from {module} import {name}\n" in inspect.getsource(COMMANDS[command].callback)


@pytest.mark.parametrize(("name", "shown"), re.findall(r"`(axle_[\w.]+)\((.*?)\)`", FUNCTIONS))
def test_a_function_has_a_docstring_and_the_parameters_shown(name, shown):
    function = pkgutil.resolve_name(name)
    parameters = inspect.signature(function).parameters.values()
    assert shown == ", ".join(p.name + "=" * (p.kind is p.KEYWORD_ONLY) for p in parameters)
    assert function.__doc__
