"""Published model files, from Hugging Face's hub."""

from pathlib import Path

from facebench.errors import MissingDataError


def download(repository: str, file: str, otherwise: str = "") -> Path:
    """The file in the hub's cache on this machine, fetched first if it is not there.

    `otherwise` says what else the user can do if the hub is out of reach.
    """
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(repository, file)
    if isinstance(cached, str):
        return Path(cached)
    try:
        return Path(hf_hub_download(repository, file))
    except Exception as error:
        otherwise = otherwise or "Run this once with a connection, or copy that machine's $HF_HOME."
        raise MissingDataError(
            f"cannot download https://huggingface.co/{repository}/resolve/main/{file} "
            f"({type(error).__name__}). {otherwise}",
            f"{repository} could not be downloaded",
        ) from error
