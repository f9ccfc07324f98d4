import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import knnsweep as ks
from knnsweep.datasets.loading import import_file, load_unlabelled
from knnsweep.datasets.tables import delimited, grids, typed


def csv(frame, **options):
    return frame.to_csv(**{"index": False} | options)


def grouped(frame, separator):
    return frame.assign(mass=[f"{mass:,}".replace(",", separator) for mass in frame["mass"]])


SAVED = {
    "plain": csv,
    "semicolons": lambda it: csv(it, sep=";"),
    "decimal comma": lambda it: csv(it, sep=";", decimal=","),
    "quoted decimal comma": lambda it: csv(it, decimal=","),
    "tabs": lambda it: csv(it, sep="\t"),
    "bars": lambda it: csv(it, sep="|"),
    "spaces": lambda it: csv(it, sep=" ", na_rep="?"),
    "byte-order mark": lambda it: "\ufeff" + csv(it),
    "CRLF": lambda it: csv(it, lineterminator="\r\n"),
    "CR": lambda it: csv(it, lineterminator="\r"),
    "all quoted": lambda it: csv(it, quoting=1),
    "quoted and padded": lambda it: csv(it, quoting=1).replace(",", ", "),
    "empty lines": lambda it: csv(it).replace("\n", "\r\r\n"),
    "padded": lambda it: csv(it).replace(",", " ,  "),
    "blank rows": lambda it: "\n" + csv(it).replace("\n", "\n\n,,,\n", 3),
    "trailing separator": lambda it: csv(it).replace("\n", ",\n"),
    "title": lambda it: "Birds seen in 2024, by ring\n\n" + csv(it),
    "padded title": lambda it: "Birds,,,\nExported,2024,,\n,,,\n" + csv(it),
    "comments": lambda it: "# birds\n# 24 rows\n" + csv(it),
    "no header": lambda it: csv(it, header=False),
    "numbered header": lambda it: csv(it, header=["0", "1", "2", "3"]),
    "pandas index": lambda it: csv(it, index=True),
    "shuffled index": lambda it: csv(it.set_axis(np.arange(24) * 7 % 24), index=True),
    "R row names": lambda it: csv(it, index=True, index_label=False, na_rep="NA"),
    "thousands": lambda it: csv(grouped(it, ",")),
    "German thousands": lambda it: csv(grouped(it, "."), sep=";", decimal=","),
    "decomposed accent": lambda it: csv(it).replace("Î", "I\u0302", 1),
}


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("batch_rows", [5, 1000])
def test_the_way_of_saving_changes_nothing(
    way, batch_rows, birds, bird_features, write, monkeypatch
):
    monkeypatch.setattr(delimited, "batch_rows", lambda width: batch_rows)
    data = ks.load(write(SAVED[way](birds)), target=-1)
    assert_array_equal(data.X, bird_features)
    assert list(data.labels) == list(birds["kind"])


@pytest.mark.parametrize(
    "name", ["b.csv.gz", "b.csv.bz2", "b.csv.xz", "b.zip", "b.xlsx", "b.parquet"]
)
def test_the_format_changes_nothing(name, birds, bird_features):
    if name.endswith("xlsx"):
        birds.to_excel(name, index=False, startrow=2, startcol=1)
    elif name.endswith("parquet"):
        birds.set_axis(np.arange(24)[::-1] ** 2).to_parquet(name)
    else:
        birds.to_csv(name, index=False)
    data = ks.load(name, target=-1)
    assert_array_equal(data.X, bird_features)
    assert data.feature_names[:3] == ("wing", "mass", "island=North Rock")


def test_a_missing_list_is_a_gap_in_each_of_its_places(monkeypatch):
    monkeypatch.setattr(typed, "batch_rows", lambda width: 2)
    lists = [[1.5, 2], None, None, None, None, [3, None], [5, 6]]
    pd.DataFrame({"e": lists, "y": 1}).to_parquet("lists.parquet")
    expected = np.array([it or [None, None] for it in lists], float)
    assert_array_equal(ks.load("lists.parquet").X, expected)


def test_every_digit_is_read(write):
    values = np.random.default_rng(0).normal(size=(30, 3)) * [1e-300, 1, 1e300]
    np.savetxt("digits.txt", values, header="a b y")
    data = ks.load("digits.txt")
    assert_array_equal(np.column_stack([data.X.compute(), data.labels]), values)


def test_lines_longer_than_the_longest_cell():
    values = np.random.default_rng(0).normal(size=(2, 5500))
    np.savetxt("wide.txt", values)
    assert_array_equal(ks.load("wide.txt", target=0).X, values[:, 1:])


@pytest.mark.parametrize("batch_rows", [0, 1, 2, 1000])
def test_a_quoted_cell_may_span_lines_and_batches(batch_rows, write, monkeypatch):
    monkeypatch.setattr(delimited, "batch_rows", lambda width: batch_rows)
    text = 'a,y\n1,"two\nlines"\n2,one\n3,one\n'
    assert list(ks.load(write(text)).labels) == ["two\nlines", "one", "one"]
    with pytest.raises(ks.InputError, match="line 6 "):
        ks.load(write(text + "oops,one\n"))


def test_a_name_may_span_lines(write):
    data = ks.load(write('"wing\nlength",y\n1.5,1\n2.5,2\n'))
    assert (data.feature_names, data.X.compute().tolist()) == (("wing length",), [[1.5], [2.5]])


@pytest.mark.parametrize(
    "way", ["plain", "decimal comma", "spaces", "CRLF", "all quoted", "trailing separator"]
)
def test_regular_rows_are_not_split_one_by_one(way, birds, write, monkeypatch):
    monkeypatch.delattr(grids.Layout, "batch")
    text = SAVED[way](birds.replace("North Rock", "North")) + "\n"
    assert len(ks.load(write(text), target=-1).train) == 24


def test_a_table_of_words_shows_its_header(write):
    rows = "red,big,yes\nblue,big,no\nred,small,yes\nblue,small,no\n"
    assert len(ks.load(write("colour,size,class\n" + rows)).train) == 4
    assert len(ks.load(write(rows), target=-1).train) == 4


@pytest.mark.parametrize(
    ("text", "message", "settled_by"),
    [
        ("a,b\n1,2\n3,4\n", "Which column .* target=", {"target": "b"}),
        ("a,b,region\n1,2,x\n3,4,y\n", "Which column", {"target": "b"}),
        ("x,1,2\ny,3,4\nx,5,6\n", "Which column", {"target": 0}),
        ("label,a,class\n1,2,3\n4,5,6\n", "Which column", {"target": "label"}),
        ("a;y\n1,234;1\n2,500;2\n", "decimal=", {"decimal": ","}),
        ("a;y\n1.234;1\n2.500;2\n", "decimal=", {"decimal": "."}),
        (
            "7,oops,3,a\n1,2,3,b\n4,5,6,a\n",
            "header=True or header=False",
            {"header": True, "target": -1},
        ),
        ("a,y\n1,1\n\n2,2\noops,3\n", "line 5 of table.csv has 'oops'", {"gaps": "oops"}),
        ("a,y\n1,1\n2,2\n3,oops\n", "line 4 .* 'oops'", {"categorical": "y"}),
        ("a,y\n2,1\n4,2\nmore,1\n", "categorical='a'", {"categorical": "a"}),
        ("a,b,y\n5%,1,1\n7%,2,2\n", "line 2 .* '5%'", {"ignore": "a"}),
        ("a,y\n1,1\ninf,2\n", "infinite in line 3", {"gaps": "inf"}),
        ("a,y\nü,1\nö,2\nü,2\n".encode("cp1252"), "text_encoding=", {"text_encoding": "cp1252"}),
        ("2019,2020,2021\n5,3,1\n4,9,2\n", "header=True", {"header": True, "target": "2021"}),
        ("a:y\n1:2\n3:4\n", "Which column", {"separator": ":"}),
    ],
)
def test_doubt_names_the_option_that_settles_it(text, message, settled_by, write):
    with pytest.raises(ks.InputError, match=message):
        ks.load(write(text))
    assert len(ks.load(write(text), **settled_by).train) >= 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a,y\n", "no rows"),
        ("a,b,y\n1,2,3\n4,5,6\n1,2,3\n7,8\n", "2 cells in line 5"),
        ("a,b,y\n1,2,3\n4,5,6,7\n1,2,3\n1,2,3\n", "4 cells in line 3"),
        ('a,y\n1,x\n2,"x\n3,z\n4,z\n', "quote in line 3"),
        ("y,a\nx,1\nz,2\nTotal,3\n", "sum up"),
        ("a,y\n1,\n2,NA\n", "No row .* has a target"),
        ("y\n1\n2\n", "no column left"),
        ("1," * 100_001, "limit of 100,000"),
        ("a,y\n" + "".join(f"c{row % 1001},1\n" for row in range(3000)), "limit is 1,000"),
    ],
    ids=lambda value: value[:20],
)
def test_broken_tables_are_refused(text, message, write):
    with pytest.raises(ks.InputError, match=message):
        ks.load(write(text))


def test_a_stray_word_in_a_late_batch_is_found(write, monkeypatch):
    monkeypatch.setattr(delimited, "batch_rows", lambda width: 50)
    with pytest.raises(ks.InputError, match=r"line 402 .* 'x'"):
        ks.load(write("a,y\n" + "1.5,2\n" * 400 + "x,2\n"))


def test_control_characters_do_not_reach_the_terminal(write):
    data = ks.load(write("\x1b[2Ja,y\nx,1\nx,2\nz,2\n"))
    assert "\\x1b[2Ja" in str(data)
    assert "\x1b" not in str(data)


def test_identifiers_and_dates_are_left_out_aloud(birds):
    extra = {
        "bird_id": np.arange(24) // 2,
        "ring": [f"R{row}x" for row in range(24)],
        "seen": np.tile(["2024-01-05", "2024-02-07"], 12),
        "order": np.arange(1, 25),
    }
    birds.assign(**extra).to_csv("birds.csv", index=False)
    data = ks.load("birds.csv", target="kind")
    assert data.train.shape[1] == 5
    assert all(repr(name) in " ".join(data.notes) for name in extra)
    chosen = ks.load("birds.csv", target="kind", features=["order", 1])
    assert chosen.feature_names == ("order", "mass")
    assert ks.load("birds.csv", target="KIND", ignore=["island", "0"]).feature_names == ("mass",)


def test_gap_words_depend_on_the_column(write):
    data = ks.load(write("a,b,y\nNone,None,NA\n-9,x,1\n2,None,2\n3,?,1\n"), gaps=-9)
    assert_array_equal(data.X, [[np.nan, 0, 1], [2, 1, 0], [3, np.nan, np.nan]])
    assert "Dropped 1 row of table.csv with no target." in data.notes
    assert list(ks.load(write("a,y\n1,NA\n2,EU\n"), gaps="").labels) == ["NA", "EU"]


def test_true_and_false_are_one_column(write):
    assert_array_equal(ks.load(write("a,y\nTRUE,1\nFalse,2\n,3\n")).X, [[1], [0], [np.nan]])


def test_look_alike_classes_are_pointed_out(write):
    assert "'Gull' and 'gull'" in str(ks.load(write("a,y\n1,gull\n2,Gull\n")))


def test_long_group_numbers_stay_apart(write):
    text = "a,g,y\n1,9007199254740993,1\n2,9007199254740992,2\n"
    assert len(set(ks.load(write(text), groups="g").group_labels)) == 2


def test_a_vast_range_of_columns_is_refused(write):
    with pytest.raises(ks.InputError, match="limit of 100,000"):
        ks.load(write("a,y\n1,2\n"), features=range(10**10))


def test_several_targets(birds):
    birds.dropna().to_csv("birds.csv", index=False)
    data = ks.load("birds.csv", target=["mass", "wing"])
    assert_array_equal(data.labels, birds.dropna()[["mass", "wing"]])


def test_labels_from_a_second_file(write):
    files = {"test": write("5 6\n", "X_test.txt"), "test_target": write("b\n", "y_test.txt")}
    data = ks.load(write("1 2\n3 4\n7 1\n", "X.txt"), target=write("a\nb\na\n", "y.txt"), **files)
    assert (list(data.labels), list(data.test_labels)) == (["a", "b", "a"], ["b"])


def test_a_workbook_with_several_sheets_asks_which(birds):
    with pd.ExcelWriter("book.xlsx") as book:
        birds[:6].to_excel(book, sheet_name="spring", index=False)
        birds.to_excel(book, sheet_name="all", index=False)
    with pytest.raises(ks.InputError, match="sheet=: 'spring', 'all'"):
        ks.load("book.xlsx", target="kind")
    for sheet in ("all", 1, "-1"):
        assert len(ks.load("book.xlsx", target="kind", sheet=sheet).train) == 24


def test_arff_keeps_nominal_numbers_as_categories(write):
    header = "@relation r\n@attribute a integer\n@attribute b {1,2}\n@attribute c {0,1}\n@data\n"
    data = ks.load(write(gzip.compress(f"{header}1.5,2,0\n?,1,1\n".encode()), "r.arff.gz"))
    assert_array_equal(data.X, [[1.5, 0, 1], [np.nan, 1, 0]])
    assert list(data.labels) == ["0", "1"]


class TestMatching:
    @pytest.fixture
    def encoding(self, birds):
        birds.to_csv("train.csv", index=False)
        return json.loads(json.dumps(ks.load("train.csv", target="kind").encoding))

    def test_by_name_across_formats(self, encoding, birds, bird_features):
        birds.iloc[:2, ::-1].assign(extra="x").to_parquet("test.parquet")
        data = ks.load("train.csv", target="kind", test="test.parquet")
        assert_array_equal(data.X_test, bird_features[:2])
        assert list(data.test_labels) == ["gull", "tern"]

    @pytest.mark.parametrize(
        "text", ["island,mass,wing\nSouth,7,1.5\n", "1.5,7,South\n", "1.5,7,South,gull\n"]
    )
    def test_one_new_row(self, encoding, write, text):
        assert_array_equal(
            load_unlabelled(write(text), encoding).rows.read(0, 9), [[1.5, 7, 0, 1, 0]]
        )

    def test_no_new_row_is_dropped_and_new_categories_are_noted(self, encoding, write):
        new = load_unlabelled(write("wing,mass,island,kind\n1,2,Mars,\n,3,,gull\n"), encoding)
        assert_array_equal(new.rows.read(0, 2), [[1, 2, 0, 0, 0], [np.nan, 3, *[np.nan] * 3]])
        assert "'Mars'" in new.notes[0]

    @pytest.mark.parametrize(
        ("text", "message"),
        [
            ("wing,island\n1,South\n", "lacks .* 'mass'"),
            ("1,2\n3,4\n", "needs 3 or 4"),
            ("wing,mass,island\n1,heavy,South\n", "line 2 .* 'heavy'"),
        ],
    )
    def test_misfits_are_refused(self, encoding, write, text, message):
        with pytest.raises(ks.InputError, match=message):
            load_unlabelled(write(text), encoding)

    def test_an_imported_file_encodes_its_test_file(self, encoding, birds, bird_features):
        birds[:2].to_csv("test.csv", index=False)
        import_file("train.csv", "train.zarr", target="kind")
        assert_array_equal(ks.load("train.zarr", test="test.csv").X_test, bird_features[:2])
        import_file("test.csv", "test.zarr", target="kind")
        with pytest.raises(ks.InputError, match="other columns or categories"):
            ks.load("train.zarr", test="test.zarr")

    def test_source_finds_the_data_from_elsewhere(self, encoding, monkeypatch, tmp_path):
        data = ks.load(Path("train.csv"), test=Path("train.csv"), target=-1, features=range(2))
        monkeypatch.chdir(tmp_path.parent)
        assert_array_equal(ks.load(**json.loads(json.dumps(data.source))).X_test, data.X_test)
