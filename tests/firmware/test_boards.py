"""What can be checked of a real board without one."""

import re
import shutil
import zipfile
from contextlib import nullcontext
from importlib.resources import files
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
from pyocd.core import exceptions

from axle_core.errors import CheckError, InputError
from axle_export.tflite.reader import read_tflite
from axle_firmware import flash as programming
from axle_firmware.board import Board
from axle_firmware.emulator import emulate
from axle_host.flashing import flash
from support.targets import arm_flags
from support.tools import axlenode, run

NUCLEO = Board.named("nucleo-f429zi")
FLASH_START = 0x0800_0000


def svd_facts():
    """Each register's address, each field's bits, and each interrupt's number, by name."""
    with zipfile.ZipFile(files("pyocd") / "debug/svd/svd_data.zip") as archive:
        device = ElementTree.fromstring(archive.read("STM32F429x.svd"))
    peripherals = {each.findtext("name"): each for each in device.iter("peripheral")}
    facts = {
        f"{i.findtext('name')}_IRQ": int(i.findtext("value")) for i in device.iter("interrupt")
    }
    for name, peripheral in peripherals.items():
        for register in peripherals[peripheral.get("derivedFrom", name)].iter("register"):
            title = f"{name}_{register.findtext('name')}"
            address = (peripheral.findtext("baseAddress"), register.findtext("addressOffset"))
            facts[title] = sum(int(part, 16) for part in address)
            for field in register.iter("field"):
                width, offset = (int(field.findtext(key)) for key in ("bitWidth", "bitOffset"))
                own = f"{title}_{field.findtext('name')}"
                facts[own] = bits = 2**width - 1 << offset
                if re.fullmatch(r"RCC_(PLLCFGR_PLL[MNPQ]|CFGR_SWS?)\d", own):  # split by bit
                    facts[own[:-1]] = facts.get(own[:-1], 0) | bits
    return facts


def test_every_register_and_field_is_as_in_the_svd_file():
    ours = {}
    for name, value in re.findall(
        r"#define (\w+_\w+)\S* (.+)", (NUCLEO.folder / "registers.h").read_text()
    ):
        if number := re.fullmatch(r"(?:REGISTER\()?(0x\w+|\d+)\)?", value):
            ours[name] = int(number[1], 0)
        elif field := re.fullmatch(r"(?:BIT\(|FIELD\(value, )(\d+)(?:, (\d+))?\)", value):
            ours[name] = 2 ** int(field[2] or 1) - 1 << int(field[1])
    facts = svd_facts()
    assert len(ours) > 80 and ours == {name: facts.get(name) for name in ours}


def test_the_slots_lie_in_sectors_of_their_own_beyond_any_image():
    memory = programming.TARGET[NUCLEO.pyocd_target].MEMORY_MAP
    first = int(re.search(r"FIRST_SLOT = (\w+)", (NUCLEO.folder / "slots.c").read_text())[1], 0)
    regions = [memory.get_region_for_address(first + slot * 0x10000) for slot in range(2)]
    assert [region.start for region in regions] == [first, first + 0x10000]
    assert first >= FLASH_START + (1 << 20) and all(r.sector_size >= 0x10000 for r in regions)


def test_with_no_probe_flash_says_so_at_once_and_runs_no_script(shipped_bundle, tmp_path):
    (tmp_path / "pyocd_user.py").write_text("open('ran', 'w')")
    (tmp_path / "pyocd.yaml").write_text("{ not: [valid")
    done = axlenode("flash", shipped_bundle, "--board", NUCLEO.name, cwd=tmp_path)
    assert (done.returncode, done.stderr[:25]) == (2, "Error: No debug probe is ")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("start", [0x0820_0000 - 2, 0x2000_0000, FLASH_START - 2])
def test_bytes_outside_the_flash_are_refused(start):
    programming.check_ranges(NUCLEO, [(FLASH_START, bytes(1 << 20))])
    with pytest.raises(InputError, match="outside the flash"):
        programming.check_ranges(NUCLEO, [(start, bytes(4))])


@pytest.fixture
def chip(monkeypatch):
    """Stands in for pyOCD's session and loader."""
    chip = SimpleNamespace(memory=bytearray(1 << 20), worn=None, asleep=False, options=None)

    def session(probe, options):
        chip.options = options
        if chip.asleep and options["connect_mode"] != "under-reset":
            raise exceptions.ProbeError("STLink error (9): Get IDCODE error")
        target = SimpleNamespace(
            reset_and_halt=lambda: None,
            reset=lambda: None,
            read_memory_block8=lambda start, count: chip.memory[start - FLASH_START :][:count],
        )
        return nullcontext(SimpleNamespace(target=target))

    def add_data(start, content):
        chip.memory[start - FLASH_START : start - FLASH_START + len(content)] = content
        if chip.worn:
            chip.memory[chip.worn] ^= 1

    loader = SimpleNamespace(add_data=add_data, commit=lambda: None)
    probes = [SimpleNamespace(unique_id=f"066{name}", description="STLink") for name in "AB"]
    monkeypatch.setattr(programming, "Session", session)
    monkeypatch.setattr(programming, "MemoryLoader", lambda *_, **__: loader)
    monkeypatch.setattr(
        programming.DebugProbeAggregator, "get_all_connected_probes", lambda: probes
    )
    return chip


def test_flash_writes_reads_back_and_asks_the_node(chip, bundle, native_node):
    with emulate(bundle, NUCLEO.name) as node:
        assert flash(bundle, NUCLEO.name, "6a", node.port).board == NUCLEO.name
        assert chip.memory.startswith((bundle / "firmware" / NUCLEO.name / "node.bin").read_bytes())
        assert chip.options.items() >= {"auto_unlock": False, "chip_erase": "sector"}.items()
        other = shutil.copytree(native_node[0], bundle.parent / "other")
        with pytest.raises(CheckError, match="flash is right, but"):
            flash(other, NUCLEO.name, "6a", node.port)


def test_each_failure_of_flashing_has_its_own_message(chip):
    def write(under_reset=False):
        programming.write_flash(NUCLEO, [(FLASH_START, b"image")], None, under_reset)

    with pytest.raises(InputError, match=r"066A.*066B.*--probe"):
        programming.find_probe(None)
    chip.asleep = True
    with pytest.raises(CheckError, match="try --under-reset"):
        write()
    chip.worn = 3
    with pytest.raises(CheckError, match="reads back wrong at 0x08000003"):
        write(under_reset=True)


@pytest.mark.parametrize("for_arm", [False, True])
def test_the_cmake_example(for_arm, shipped_bundle, tmp_path):
    example = Path(__file__).parents[2] / "examples/cmake"
    arm = ["-DCMAKE_SYSTEM_NAME=Generic", "-DCMAKE_C_COMPILER=arm-none-eabi-gcc"]
    flags = " ".join([*arm_flags("cortex-m4"), "--specs=nosys.specs"])
    arm += [f"-DCMAKE_{language}_FLAGS={flags}" for language in ("C", "ASM")]
    run("cmake", "-S", example, "-B", tmp_path, f"-DBUNDLE={shipped_bundle}", *arm * for_arm)
    run("cmake", "--build", tmp_path)
    if for_arm:
        assert b"smlad" in run("arm-none-eabi-objdump", "-d", tmp_path / "example")
    else:
        graph = read_tflite(shipped_bundle / "model.tflite")
        silence = np.full((1, graph.inputs[0].size), graph.inputs[0].int8.zero_point, np.int8)
        expected = graph.outputs[0].int8.dequantize(graph.run([silence])[0]).ravel()
        assert list(map(float, run(tmp_path / "example").split())) == pytest.approx(expected, 1e-4)
