"""`nl2sql serve` on loopback: many clients at once, and how quick other routes are while the model works."""

import json
import os
import random
import re
import signal
import statistics
import subprocess
import sys
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import count, cycle
from pathlib import Path

import click
import httpx
import psutil

import nl2sql
from benchmark import read_jsonl, scratch_workspace

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from scripted_server import scripted_server

# Each question has its own number, which its answer must give back.
QUESTION = "How many jobs pay less than {}?"
SQL = "SELECT count(*) FROM jobs WHERE pay < {}"
EVENTS = {"Accept": "application/x-ndjson"}


def scripted_reply(seconds: float, body: dict) -> str:
    time.sleep(seconds)
    return SQL.format(re.findall(QUESTION.format(r"(\d+)"), json.dumps(body["messages"]))[-1])


@contextmanager
def served(
    root: Path, model: str, jobs: int = 1, **variables: str
) -> Iterator[tuple[httpx.Client, psutil.Process]]:
    command = [sys.executable, "-m", "nl2sql", "-C", root, "serve", "--port", "0", "--model", model]
    command += ["--jobs", str(jobs)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | variables) as process:
        try:
            address, _, token = process.stdout.readline().split()[-1].partition("/#token=")
            with httpx.Client(base_url=f"{address}/api/v1", timeout=300, trust_env=False) as client:
                client.headers["Authorization"] = f"Bearer {token or os.environ['NL2SQL_TOKEN']}"
                yield client, psutil.Process(process.pid)
        finally:
            process.send_signal(signal.SIGINT)


def ask(api: httpx.Client, question: str, *, streamed: bool) -> tuple[httpx.Response, dict]:
    response = api.post("/ask", json={"question": question}, headers=EVENTS if streamed else {})
    last = json.loads(response.text.splitlines()[-1])
    return response, last.get("result", last)


def crowd(api: httpx.Client, process: psutil.Process, root: Path, clients: int, seconds: int) -> bool:
    ask(api, QUESTION.format(1000), streamed=False)  # Loads the embedder.
    numbers, started = count(1001), time.monotonic()
    end = started + seconds

    def client(seed: int) -> list[tuple[int, int, dict]]:
        chance, got = random.Random(seed), []
        while time.monotonic() < end:
            number = next(numbers)
            response, answer = ask(api, QUESTION.format(number), streamed=chance.random() < 0.5)
            got.append((number, response.status_code, answer))
            if response.status_code == 429:  # Sooner than it is told to, so that the queue stays full.
                time.sleep(chance.random() * int(response.headers["Retry-After"]))
        return got

    with ThreadPoolExecutor(clients) as pool:
        futures, memory = [pool.submit(client, seed) for seed in range(clients)], []
        for _ in range(6):
            time.sleep(seconds / 6)
            memory.append(f"{process.memory_info().rss / 1e6:.0f}")
        requests = [request for future in futures for request in future.result()]
    took = time.monotonic() - started

    statuses = Counter(status for _, status, _ in requests)
    answers = [(number, answer) for number, status, answer in requests if status == 200]
    with nl2sql.open(root) as workspace:
        recorded = {run.run_id for run in workspace.runs(10**6, containing="jobs pay less")[:-1]}
        lost = sum(answer.get("run_id") not in recorded for _, answer in answers)
        mixed = sum(not is_own(workspace, number, answer) for number, answer in answers if not lost)
    print(f"{clients} clients for {seconds} s: {len(requests):,} requests, by status {dict(statuses)}")
    print(f"Answers a second, until the last had come: {len(answers) / took:.2f}")
    print(f"Runs recorded: {len(recorded):,}. Lost: {lost}. Mixed up or unanswered: {mixed}")
    print(f"The server's memory every {seconds / 6:g} s, in MB: {', '.join(memory)}")
    return set(statuses) <= {200, 429} and len(recorded) == len(answers) and not (lost or mixed)


def is_own(workspace: nl2sql.Workspace, number: int, answer: dict) -> bool:
    sql = SQL.format(number)
    wanted = [QUESTION.format(number), sql, workspace.query(sql, log=False).rows]
    both = (answer, workspace.audit(answer["run_id"]).model_dump())
    return all([run["question"], run["sql"], run["rows"]] == wanted for run in both)


def quick_routes(api: httpx.Client, questions: Iterator[str], seconds: int) -> None:
    """One reader calls each in turn, while two clients keep the model from ever being idle."""
    run = ask(api, api.get("/questions").json()[0], streamed=False)[1]["run_id"]
    example = api.get("/examples").json()[0]["id"]
    routes = [
        *(("GET", path, None) for path in ("/about", "/questions", "/runs", "/examples", "/suggestions")),
        *(("GET", f"/runs/{run}{part}", None) for part in ("", "/wording", "/rows.csv")),
        *(("GET", path, None) for path in ("/jobs", "/data", "/table?name=games", "/advice?table=games")),
        *(("GET", path, None) for path in ("/entries", "/entries-suggested", "/gaps", f"/entries/{example}")),
        *(("GET", f"/runs/{run}/{part}", None) for part in ("choices", "records")),
        ("GET", f"/report.html?run={run}", None),
        ("POST", "/drafts", {"question": QUESTION.format(5000), "sql": SQL.format(5000)}),
        ("GET", f"/examples/{example}", None),
        ("GET", "/search?question=most+visited+games", None),
        ("PUT", f"/runs/{run}/mark", {"mark": "right"}),
        ("POST", "/query", {"sql": SQL.format(5000), "log": False}),
    ]
    done, timings = threading.Event(), defaultdict(list)

    def keep_busy() -> None:
        while not done.is_set():
            with api.stream("POST", "/ask", json={"question": next(questions)}, headers=EVENTS) as response:
                any(done.is_set() for _ in response.iter_lines())

    with ThreadPoolExecutor(2) as pool:
        askers, end = [pool.submit(keep_busy) for _ in range(2)], time.monotonic() + seconds
        try:
            while time.monotonic() < end:
                for method, path, body in routes:
                    started = time.monotonic()
                    api.request(method, path, json=body).raise_for_status()
                    timings[f"{method} {path}"].append(1000 * (time.monotonic() - started))
                    time.sleep(0.02)
            assert api.get("/about").json()["jobs"], "The model was idle."
        finally:
            done.set()
        for asker in askers:
            asker.result()
    timings["All"] = [took for times in timings.values() for took in times]
    for route, times in timings.items():
        median, p95 = statistics.median(times), statistics.quantiles(times, n=20, method="inclusive")[-1]
        print(f"  median {median:4.0f} ms, p95 {p95:4.0f} ms, of {len(times):4}: {route}")


def cancelling(api: httpx.Client, questions: Iterator[str]) -> None:
    for after in (0.5, 1, 2, 3):
        with api.stream("POST", "/ask", json={"question": next(questions)}, headers=EVENTS) as response:
            events = map(json.loads, response.iter_lines())
            job = next(event for event in events if event["event"] == "started")["job_id"]
            time.sleep(after)
            started = time.monotonic()
            api.delete(f"/jobs/{job}")
            reason = list(events)[-1]["result"]["reason"] or "It had finished."
            print(f"  Cancelled after {after} s, it ended {time.monotonic() - started:.2f} s later: {reason}")


@click.command()
@click.option("--clients", default=20)
@click.option("--seconds", default=60)
@click.option("--model", help="Time only the other routes and cancelling, beside this real model.")
@click.option("--jobs", default=1, help="As for `serve`.")
@click.option("--reply-seconds", default=0.05, help="How long the scripted model takes.")
def main(clients: int, seconds: int, jobs: int, reply_seconds: float, model: str | None) -> None:
    with scratch_workspace() as workspace:
        workspace.reindex()
        if model:
            demo = read_jsonl(Path(__file__).with_name("demo_questions.jsonl"))
            questions = cycle([record["question"] for record in demo])
            with served(workspace.root, model) as (api, _):
                ask(api, next(questions), streamed=False)  # Loads the model.
                print(f"While {model} answers:")
                quick_routes(api, questions, seconds // 2)
                cancelling(api, questions)
            return
        with scripted_server() as scripted:
            scripted.otherwise, scripted.handle_error = (
                partial(scripted_reply, reply_seconds),
                lambda *_: None,
            )
            with served(workspace.root, "openai:m", jobs, OPENAI_BASE_URL=f"{scripted.address}/v1") as (
                api,
                process,
            ):
                is_sound = crowd(api, process, workspace.root, clients, seconds)
                print("While a scripted model answers:")
                quick_routes(api, map(QUESTION.format, count(10**6)), seconds // 3)
    sys.exit(not is_sound)


if __name__ == "__main__":
    main()
