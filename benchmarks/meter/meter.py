#!/usr/bin/env python3
"""The yardstick: what one inference of a compiled model costs, and whether it is exact.

    meter.py MODEL.tflite C_FOLDER cortex-m4|cortex-m55

Builds C_FOLDER (the C interface in docs/formats.md) bare-metal, runs it on QEMU 7.2, compares every
output byte with TensorFlow Lite Micro's reference kernels, and prints one JSON object.
Needs numpy, tflite-micro, gcc, arm-none-eabi-gcc and qemu-system-arm.
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from tflite_micro.python.tflite_micro import runtime
from tflite_micro.tensorflow.lite.micro.python import schema_py_generated as schema

Frames = list[list[bytes]]

HERE = Path(__file__).resolve().parent
CPUS = {
    "cortex-m4": ("mps2-an386", ["-mcpu=cortex-m4", "-mfpu=fpv4-sp-d16"]),
    "cortex-m55": ("mps3-an547", ["-mcpu=cortex-m55"]),
}


def run(*command: object) -> str:
    done = subprocess.run([str(c) for c in command], capture_output=True, text=True, timeout=300)
    if done.returncode:
        sys.exit(f"{command[0]} failed: {(done.stdout + done.stderr)[-1500:]}")
    return done.stdout + done.stderr


def make_inputs(shape: tuple[int, ...], zero_point: int, seed: int) -> np.ndarray:
    """Uniform noise, three Gaussian levels, both rails and silence."""
    rng = np.random.default_rng(seed)
    frames = [rng.integers(-128, 128, shape)]
    frames += [rng.normal(zero_point, spread, shape).round() for spread in (4, 15, 50)]
    frames += [np.full(shape, level) for level in (-128, 127, zero_point)]
    return np.clip(frames, -128, 127).astype(np.int8)


def reference(model: Path, seed: int) -> tuple[Frames, Frames]:
    """For each test frame, the bytes of every input tensor and of every output tensor."""
    graph = schema.Model.GetRootAs(model.read_bytes()).Subgraphs(0)
    interpreter = runtime.Interpreter.from_file(str(model), arena_size=1 << 23)
    columns = []
    for i in range(graph.InputsLength()):
        details = interpreter.get_input_details(i)
        zero_point = int(details["quantization_parameters"]["zero_points"][0])
        columns.append(make_inputs(tuple(details["shape"]), zero_point, seed + i))
    inputs, outputs = [], []
    for frame in zip(*columns, strict=True):
        for i, tensor in enumerate(frame):
            interpreter.set_input(tensor, i)
        interpreter.invoke()
        inputs.append([tensor.tobytes() for tensor in frame])
        outputs.append([interpreter.get_output(i).tobytes() for i in range(graph.OutputsLength())])
    return inputs, outputs


def sizes(frames: Frames) -> str:
    return ",".join(str(len(tensor)) for tensor in frames[0])


def build(source: Path, cpu: str, inputs: Frames, outputs: Frames, work: Path) -> Path:
    (work / "inputs.bin").write_bytes(b"".join(tensor for frame in inputs for tensor in frame))
    (work / "inputs.S").write_text(
        f'.section .harness.inputs,"aw"\n.global inputs, inputs_end\n'
        f'inputs: .incbin "{work}/inputs.bin"\ninputs_end:\n'
    )
    elf = work / "model.elf"
    run(
        "arm-none-eabi-gcc", *CPUS[cpu][1], "-mthumb", "-mfloat-abi=hard", "-O2", f"-I{source}",
        f"-DINPUT_BYTES={sizes(inputs)}", f"-DOUTPUT_BYTES={sizes(outputs)}",
        "-ffunction-sections", "-fdata-sections", "-nostartfiles", "-Wl,--gc-sections",
        f"-T{HERE / 'link.ld'}", HERE / "harness.c", work / "inputs.S",
        *sorted(source.rglob("*.[cS]")), "-lm", "-o", elf,
    )  # fmt: skip
    return elf


def execute(elf: Path, cpu: str, work: Path) -> str:
    """Run an image that calls meter_start() and meter_stop(); return all that it printed."""
    run("gcc", "-O2", "-shared", "-fPIC", HERE / "plugin.c", "-o", work / "plugin.so")
    address = {n: a for a, n in re.findall(r"(\w+) T meter_(\w+)", run("arm-none-eabi-nm", elf))}
    return run(
        "qemu-system-arm", "-M", CPUS[cpu][0], "-display", "none", "-monitor", "none",
        "-serial", "none", "-semihosting", "-kernel", elf, "-d", "plugin",
        "-plugin", f"{work}/plugin.so,start=0x{address['start']},stop=0x{address['stop']}",
    )  # fmt: skip


def measure(model: Path, source: Path, cpu: str, seed: int = 0) -> dict[str, int | bool | None]:
    inputs, expected = reference(model, seed)
    with tempfile.TemporaryDirectory() as folder:
        elf = build(source, cpu, inputs, expected, Path(folder))
        log = execute(elf, cpu, Path(folder))
        listing = run("arm-none-eabi-size", "-A", elf)
        symbols = run("arm-none-eabi-nm", "-S", elf)
    size = {name: int(n) for name, n in re.findall(r"^\.(\w+) +(\d+)", listing, re.M)}
    arena = int(re.findall(r"^\w+ (\w+) \w arena$", symbols, re.M)[0], 16) - 128
    stack = max(int.from_bytes(bytes.fromhex(h), "little") for h in re.findall(r"stack (\w+)", log))
    costs = np.array(re.findall(r"meter (\d+) (\d+)", log), int).max(axis=0)
    outputs = [bytes.fromhex(h) for h in re.findall(r"output (\w+)", log)]
    return {
        "exact": outputs == [tensor for frame in expected for tensor in frame],
        "instructions": int(costs[0]),
        "cycles": int(costs[1]) if cpu == "cortex-m4" else None,
        "ram": arena + stack + size.get("data", 0) + size.get("bss", 0),
        "flash": size["text"] + size.get("data", 0),
    }


if __name__ == "__main__":
    if len(sys.argv) != 4 or sys.argv[3] not in CPUS:
        sys.exit(__doc__)
    print(json.dumps(measure(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])))
