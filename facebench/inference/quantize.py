"""8-bit layers for an exported graph, by ONNX Runtime's static quantisation."""

import logging
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static

from facebench.errors import require
from facebench.geometry import Array

BETWEEN_CONVOLUTIONS = ("Relu", "Add", "Resize", "MaxPool")
BATCH = 16


class _Crops(CalibrationDataReader):
    def __init__(self, crops: Array) -> None:
        self.batches = (crops[at : at + BATCH] for at in range(0, len(crops), BATCH))

    def get_next(self) -> dict[str, Array] | None:
        batch = next(self.batches, None)
        return None if batch is None else {"crops": np.array(batch)}


def quantized(model: onnx.ModelProto, crops: Array) -> onnx.ModelProto:
    """`crops`, (faces, size, size, channels) bytes of training faces, set each map's range."""
    nodes = _nodes_to_quantize(model.graph)
    require(bool(nodes), "this network has no layer that 8 bits would speed up")
    logging.disable(logging.WARNING)  # It advises a pre-processing that the export has done.
    try:
        with TemporaryDirectory() as folder:
            source, result = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
            onnx.save(model, source)
            quantize_static(
                source,
                result,
                _Crops(crops),
                nodes_to_quantize=nodes,
                activation_type=QuantType.QUInt8,
                per_channel=True,
                reduce_range=True,  # Else sums overflow on processors without VNNI.
                extra_options={"OpTypesToExcludeOutputQuantization": ["Gemm"]},
            )
            return onnx.load(result)
    finally:
        logging.disable(logging.NOTSET)


def _nodes_to_quantize(graph: onnx.GraphProto) -> list[str]:
    """The convolutions and what joins them, and the linear layers. Coordinates stay in float32.

    The first convolution has so few input channels that it is faster as it is.
    """
    convolutions = [node.name for node in graph.node if node.op_type == "Conv"][1:]
    names, maps = [], set[str]()
    for node in graph.node:
        joins = node.op_type in BETWEEN_CONVOLUTIONS and maps.intersection(node.input)
        if joins or node.name in convolutions:
            names.append(node.name)
            maps.update(node.output)
        elif node.op_type == "Gemm":
            names.append(node.name)
    return names
