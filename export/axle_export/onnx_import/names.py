"""Names by which users know their layers. ONNX Runtime's rewrites keep only those of values."""

import re

import onnx

SCOPES = "pkg.torch.onnx.name_scopes"


class LayerNames:
    def __init__(self, graph: onnx.GraphProto) -> None:
        self._layers: dict[str, str] = {}
        self._automatic: set[str] = set()
        for node in graph.node:
            # The dynamo exporter notes ['', 'block', 'block.conv', 'conv1d_3'] beside the node.
            notes = {note.key: note.value for note in node.metadata_props}
            scopes = re.findall("'([^']+)'", str(notes.get(SCOPES, "")).replace("''", ""))
            for name in node.output:
                layer = "/".join([*scopes[-2:-1], name]) if scopes else node.name
                if layer.startswith("node_"):  # the exporter made it up, and `train` names values
                    layer = name
                self._layers[name] = layer or name
                if name.isdigit() or name in scopes[-1:]:
                    self._automatic.add(name)

    def of_layer(self, node: onnx.NodeProto) -> str:
        return self._layers.get(node.output[0]) or node.name or node.output[0]

    def of_output(self, name: str) -> str:
        """One that the user chose is kept."""
        return self._layers[name] if name in self._automatic else name
