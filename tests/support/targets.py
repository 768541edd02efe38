"""Builds a model's C with a real compiler, and runs it on this computer or on QEMU."""

from pathlib import Path

import numpy as np

from support.tools import SANITIZERS, STRICT, run

HERE = Path(__file__).parent
ARM = {
    "cortex-m4": ("mps2-an386", ["-mcpu=cortex-m4", "-mfpu=fpv4-sp-d16"]),
    "cortex-m55": ("mps3-an547", ["-mcpu=cortex-m55"]),
}
ARM_GCC = ["arm-none-eabi-gcc", "-std=c99", "-pedantic"]
ARM_CLANG = ["clang", "--target=arm-none-eabi", "-isystem/usr/lib/arm-none-eabi/include"]
HOST_CC = ["cc", "-std=c99", "-pedantic", *SANITIZERS]
LINK = [
    "-nostartfiles",
    "--specs=rdimon.specs",
    "-Wl,--section-start=.vectors=0,-Ttext-segment=0x21000000",
]


def arm_flags(cpu):
    return [*ARM[cpu][1], "-mthumb", "-mfloat-abi=hard"]


def run_on_host(c_folder, frames, compiler=HOST_CC):
    program = c_folder.parent / "driver"
    run(*compiler, *STRICT, f"-I{c_folder}", HERE / "driver.c", c_folder / "model.c", "-o", program)
    return _answers(frames, c_folder.parent, program)


def run_on_arm(c_folder, frames, cpu, compiler=(*ARM_GCC, "-O2")):
    """`compiler` builds the model. GCC builds the rest."""
    folder, sources = c_folder.parent, sorted(c_folder.glob("*.[cS]"))
    run(*compiler, *arm_flags(cpu), *STRICT, "-c", *sources, cwd=folder)
    objects = [folder / f"{source.stem}.o" for source in sources]
    rest = [f"-I{c_folder}", HERE / "driver.c", HERE / "bare_metal.c", *LINK]
    run("arm-none-eabi-gcc", *arm_flags(cpu), *objects, *rest, "-o", folder / "driver")
    quiet = ["-display", "none", "-monitor", "none", "-serial", "none", "-semihosting"]
    return _answers(
        frames, folder, "qemu-system-arm", "-M", ARM[cpu][0], *quiet, "-kernel", "driver"
    )


def _answers(frames, folder, *command):
    frames.tofile(folder / "inputs.bin")
    run(*command, cwd=folder)
    return np.fromfile(folder / "outputs.bin", np.int8).reshape(len(frames), -1)
