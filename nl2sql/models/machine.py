"""What this computer can run."""

import joblib
import psutil

# A machine sold with 16 GB reports a little less.
_LARGE_MEMORY = 15 * 2**30


def available_cores() -> int:
    """Cores that this process may use. llama.cpp's own count ignores affinity and container quotas."""
    return int(joblib.cpu_count())


def suits_a_large_model() -> bool:
    import llama_cpp

    fast = available_cores() >= 8 or llama_cpp.llama_supports_gpu_offload()
    return fast and psutil.virtual_memory().total >= _LARGE_MEMORY
