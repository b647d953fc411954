"""ONNX Runtime's sessions."""

from typing import Any

from facebench.errors import FacebenchError, choose

GPU_PROVIDER = "CUDAExecutionProvider"


def _providers(device: str) -> list[Any]:
    """`auto` means the CPU, where networks this small are fastest for one image at a time."""
    import onnxruntime

    kind, _, index = device.partition(":")
    if kind != "cuda" or not (index or "0").isdigit():
        choose("device", device, ["auto", "cpu", "cuda"])
        return ["CPUExecutionProvider"]
    if GPU_PROVIDER not in onnxruntime.get_available_providers():
        raise FacebenchError(
            f"device '{device}' was asked for, but this ONNX Runtime has no CUDA; install "
            "onnxruntime-gpu in place of onnxruntime, or give the model's run folder"
        )
    return [(GPU_PROVIDER, {"device_id": int(index or 0)})]


def open_session(content: bytes, device: str = "cpu") -> Any:
    """On one thread, which is the fastest for one image at a time."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = onnxruntime.InferenceSession(content, options, _providers(device))
    if device.startswith("cuda") and GPU_PROVIDER not in session.get_providers():
        raise FacebenchError(f"device '{device}' was asked for, but ONNX Runtime cannot start it")
    return session
