"""A GGUF model in parts, such as `m-00001-of-00002.gguf`. Given the first, llama.cpp finds the rest."""

import re
from pathlib import Path

from nl2sql.errors import ModelError

_PART = re.compile(r"(?P<stem>.+)-\d{5}-of-(?P<count>(?!0{5})\d{5})\.gguf")


def part_names(name: str) -> list[str]:
    """Every file of the model, in order, given any one of them."""
    if not (part := _PART.fullmatch(name)):
        return [name]
    return [f"{part['stem']}-{n:05}-of-{part['count']}.gguf" for n in range(1, int(part["count"]) + 1)]


def whole_name(name: str) -> str:
    """What the model's file would be called if it were not split."""
    return f"{part['stem']}.gguf" if (part := _PART.fullmatch(name)) else name


def part_files(path: Path) -> list[Path]:
    """As `part_names`, for a model on disk, which must be whole."""
    files = [path.parent / name for name in part_names(path.name)]
    if missing := next((file for file in files if not file.is_file()), None):
        why = f" The model is split into {len(files)} files, and needs them all." if len(files) > 1 else ""
        raise ModelError(f"The model file {missing} does not exist.{why}")
    return files
