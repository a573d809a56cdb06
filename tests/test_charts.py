"""Which results get a chart, and how it is drawn."""

from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nl2sql.explaining.formats import Format
from nl2sql.reports.chart_drawing import NARROW, WIDE, as_svg, draw
from nl2sql.reports.charts import chart_for, source_line
from nl2sql.runlog.record import Run, SourceFile


def chart_of(columns, rows, **more):
    return chart_for(Run(columns=columns.split(), rows=rows, **more))


def texts(drawing):
    return [shape.text for shape in drawing.shapes if shape.text]


@pytest.mark.parametrize(
    ("columns", "rows", "kind"),
    [
        ("genre count(*)", [["a", 3], [None, -1.5]], "bars"),
        ("n genre", [[3, "a"], [1, "b"]], "bars"),
        ("year n", [[2020, 1], [2021, 2], [2024, 3]], "line"),
        ("month n", [["2020-03", 1], ["2020-02", 2], ["2020-01", 3]], "line"),
        ("day n", [["2020-03-01", 9], ["2020-01-01", 8], ["2020-02-01", 7]], "bars"),
        ("genre n", [["a", 3]], None),
        ("genre n", [["a", 3], ["a", 1]], None),
        ("genre n", [["a", 3], ["b", None]], None),
        ("genre n", [["a", 0], ["b", 0]], None),
        ("genre n", [["a", "1,204"], ["b", "980"]], None),
        ("genre n", [[str(n), n] for n in range(26)], None),
        ("name creator_id", [["a", 3], ["b", 1]], None),
        ("name birthYear", [["a", 1980], ["b", 1990]], None),
        ("height weight", [[170, 60], [180, 70]], None),
        ("name low high", [["a", 1, 2], ["b", 3, 4]], None),
    ],
)
def test_a_chart_is_drawn_only_where_it_suits(columns, rows, kind):
    chart = chart_of(columns, rows)
    assert (chart and chart.kind) == kind
    assert chart_of(columns, rows, truncated=True) is chart_of(columns, rows, mark="wrong") is None


def test_a_fault_takes_the_chart_away_until_it_is_marked_right_and_a_caveat_goes_on_it(league):
    (league.root / "help.yaml").write_text("tables: {player: {caveat: Last season's.}}")
    sound, misread = (
        league.audit(league.query(f"SELECT position, sum({column}) FROM player GROUP BY 1").run_id)
        for column in ("goals", "followers")
    )
    assert ("Last season's." in chart_for(sound).subtitle, chart_for(misread)) == (True, None)
    assert chart_for(league.mark_run(misread.run_id, "right")).kind == "bars"


def test_a_line_names_its_axes_and_points_between_its_ends_and_breaks_at_a_gap():
    rows = [[year, 1000 * (year - 2010)] for year in (2011, 2012, 2013, 2015, 2016)]
    drawing = draw(
        chart_of("year n", rows, labels=["Year", "Jobs"], formats=[Format(), Format(is_amount=True)]), WIDE
    )
    assert {"Year", "Jobs", "0", "2011", "2013", "2015", "2016", "3,000", "6,000"} <= set(texts(drawing))
    assert sum(one.tag == "line" and one.attributes["class"] == "mark" for one in drawing.shapes) == 3


def test_bars_are_as_long_as_their_values():
    bars = [
        one
        for one in draw(chart_of("k n", [["a", 30], ["b", -10], ["c", 20]]), WIDE).shapes
        if one.tag == "rect"
    ]
    widths = [float(one.attributes["width"]) for one in bars]
    assert [width / widths[1] for width in widths] == pytest.approx([3, 1, 2], abs=0.01)
    assert float(bars[1].attributes["x"]) + widths[1] == pytest.approx(
        float(bars[0].attributes["x"]), abs=0.2
    )


@pytest.mark.parametrize(
    ("values", "shown"),
    [
        ([49.96, 50.04], ["49.96%", "50.04%"]),
        ([12.34, 56.78], ["12.3%", "56.8%"]),
        ([0.1 + 0.2, 0.3], ["0.3%"] * 2),
    ],
)
def test_figures_get_more_decimals_only_to_tell_them_apart(values, shown):
    assert list(map(Format(unit="percent", is_rounded=True).telling_apart(values).show, values)) == shown


def test_a_stored_amount_has_separators_and_a_code_has_none(opened):
    workspace = opened("name,visits,case number,fips\na,18123142,20240001,36061\nb,5,20240002,36047\n")
    sql = "SELECT visits, case_number, fips FROM data WHERE name = 'a'"
    run = workspace.audit(workspace.ask(workspace.add("Show a", sql).question).run_id)
    assert run.shown_rows() == [["18,123,142", "20240001", "36061"]]


@settings(max_examples=60)
@given(
    st.lists(st.text(max_size=200), min_size=3, max_size=8, unique=True),
    st.lists(
        st.floats(-1e15, 1e15, allow_subnormal=False) | st.integers(-(10**18), 10**18), min_size=8, max_size=8
    ),
    st.booleans(),
)
def test_any_chart_is_well_formed_and_its_marks_stay_inside(names, values, is_line):
    labels = range(2000, 2000 + len(names)) if is_line else names
    if chart := chart_of("year n", list(map(list, zip(labels, values, strict=False))), labels=names[:2]):
        ElementTree.fromstring(as_svg(chart, names[2]))
        for shape in draw(chart, NARROW).shapes:
            start = float(shape.attributes.get("x") or shape.attributes.get("cx") or 0)
            assert (
                shape.tag == "text"
                or 0 <= start <= start + float(shape.attributes.get("width", 0)) <= NARROW + 1
            )


@pytest.mark.parametrize(
    ("files", "database", "cited"),
    [
        (["data/fines@2024.csv", "towns.csv"], "sheets.db", "fines@2024.csv, towns.csv"),
        ([], "data/fines@2024.db", "fines@2024.db"),
        ([], "postgresql://reader@server:5432/fines?sslmode=require", "fines"),
    ],
)
def test_a_source_goes_by_its_whole_name_and_no_more(files, database, cited):
    sources = [SourceFile(name=name, sha256=None) for name in files]
    run = Run(source_files=sources, settings={"database": database})
    assert source_line(run).startswith(f"Source: {cited}. ")
