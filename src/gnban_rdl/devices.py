"""Where the networks run."""

import torch

from gnban_rdl.errors import GnbanError


def choose_device(name: str | None) -> torch.device:
    """The named device, or a CUDA GPU where there is one."""
    gpus = torch.cuda.device_count()
    usable = ["cpu", *["cuda"] * bool(gpus), *(f"cuda:{index}" for index in range(gpus))]
    if name and name not in usable:
        raise GnbanError(f"There is no device {name} here. Choose from {', '.join(usable)}.")
    return torch.device(name or ("cuda" if gpus else "cpu"))
