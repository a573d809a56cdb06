"""The sentence-transformers model itself."""

import logging
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer

log = logging.getLogger(__name__)


def load_original(name: str) -> "SentenceTransformer":
    import transformers
    from huggingface_hub.utils.tqdm import enable_progress_bars
    from sentence_transformers import SentenceTransformer

    # transformers draws a bar even for loading a few megabytes from disk. Downloads should keep theirs.
    transformers.utils.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    enable_progress_bars()
    try:
        # Otherwise the hub is asked for news on every start.
        return SentenceTransformer(name, device="cpu", local_files_only=True)
    except (OSError, ValueError):
        log.info("Downloading the embedder %s. This happens once.", name)
        return SentenceTransformer(name, device="cpu")
