"""The command line as a process of its own, with the tests' quick embedder and a scripted model server."""

import ctypes
import os
import sys

PROGRAM = [sys.executable, __file__]


def program_environment(server):
    return os.environ | {"NL2SQL_MODEL": "openai:scripted", "OPENAI_BASE_URL": server.address}


if __name__ == "__main__":
    from conftest import word_vectors
    from nl2sql.cli import main
    from nl2sql.embedding.embedder import SentenceEmbedder

    def embed(_, texts):
        if noise := os.environ.get("LIBRARY_NOISE"):
            print(noise)
            os.write(1, noise.encode())
            ctypes.CDLL(None).puts(noise.encode())
        return word_vectors(texts)

    SentenceEmbedder.embed = embed
    main(prog_name="nl2sql")
