"""This process's place among those that torchrun started. Without torchrun it is rank 0 of 1."""

import atexit
import os


def rank() -> int:
    return int(os.environ.get("RANK", 0))


def world() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))


def share(n: int) -> slice:
    """This rank's part of `n` things. The parts are contiguous, in rank order, and differ by at most one."""
    return slice(n * rank() // world(), n * (rank() + 1) // world())


def start() -> None:
    """Join the other ranks, once. Tensors travel by gloo, or by NCCL where each rank has a GPU of its own."""
    if world() == 1:
        return
    import torch
    import torch.distributed as dist

    if dist.is_initialized():
        return
    own_gpu = torch.cuda.device_count() >= int(os.environ.get("LOCAL_WORLD_SIZE", world()))
    if own_gpu:
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)))
    dist.init_process_group("cpu:gloo,cuda:nccl" if own_gpu else "gloo")
    atexit.register(lambda: dist.destroy_process_group() if dist.is_initialized() else None)
