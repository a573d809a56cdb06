"""What this computer can run."""

import ctypes
from contextlib import suppress
from pathlib import Path

import joblib
import psutil

# A machine sold with 16 GB reports a little less.
_LARGE_MEMORY = 15 * 2**30
_LARGE_CORES = 8
# The 7B model's file is 4.7 GB, and its context goes on the GPU too.
_LARGE_GPU_MEMORY = 6 * 10**9
# Where a container finds its limit, under cgroups 2 and 1.
_MEMORY_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))
# GGML_BACKEND_DEVICE_TYPE_GPU, which leaves out the graphics built into a PC's processor.
_GPU = 1


def available_cores() -> int:
    """Physical cores that this process may use: two threads on one core slow llama.cpp down.

    Its own count ignores affinity and container quotas.
    """
    allowed = int(joblib.cpu_count())
    return min(allowed, psutil.cpu_count(logical=False) or allowed)


def total_memory() -> int:
    """In a container, psutil gives the host's memory."""
    sizes = [psutil.virtual_memory().total]
    for file in _MEMORY_LIMITS:
        with suppress(OSError, ValueError):  # With no limit, the file is missing or says "max".
            sizes.append(int(file.read_bytes()))
    return min(sizes)


def free_memory() -> int:
    return min(psutil.virtual_memory().available, total_memory())


def free_device_memory(kind: int = _GPU) -> list[int]:
    """Of each such device that llama.cpp was built to use. llama-cpp-python does not wrap these calls."""
    from llama_cpp._ctypes_extensions import load_shared_library
    from llama_cpp._ggml import libggml_base_path

    ggml, base = (load_shared_library(name, libggml_base_path) for name in ("ggml", "ggml-base"))
    ggml.ggml_backend_dev_get.restype = ctypes.c_void_p
    sizes = []
    for number in range(ggml.ggml_backend_dev_count()):
        device = ctypes.c_void_p(ggml.ggml_backend_dev_get(ctypes.c_size_t(number)))
        if base.ggml_backend_dev_type(device) == kind:
            free, total = ctypes.c_size_t(), ctypes.c_size_t()
            base.ggml_backend_dev_memory(device, ctypes.byref(free), ctypes.byref(total))
            sizes.append(free.value)
    return sizes


def suits_a_large_model() -> bool:
    if total_memory() < _LARGE_MEMORY:
        return False
    # With a GPU, every layer goes there, so cores cannot make up for a small one.
    gpus = free_device_memory()
    return sum(gpus) >= _LARGE_GPU_MEMORY if gpus else available_cores() >= _LARGE_CORES
