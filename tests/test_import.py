import csv
import io
import json
import tempfile
from pathlib import Path

import openpyxl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import nl2sql
from nl2sql.curation.exporting import FORMATS
from nl2sql.errors import InputError
from nl2sql.examples.example import question_key
from nl2sql.trace import write_trace
from strategies import any_trace

Q1, S1 = "How many cities, in all?", "SELECT count(*) FROM city"
Q2, S2 = "Où est Austin?", "SELECT city_name, state_name\nFROM city WHERE city_name = 'austin'"
PAIRS = [(Q1, S1), (Q2, S2)]


def records(question="question", sql="sql", **more):
    return [{question: q, sql: s, **more} for q, s in PAIRS]


def table(rows, **options):
    text = io.StringIO()
    csv.writer(text, **options).writerows(rows)
    return text.getvalue()


def workbook(*sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def lines(items):
    return "".join(json.dumps(item, ensure_ascii=False) + "\n" for item in items)


def yaml_list(question="question", indent=""):
    return "".join(f"{indent}- {question}: {q}\n{indent}  sql: {json.dumps(s)}\n" for q, s in PAIRS)


def import_file(workspace, name, content, **options):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return workspace.import_examples(name, **options)


def stored(workspace):
    return sorted((example.question, example.sql) for example in workspace.examples())


ROWS = [("question", "sql"), *PAIRS]
VANNA = [
    *records(sql="content", training_data_type="sql", id="1-sql"),
    {"question": None, "content": "CREATE TABLE t (x)", "training_data_type": "ddl", "id": "2-ddl"},
]
CHAT = [
    {
        "question": q,
        "prompt": [
            {"role": "user", "content": f"Question: {q}"},
            {"role": "assistant", "content": f"Action: sql-query\nAction Input 1: ```{s}```"},
        ],
    }
    for q, s in PAIRS
]
FILES = {
    "plain.jsonl": lines(records(id=7, template=3)),
    "windows.jsonl": "\ufeff" + lines(records("Question", "SQL")).replace("\n", "\r\n\r\n"),
    "lines-really.json": lines(records()),
    "list.json": json.dumps(records(), indent=2),
    "curly.json": json.dumps(records()).replace('"question"', "“question”"),
    "no-ending": json.dumps({"examples": records()}),
    "list.yaml": yaml_list(),
    "yaml-really": yaml_list("Question"),
    "plain.csv": table(ROWS),
    "fenced.csv": f"```csv\n{table(ROWS)}```",
    "fenced.jsonl": f"```json\n{lines(records())}```\n",
    "semicolons.csv": table(ROWS, delimiter=";"),
    "hint.csv": "sep=;\n" + table(ROWS, delimiter=";"),
    "unicode.txt": table(ROWS, delimiter="\t").encode("utf-16"),
    "tabs.tsv": table(ROWS, delimiter="\t"),
    "tabs.txt": table(ROWS, delimiter="\t", lineterminator="\n"),
    "title.csv": table(
        [["Questions; and SQL, 2026"], [], [" Question ", "SQL"], PAIRS[0], ["", ""], PAIRS[1]]
    ),
    "crlf-in-cell.csv": table(ROWS, lineterminator="\n").replace("\n", "\r\n"),
    "curly.csv": table(ROWS).replace("'austin'", "‘austin’"),
    "spaced.csv": table(ROWS, quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "joined.csv": table([*ROWS[:2], ROWS[0], ROWS[2]]),
    "plain.xlsx": workbook(ROWS),
    "sheets.XLSX": workbook(
        [["Read me"]], [["Title"], [], [None, "SQL", "Question"], [None, S1, Q1]], ROWS[::2]
    ),
    "traces.txt": "".join(f"Question: {q}\nAction: sql-query\nAction Input: {s}\n" for q, s in PAIRS),
    "spider.json": json.dumps([record | {"sql": {"select": []}} for record in records(sql="query")]),
    "vanna.csv": table([["", *VANNA[0]], *([n, *row.values()] for n, row in enumerate(VANNA))]),
    "vanna-api.json": json.dumps({"type": "df", "id": "training_data", "df": json.dumps(VANNA)}),
    "vanna-faiss.json": json.dumps([*records(ddl=None), {"documentation": "A note", "sql": None}]),
    "vanna-azure.json": json.dumps([*records(sql="content", type="sql"), {"content": "x", "type": "ddl"}]),
    "vanna-2.jsonl": lines(
        [
            {"memory_id": "1", "question": Q1, "tool_name": "run_sql", "args": {"sql": S1}, "success": True},
            {"question": Q2, "tool_name": "run_sql", "args_json": json.dumps({"sql": S2}), "success": True},
            {"question": "Bad?", "tool_name": "run_sql", "args": {"sql": "SELECT"}, "success": False},
            {"question": "Plot?", "tool_name": "chart", "args": {"file": "x"}, "success": True},
            {"memory_id": "2", "content": "A note", "timestamp": "2026-01-01"},
        ]
    ),
    "dataherald.json": json.dumps(records("prompt_text", db_connection_id="1", metadata={})),
    "wren.yml": "version: 1\npairs:\n" + yaml_list("nl", "  "),
    "reason-act.yml": f"AVAILABLE_INJECT_PROMPTS: {json.dumps(CHAT)}\nQA: [{{correct_answer: y}}]",
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_examples(workspace, name):
    import_file(workspace, name, FILES[name])
    assert stored(workspace) == PAIRS


def test_wrens_folder_of_notes(workspace, tmp_path):
    (tmp_path / "sql").mkdir()
    for number, (question, sql) in enumerate(PAIRS):
        text = f"---\nnl: {question}\nsql: {json.dumps(sql)}\nsource: user\ntags: [wren]\n---\nNotes: here\n"
        (tmp_path / "sql" / f"{number}.md").write_text(text)
    workspace.import_examples(tmp_path / "sql")
    assert stored(workspace) == PAIRS
    assert workspace.examples()[0].tags == ["wren"]


def test_rows_that_are_not_examples_are_counted_and_vannas_are_marked(cli, workspace, tmp_path):
    (tmp_path / "vanna.csv").write_text(FILES["vanna.csv"])
    assert cli("examples", "import", "vanna.csv").stdout == (
        "Added 2 examples.\nLeft out, as they are not examples: 1 ddl.\n"
    )
    assert len(workspace.examples(tags=["unreviewed"])) == 2
    assert "Added 0 examples, 2 already stored." in cli("examples", "import", "vanna.csv").stdout


MIXED = (
    lines([*records(), {"question": "Bad?", "sql": "SELECT x FROM city"}, {"question": "No SQL?"}])
    + "{oops\n"
)
MIXED += lines([{"question": Q1, "sql": "SELECT 1"}])


def test_an_import_is_all_or_nothing_and_lists_every_bad_row(workspace):
    with pytest.raises(InputError) as raised:
        import_file(workspace, "mixed.jsonl", MIXED)
    assert all(f"mixed.jsonl, line {line}:" in str(raised.value) for line in (3, 4, 5, 6))
    assert stored(workspace) == []
    assert len(workspace.import_examples("mixed.jsonl", skip_invalid=True, dry_run=True).examples) == 2
    assert stored(workspace) == []
    assert len(workspace.import_examples("mixed.jsonl", skip_invalid=True).invalid) == 4
    assert stored(workspace) == PAIRS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "ask,answer\nx,y", "header needs a 'question' and a 'sql'"),
        ("a.csv", "question,sql\nx,SELECT 1, 2", "line 2: the row has more cells"),
        ("a.csv", 'question,sql\nx,"SELECT 1\ny,SELECT 2\n', "line 2: .*must close"),
        ("a.csv", "question,sql,SQL\nx,y,z", "two columns are called 'sql'"),
        ("a.csv", table(ROWS).encode("cp1252"), "a.csv is not utf-8.*--encoding"),
        ("a.json", '[{"question": "x",\n "sql": }]', "line 2"),
        ("a.json", '[{"question": "x", "sql": "SELECT 1", "sql": "SELECT 2"}]', "'sql' appears twice"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.json", "[1]", "record 1: expected a record"),
        ("a.jsonl", '{"question": "\\ud800", "sql": "SELECT 1"}', "record 1"),
        ("a.jsonl", lines([{"question": "x", "sql": f"SELECT '{'é' * 60_000}'"}]), "longer than the limit"),
        ("a.jsonl", "{}\n" * 100_001, "more than the limit"),
        ("a.jsonl", "\n", "no examples"),
        ("a.xlsx", b"PK\x03\x04 broken", "not an xlsx workbook"),
        ("a.xls", b"\xd0\xcf\x11\xe0", "is damaged"),
        ("a.doc", "Dear reader", "no format that can be read"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_file_that_cannot_be_read_names_the_cause(workspace, name, content, message):
    with pytest.raises(InputError, match=message):
        import_file(workspace, name, content)


def test_another_encoding_can_be_named(workspace):
    import_file(workspace, "a.csv", table(ROWS).encode("cp1252"), encoding="cp1252")
    assert stored(workspace) == PAIRS


def test_an_imported_id_cannot_leave_the_folder_or_replace_a_file(workspace, traces):
    (traces / "Taken.txt").write_text("Question: Tables?\nAction: tables")
    rows = [
        record | {"id": name, "trace": None}
        for record, name in zip(records(), ["../out", "taken"], strict=True)
    ]
    report = import_file(workspace, "a.jsonl", lines(rows))
    assert not {"../out", "taken"} & {added.id for added in report.examples}
    assert len(workspace.examples()) == 3


NOT_IN_XLSX = "".join(map(chr, [*range(9), *range(11, 32), 0xFFFE, 0xFFFF]))


@pytest.mark.parametrize("file_format", FORMATS)
@settings(max_examples=25, phases=[Phase.generate])  # Shrinking a failure would take minutes.
@given(st.data())
def test_export_then_import_gives_the_same_store(atlas, embedded, file_format, data):
    trace = any_trace(without=NOT_IN_XLSX if file_format == "xlsx" else "")
    made = data.draw(
        st.lists(trace, min_size=1, max_size=4, unique_by=lambda one: question_key(one.question))
    )
    with tempfile.TemporaryDirectory() as folder:
        first, second = (nl2sql.init(Path(folder, name), atlas) for name in "ab")
        for number, trace in enumerate(made):
            (first.root / "traces" / f"My example {number}.txt").write_bytes(write_trace(trace).encode())
        import_file(second, f"store.{file_format}", first.export_examples(file_format), check=False)
        assert len(first.examples()) == len(made)
        assert second.examples() == first.examples()


def test_text_that_a_workbook_cannot_hold_is_refused_not_changed(workspace):
    workspace.add("A bell\a?", S1)
    with pytest.raises(InputError, match="control characters"):
        workspace.export_examples("xlsx")


def test_a_query_edited_in_a_spreadsheet_wins_over_the_trace_column(cli, workspace):
    cli("add", stdin=f"Question: {Q1}\nThought: Kept.\nAction: sql-query\nAction Input: {S1}")
    edited = workspace.export_examples("csv").replace(b"count(*)", b"count(1)", 1)
    import_file(workspace, "edited.csv", edited, replace=True)
    [step] = workspace.examples()[0].trace.steps
    assert (step.thought, step.input) == ("Kept.", "SELECT count(1) FROM city")


def test_an_exported_cell_is_never_a_formula(cli, workspace, tmp_path):
    workspace.add('=HYPERLINK("x")', "-- all\n" + S1, tags=["@tag"])
    cli("examples", "export", "out.csv")
    cli("examples", "export", "out.xlsx")
    [_, row] = csv.reader(io.StringIO((tmp_path / "out.csv").read_text("utf-8-sig")))
    assert row[1:4] == ['\'=HYPERLINK("x")', "'-- all\n" + S1, "'@tag"]
    assert "f" not in {cell.data_type for cell in openpyxl.load_workbook("out.xlsx").active[2]}
