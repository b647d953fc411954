"""The parts of a method's identity that its settings do not show."""

from facebench.config.settings import Component, path_settings
from facebench.files import digest
from facebench.formats.images import file_digest
from facebench.methods.pretrained import PretrainedMethod
from facebench.plugins import code_digest


def file_digests(method: Component) -> list[str]:
    """A hash of the content of each file that a setting of the type `Path` names."""
    paths = [getattr(method, name) for name in path_settings(type(method))]
    return [file_digest(path) for path in paths if path is not None and path.is_file()]


def method_code(method: Component) -> str:
    """A hash of all that predicting needs beside the weights. Empty for a built-in method."""
    code = code_digest(type(method))
    return digest(code, file_digests(method)) if isinstance(method, PretrainedMethod) else code
