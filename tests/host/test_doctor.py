import json
import os
import shutil
from importlib import metadata

import pytest

from axle_core import extras
from axle_core.errors import InputError
from axle_firmware.build import build, model_flash_bytes
from axle_host.doctor import EXTRAS, check_port, doctor
from support.tools import axlenode

NOBODY = 65534


@pytest.fixture
def shadow(tmp_path, monkeypatch):
    """Puts a script before the real program of its name, which it may call as `$REAL`."""

    def write(name, script):
        (tmp_path / name).write_text(f"#!/bin/sh\nREAL={shutil.which(name)}\n{script}\n")
        (tmp_path / name).chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path), prepend=":")

    return write


def failures(port):
    return {check.subject: check.text for check in doctor(str(port)).checks if not check.passed}


def test_a_whole_installation_passes(port):
    done = axlenode("doctor", "--port", port, "--json")
    checks = json.loads(done.stdout)["checks"]
    assert done.returncode == 0 and all(check["passed"] for check in checks)
    assert "QEMU emulator version" in done.stdout and f"port {port}" in done.stdout


def test_without_programs_each_message_names_its_package(port, bundle, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    done = axlenode("doctor", "--port", port)
    assert done.returncode == 1
    for packages in ("gcc-arm-none-eabi libnewlib-arm-none-eabi", "qemu-system-arm", "gcc"):
        assert f"apt-get install {packages}" in done.stdout
    with pytest.raises(InputError, match="apt-get install gcc-arm-none-eabi"):
        build(bundle, "nucleo-f429zi")
    assert model_flash_bytes(bundle) is None and not (bundle / "firmware").exists()


def test_a_compiler_without_its_c_library_is_not_blamed_on_the_bundle(port, bundle, shadow):
    shadow("arm-none-eabi-gcc", 'exec $REAL -nostdinc "$@"')
    assert set(failures(port)) == {"compiler for mps3-an547", "compiler for nucleo-f429zi"}
    with pytest.raises(InputError, match=r"string\.h.*libnewlib-arm-none-eabi"):
        build(bundle, "nucleo-f429zi")


def test_an_emulator_too_old_for_a_board_fails_for_that_board(port, shadow):
    shadow("qemu-system-arm", '$REAL "$@" | grep -v an547')
    ((subject, text),) = failures(port).items()
    assert subject == "emulator of mps3-an547" and "7.2 or later" in text


def test_a_port_that_is_not_there_fails(tmp_path):
    assert not doctor(str(tmp_path / "ttyACM9")).passed


@pytest.mark.parametrize(("mode", "mend"), [(0o060, "usermod -aG {} "), (0o000, "udev rule")])
def test_a_port_that_is_not_ours_names_the_mend(mode, mend, port):
    port.chmod(mode)
    if (user := os.getuid()) == 0:  # root may open anything, so it asks as another user
        shutil.chown(port, group="dialout")
        os.setresuid(NOBODY, -1, -1)
    try:
        with pytest.raises(InputError, match=mend.format(port.group())):
            check_port(port)
    finally:
        os.setresuid(user, -1, -1)


def test_the_doctor_knows_every_extra():
    assert {*EXTRAS, "test"} == set(metadata.metadata("axlenode").get_all("Provides-Extra"))


def test_a_library_that_is_too_old_counts_as_missing(tmp_path, monkeypatch):
    (tmp_path / "pyocd-0.1.dist-info").mkdir()
    (tmp_path / "pyocd-0.1.dist-info/METADATA").write_text("Name: pyocd\nVersion: 0.1\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError, match="pip install 'pyocd>="):
        extras.require_extra("flash")


def test_a_bundle_for_another_cpu_builds_with_a_warning(bundle, caplog):
    build(bundle, "mps3-an547")
    assert "--cpu cortex-m55" in caplog.text
