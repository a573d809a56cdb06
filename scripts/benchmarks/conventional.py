"""Text to SQL as it is commonly done, to time nl2sql against: the whole schema, ten examples, one query."""

import time
from contextlib import suppress

import llama_cpp

import nl2sql
from nl2sql.agent.replies import read_reply
from nl2sql.errors import QueryError
from nl2sql.models.machine import available_cores
from nl2sql.models.presets import model_file
from nl2sql.trace import Step

EXAMPLES = 10


class Conventional:
    """It borrows nl2sql's index, its reader of replies and its database, none of which slows it."""

    def __init__(self, workspace: nl2sql.Workspace) -> None:
        self._workspace = workspace
        threads = workspace.settings.threads or available_cores()
        self._llama = llama_cpp.Llama(
            str(model_file(workspace.settings.model)),
            n_ctx=4096,
            n_threads=threads,
            n_threads_batch=threads,
            verbose=False,
        )
        workspace._parts.retriever.embed_new("plain")
        tables = workspace._parts.database.execute("SELECT sql FROM sqlite_master WHERE type = 'table'").rows
        self._system = "Answer each question with one SQLite query and nothing else.\n\n" + "\n\n".join(
            definition for (definition,) in tables
        )

    def ask(self, question: str) -> dict:
        began, retriever = time.perf_counter(), self._workspace._parts.retriever
        [vector] = retriever.embedder.embed([question])
        nearest = retriever.with_vectors("plain", lambda index: index.nearest(vector, "plain", EXAMPLES, ()))
        chat = [{"role": "system", "content": self._system}]
        for example in sorted(nearest, key=lambda example: -example.similarity):
            chat.append({"role": "user", "content": example.question})
            chat.append({"role": "assistant", "content": example.sql})
        chat.append({"role": "user", "content": question})

        retrieved, held = time.perf_counter(), self._llama.input_ids[: self._llama.n_tokens].tolist()
        text, first_token = "", 0.0
        for chunk in self._llama.create_chat_completion(chat, max_tokens=256, stream=True):
            first_token = first_token or time.perf_counter()
            text += chunk["choices"][0]["delta"].get("content") or ""
        written, tokens = time.perf_counter(), self._llama.input_ids[: self._llama.n_tokens].tolist()
        written_tokens = len(self._llama.tokenize(text.encode(), add_bos=False))

        step = read_reply(text)
        sql = step.input if isinstance(step, Step) else None
        rows = None
        with suppress(QueryError):
            rows = self._workspace._parts.actions.query(sql or "").rows
        ended = time.perf_counter()
        return {
            "rows": rows,
            "retrieval": retrieved - began,
            "reading": first_token - retrieved,
            "writing": written - first_token,
            "query": ended - written,
            "to the answer": ended - began,
            "tokens read": len(tokens) - written_tokens - llama_cpp.Llama.longest_token_prefix(held, tokens),
            "tokens written": written_tokens,
        }
