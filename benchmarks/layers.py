"""What each layer of a model costs by the meter, beside the compiler's estimate.

layers.py MODEL.tflite [cortex-m4|cortex-m55]
"""

import re
import sys
import tempfile
from pathlib import Path

import numpy as np

from axle_export.compiler.emit import Layer
from axle_export.export import export
from meter import meter

# The meter prints its running totals whenever it passes meter_stop().
TRACE = "void meter_stop(void);\n#define TRACE(...) meter_stop()"


def profile(model: Path, cpu: str, goal: str = "speed") -> list[tuple[Layer, int]]:
    """Each layer with its cycles on the Cortex-M4, or its instructions on the Cortex-M55."""
    with tempfile.TemporaryDirectory() as folder:
        bundle = Path(folder, "bundle")
        layers, source = export(model, bundle, cpu, optimize=goal).layers, bundle / "c/model.c"
        source.write_text(source.read_text().replace("#define TRACE(tensor, values, count)", TRACE))
        inputs, outputs = meter.reference(model, 0)
        elf = meter.build(bundle / "c", cpu, inputs[:1], outputs, Path(folder))
        totals = re.findall(r"meter (\d+) (\d+)", meter.execute(elf, cpu, Path(folder)))
    costs = np.diff(np.array(totals, int)[:-1, int(cpu == "cortex-m4")], prepend=0)
    return list(zip(layers, costs.tolist(), strict=True))


def main(model: str, cpu: str = "cortex-m4") -> None:
    print("| layer | operators | measured | estimated | for each MAC | flash |")
    print("|---|---|" + "--:|" * 4)
    for layer, cost in profile(Path(model), cpu):
        per_mac = f"{cost / layer.macs:.2f}" if layer.macs else ""
        figures = f"{cost:,} | {layer.cost:,} | {per_mac} | {layer.flash_bytes:,}"
        print(f"| {layer.name[-30:]} | {layer.kind} | {figures} |")


if __name__ == "__main__":
    main(*sys.argv[1:3]) if len(sys.argv) > 1 else sys.exit(__doc__)
