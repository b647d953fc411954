"""Export of a trained network to ONNX."""

import json
import logging
import warnings
from dataclasses import asdict
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from facebench.datasets.faces import Faces
from facebench.errors import FacebenchError
from facebench.files import writing
from facebench.inference.exported import CHECKSUM_MARK, stamped
from facebench.inference.trained import TrainedAligner, restore_trained
from facebench.methods.network import TorchMethod, as_images
from facebench.methods.output import split_joined
from facebench.pipeline.cache import cached_crops
from facebench.records.weights import pack_keys

NEEDS_EXTRA = 'writing ONNX needs the onnx extra: pip install ".[onnx]" in facebench\'s folder'


class _Graph(nn.Module):
    def __init__(self, method: TorchMethod, aligner: TrainedAligner) -> None:
        super().__init__()
        self.net, self.method, self.aligner = method.net, method, aligner

    def forward(self, crops: Tensor) -> Tensor:
        outputs = self.method.outputs(as_images(crops))
        points: Tensor = split_joined(outputs, self.aligner.training.schemes)[self.aligner.output]
        return points


def fold_batch_norm(network: nn.Module) -> None:
    """Merge each batch norm into the convolution just before it in a `Sequential`."""
    for chain in [module for module in network.modules() if isinstance(module, nn.Sequential)]:
        for index, (first, second) in enumerate(pairwise(list(chain))):
            if isinstance(first, nn.Conv2d) and isinstance(second, nn.BatchNorm2d):
                chain[index], chain[index + 1] = fuse_conv_bn_eval(first, second), nn.Identity()


def export_onnx(
    model: Path,
    path: Path,
    variant: str | None = None,
    scheme: str | None = None,
    calibration: Faces | None = None,
) -> None:
    """The graph maps `crops`, (faces, size, size, channels) bytes, to `points` in crop pixels.

    With `calibration` faces, its layers compute in 8 bits.
    """
    aligner = restore_trained(model, variant, scheme, device="cpu")
    method, crop = aligner.method, aligner.crop
    if not isinstance(method, TorchMethod):
        raise FacebenchError(
            f"{aligner.training.method} is not a torch network, so it has no ONNX form"
        )
    if find_spec("onnxscript") is None:
        raise FacebenchError(NEEDS_EXTRA)
    fold_batch_norm(method.net)
    method.net.to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    example = torch.zeros(3, crop.size, crop.size, crop.channels, dtype=torch.uint8)
    for name in ("torch.onnx", "onnxscript", "onnx_ir"):
        logging.getLogger(name).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.onnx.export(
            _Graph(method, aligner).eval(),
            (example,),
            input_names=["crops"],
            output_names=["points"],
            dynamic_shapes=({0: "faces"},),
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # Stack traces, which hold this machine's paths.
    graph, notes = program.model_proto, [note.kind for note in aligner.notes]
    if calibration is not None:
        from facebench.inference.quantize import quantized

        graph = quantized(graph, cached_crops(calibration, calibration.boxes, crop))
        notes.append("8-bit")
    metadata = {
        "facebench": json.dumps(aligner.training.content()),
        "crop": json.dumps(asdict(crop)),
        "usual_extent": json.dumps(aligner.usual_extent().tolist()),
        "variant": aligner.output.variant,
        "scheme": aligner.output.scheme,
        "primary_variant": aligner.primary_variant,
        "seen": pack_keys(aligner.seen),
        "other_code": aligner.other_code,
        "notes": " ".join(notes),
        "checksum": CHECKSUM_MARK.decode() + "0" * 16,
    }
    for key, value in metadata.items():
        graph.metadata_props.add(key=key, value=value)
    with writing(path) as partial:
        partial.write_bytes(stamped(graph.SerializeToString()))
