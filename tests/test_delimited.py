"""From the bytes of a CSV or TSV file to its rows."""

import csv
import io
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nl2sql.errors import InputError
from nl2sql.files import DEFAULT_ENCODING, decode, decode_lines
from nl2sql.sheets.readers.delimited import read_delimited, split_lines

FAULTS = Path(__file__).parent / "faults"


def cells_of(grid):
    return [row.cells for row in grid.rows]


def split(text, batch=1000, separator=None):
    lines = io.StringIO(text, newline="").readlines()
    batches = (lines[at : at + batch] for at in range(0, len(lines), batch))
    return split_lines(batches, "t.csv", separator=separator)


@pytest.fixture
def read(tmp_path):
    def read(data, encoding=DEFAULT_ENCODING):
        (tmp_path / "t.csv").write_bytes(data)
        return read_delimited(tmp_path / "t.csv", encoding, None)

    return read


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("utf16.csv", [["Åsen", "10"], ["Birch", "20"]]),
        ("one-column.csv", [["Smith, John"], ["Doe, Jane"], ["Roe, Rick"]]),
        (
            "backslash-quotes.csv",
            [["Ash", 'said "no", twice', "10"], ["Birch", "fine", "20"], ["Cedar", "ok", "30"]],
        ),
        (
            "loose-quotes.tsv",
            [
                *(['"Best" of spring', "10"], ["Plain", "20"], ['"Late night', "30"]),
                *(["Other", "40"], ['Single 12"', "50"], ["Last", "60"]),
            ],
        ),
    ],
)
def test_files_as_agencies_send_them(name, rows):
    grid = read_delimited(FAULTS / name, DEFAULT_ENCODING, None)
    assert (cells_of(grid)[1:], grid.doubts) == (rows, [])


@pytest.mark.parametrize("saved", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("named", [DEFAULT_ENCODING, "latin-1", "utf-16"])
def test_a_byte_order_mark_wins_over_the_name(read, saved, named):
    data = "\ufefftown\r\nÅsen\r\n".encode(saved)
    grid = read(data, named)
    assert (cells_of(grid), grid.doubts) == ([["town"], ["Åsen"]], [])
    assert decode(data, "t", named) == "town\r\nÅsen\r\n"


@pytest.mark.parametrize("encoding", ["latin-1", "cp1252", "mac-roman", "cp437", "utf-16", "utf-32", "utf_8"])
def test_an_encodings_name_means_what_it_does_in_python(encoding):
    data = "aé".encode(encoding) if "utf" in encoding else b"a\x80\xe9"
    assert decode(data, "t", encoding) == data.decode(encoding)


@pytest.mark.parametrize(
    ("data", "encoding", "message"),
    [
        (b"a\n" * 40_000 + b"Zo\xeb\n", "utf-8", "not utf-8 text, near .*Zo"),
        (b"a\nZo\xc3", "utf-8", "not utf-8 text"),
        (b"a\n\x81", "cp1252", "not cp1252 text"),
        (b"a\n\xe9", "ascii", "not ascii text"),
        ("a,b\n".encode("utf-16")[:-1], "utf-8", "not utf-8 text"),
        ("a,b\n".encode("utf-16-le"), "utf-8", "zero bytes"),
        (b"a", "hex", "no text encoding"),
        (b'[{"a": 1}]', "utf-8", "ends in .json"),
    ],
    ids=range(8),
)
def test_bad_bytes_are_an_error(read, data, encoding, message):
    with pytest.raises(InputError, match=message):
        cells_of(read(data, encoding))


@given(st.lists(st.text("aé😀", max_size=3)), st.sampled_from(["\n", "\r\n", "\r"]), st.integers(6, 9))
def test_lines_are_whole_wherever_a_chunk_ends(texts, end, limit):
    lines = [text + end for text in texts]
    batches = decode_lines(io.BytesIO("".join(lines).encode()), "t", None, limit)
    assert [line for batch in batches for line in batch] == lines


def test_utf8_that_is_read_as_latin_1_is_doubted(read):
    text = "n,name\n1,Larraín\n"
    for data, advice in (
        (text.encode(), "--encoding utf-8"),
        (text.encode() + b"2,Zo\xeb\n", "one encoding"),
    ):
        grid = read(data, "latin-1")
        cells_of(grid)
        [doubt] = grid.doubts
        assert "line 2: read as latin-1, but it looks like UTF-8" in doubt.message
        assert (advice in doubt.message, doubt.positions) == (True, {1})
    grid = read(text.encode("latin-1"), "latin-1")
    assert (cells_of(grid)[1], grid.doubts) == (["1", "Larraín"], [])


@pytest.mark.parametrize(
    ("text", "separator"),
    [
        ("Report, part one\n" * 30 + "\n" + "town;fines\n" + "Ash;1\n" * 40, ";"),
        ("A title\n" * 200 + "town|fines\nAsh|1\nBirch|2\n", "|"),
        ("town\tfines\nAsh\t1\nBirch\t2\n" + "Note: counts are low, as ever; see below.\n" * 60, "\t"),
        ("Title\ntown;fines\nAsh;1\nBirch;2\n" + "Counts are low, as ever.\nSee below.\n" * 30, ";"),
        ("a;b\n1,5;2\n3,5;4\n\nc;d;e\n1,5;x;y\n2,5;x;y\n\nf;g;h;i\n1,5;x;y;z\n", ";"),
        ("1,5;2,5\n3,5;4,5\n", ";"),
        ("Name;Betrag, EUR\nA;1,5\nB;2,5\n", ";"),
        ("name, tags\nAl, a|b\nBo, c|d\nCy, e\n", ","),
        ('question,sql\nHow?,"SELECT\n\ta,\n\tb\nFROM\n\tt;"\n', ","),
        ("Title\nname, pay\nAl, 5\nBo, 6\n", ","),
        ("name;\nAl;\nBo;\n", ";"),
        ("a,b\nx,y\n\nNotes\n" + "Counts are low, as ever.\n" * 9, ","),
        ("a, b\nx, 1\n\nNotes\n" + "Counts are low, as ever.\n" * 9, ","),
        ("Title\n1,2,3\n4,5,6\n", ","),
    ],
    ids=range(14),
)
def test_the_separator_is_found(text, separator):
    grid = split(text)
    assert (grid.separator, max(map(len, cells_of(grid))) > 1) == (separator, True)


@pytest.mark.parametrize(
    "text",
    [
        "amount\n1,200\n950\n3,400\n",
        "day\nJan 5, 2020\nFeb 6, 2021\n",
        "Staff, 2024\n\nname\nCher\nSmith, John\nPrince\n",
        "tags\na\nb;c\nd;e\nf\ng\nh\n",
        "name\n" + "Cher\n" * 600 + "Smith, John\n",
    ],
    ids=range(5),
)
def test_one_column_is_not_split(text):
    assert cells_of(split(text)) == [[line] if line else [] for line in text.splitlines()]


def test_a_separator_that_is_set_splits_any_line():
    assert cells_of(split("name\nSmith, John\n", separator=",")) == [["name"], ["Smith", "John"]]


@pytest.mark.parametrize("above", [1, 601])
@pytest.mark.parametrize(
    ("written", "cell"),
    [
        ('"Best" of spring', '"Best" of spring'),
        ('"Best" of "spring"', '"Best" of "spring"'),
        ('"Late night', '"Late night'),
        ('"a, b" ', "a, b"),
        ('"said "no", twice"', 'said "no", twice'),
        ('"a 12" pipe, bent"', 'a 12" pipe, bent'),
        ('"said "no"\nand left"', 'said "no"\nand left'),
        (r'"12\""', '12"'),
        (r'"a \", b"', 'a ", b'),
        ('"said \\"no\\"\nand left"', 'said "no"\nand left'),
        (r'"C:\new\"', "C:\\new\\"),
        ('"12 Main St\nLeeds, UK"', "12 Main St\nLeeds, UK"),
    ],
)
def test_any_quoting_at_any_depth(above, written, cell):
    grid = split("id,text,n\n" + "1,a,2\n" * above + f'3,{written},4\n5,"b, c",6\n', batch=3)
    *rows, odd, last = grid.rows
    assert (len(rows), odd.cells, last.cells) == (above + 1, ["3", cell, "4"], ["5", "b, c", "6"])
    assert (odd.number, last.number, grid.doubts) == (above + 2, above + 3 + cell.count("\n"), [])


@pytest.mark.parametrize(
    ("text", "count", "problem"),
    [
        ('id\tsize\n1\t"big\n2\tsmall\n\n3\t12"\n', 5, "are read as rows"),
        ('a,b\n"x,y\nz,w\nu,v"\n', 4, "are read as rows"),
        ('a,b\nx,"y\nz,w\nu,v"\n', 2, "may swallow the next rows"),
        ('a,b\n1,"cut sh', 2, "never closed"),
        ('a,b,c\n1,"cut\nsh', 3, "never closed"),
    ],
)
def test_a_quote_that_may_swallow_rows_is_doubted(text, count, problem):
    grid = split(text)
    assert len(cells_of(grid)) == count
    assert [("line 2:" in doubt.message, problem in doubt.message) for doubt in grid.doubts] == [(True, True)]


@given(st.lists(st.text('ab" ', max_size=4), max_size=8), st.sampled_from(",\t"), st.integers(1, 4))
def test_stray_quotes_never_swallow_a_row(texts, separator, batch):
    lines = [separator.join([str(n), text, "7"]) + "\n" for n, text in enumerate(["text", *texts])]
    rows = cells_of(split("".join(lines), batch))
    assert [(row[0], row[-1]) for row in rows] == [(str(n), "7") for n in range(len(lines))]


@given(st.lists(st.tuples(*[st.text('a1,;"\\\n\r\t', max_size=5)] * 3)), st.sampled_from(",;\t"))
def test_standard_text_reads_back_or_is_doubted(records, separator):
    rows, text = [["x", "y", "z"], *map(list, records)], io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    grid = split(text.getvalue(), 2, separator)
    assert cells_of(grid) == rows or grid.doubts
