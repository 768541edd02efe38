"""axlenode as a user installs it: no extra, no checkout. Run by `make test-wheel`."""

import json
import os
import shlex
import subprocess
import sys
import zipfile

import pytest

from support.manual import README, ROOT, follow, furnish

ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
IMPORT_ALL = """
import importlib, sys
for name in sys.argv[1:]:
    try:
        assert importlib.import_module(name).__file__.startswith(sys.prefix), name
    except ModuleNotFoundError as error:
        print(error.name.partition(".")[0])
"""


def run(*command, cwd, status=0):
    done = subprocess.run(
        command, cwd=cwd, env=ENVIRONMENT, capture_output=True, text=True, timeout=400
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def wheel(home):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", home, ROOT, cwd=home)
    return next(home.glob("*.whl"))


@pytest.fixture(scope="module")
def packed(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist() if name.startswith("axle_")}


@pytest.fixture(scope="module")
def programs(home, wheel):
    """The `bin` of a new environment, at a path that tries the firmware's build."""
    folder = home / "my énvironment"
    run(sys.executable, "-m", "venv", folder, cwd=home)
    run(folder / "bin/python", "-m", "pip", "install", "--no-compile", wheel, cwd=home)
    return folder / "bin"


def test_the_wheel_and_a_git_url_both_bring_every_file_of_the_packages(packed, tmp_path):
    # A repository of the working tree, since what is not yet committed counts too.
    repository, site = tmp_path / "axlenode.git", tmp_path / "site"
    run("git", "init", "--bare", repository, cwd=tmp_path)
    git = ["git", "--git-dir", repository, "--work-tree", ROOT, "-c", "commit.gpgsign=false"]
    run(*git, "add", "--all", cwd=ROOT)
    run(*git, "-c", "user.name=x", "-c", "user.email=x@x.invalid", "commit", "-m", "x", cwd=ROOT)
    names = run(*git, "ls-files", ":(glob)*/axle_*/**", cwd=ROOT).stdout.splitlines()
    sources = {name.partition("/")[2]: (ROOT / name).read_bytes() for name in names}
    assert {"axle_core/shipped/flat/model.tflite", "axle_firmware/node/main.c"} < set(sources)
    assert packed == sources

    install = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile"]
    run(*install, "--target", site, f"git+{repository.as_uri()}", cwd=tmp_path)
    files = (path for path in site.glob("axle_*/**/*") if path.is_file())
    assert {str(path.relative_to(site)): path.read_bytes() for path in files} == sources


def test_only_the_extras_libraries_are_missing(packed, programs, tmp_path):
    files = (name.removesuffix(".py") for name in packed if name.endswith(".py"))
    modules = [file.removesuffix("/__init__").replace("/", ".") for file in files]
    missing = run(programs / "python", "-c", IMPORT_ALL, *modules, cwd=tmp_path).stdout.split()
    assert set(missing) == {"torch", "sklearn", "pyocd", "asammdf", "pyarrow"}


def test_the_readme_works(programs, tmp_path):
    furnish(tmp_path, README)
    printed = follow(README, tmp_path, programs / "axlenode", ENVIRONMENT)
    assert {"export", "validate", "bench", "diagnose"} <= {line.split()[1] for line in printed}


def test_the_other_model_builds_for_the_other_board(programs, tmp_path):
    def step(command):
        done = run(programs / "axlenode", *command.split(), "--json", cwd=tmp_path)
        return json.loads(done.stdout)

    exported = step("export radius --cpu cortex-m55 --out bundle")
    assert step("build bundle --board mps3-an547")["flash_bytes"] > exported["flash_bytes"]


@pytest.mark.parametrize(
    ("command", "library"),
    [
        ("demo", "torch"),
        ("train . --out model", "torch"),
        ("evaluate flat .", "scikit-learn"),
        ("reproduce", "torch"),
        ("flash . --board nucleo-f429zi", "pyocd"),
    ],
)
def test_a_missing_extra_comes_with_the_command_that_installs_it(
    command, library, programs, tmp_path
):
    done = run(programs / "axlenode", *command.split(), cwd=tmp_path, status=2)
    python, *words = shlex.split(done.stderr.partition("Run: ")[2])
    assert python.startswith(str(programs)) and words[:3] == ["-m", "pip", "install"]
    assert any(word.startswith(f"{library}>=") for word in words)
    assert not any(tmp_path.iterdir())


def test_the_doctor_passes_and_lists_the_missing_extras(programs, tmp_path):
    checkup = json.loads(run(programs / "axlenode", "doctor", "--json", cwd=tmp_path).stdout)
    extras = [check for check in checkup["checks"] if check["subject"].startswith("extra")]
    assert checkup["passed"] and len(extras) == 4
    assert all(not check["passed"] and "pip install" in check["text"] for check in extras)
