"""Where the networks run."""

import ctypes
import platform

import torch

from gnban_rdl.errors import GnbanError

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # glibc's names


def reuse_freed_memory() -> None:
    """Have glibc keep up to 256 MiB of freed memory. Getting it back for every batch takes a fifth of a CPU step."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, 32 * 2**20)
        libc.mallopt(M_TRIM_THRESHOLD, 256 * 2**20)


def choose_device(name: str | None) -> torch.device:
    """The named device, or a CUDA GPU where there is one."""
    gpus = torch.cuda.device_count()
    usable = ["cpu", *["cuda"] * bool(gpus), *(f"cuda:{index}" for index in range(gpus))]
    if name and name not in usable:
        raise GnbanError(f"There is no device {name} here. Choose from {', '.join(usable)}.")
    return torch.device(name or ("cuda" if gpus else "cpu"))
