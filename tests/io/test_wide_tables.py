"""Tables as R, Excel and people save them: the right values, or a message with the remedy."""

import gzip

import numpy as np
import pandas as pd
import pytest

import planted

pytestmark = pytest.mark.usefixtures("either_parser")

HEADER = "gene,ctl 1,ctl 2,drug 1\n"
BODY = "Brx1,5.5,1234.5,0\nNA,4,5.125,-1.5\nZoë,0.5,12000,3\n007,1,0,3.75\n"
CLEAN = HEADER + BODY
VALUES = [[5.5, 1234.5, 0], [4, 5.125, -1.5], [0.5, 12000, 3], [1, 0, 3.75]]
ROWS, COLS = ["Brx1", "NA", "Zoë", "007"], ["ctl 1", "ctl 2", "drug 1"]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def each_line(change, text=CLEAN):
    return "".join(f"{change(line)}\n" for line in text.splitlines())


def with_column(heading, cells, place):
    rows = [line.split(",") for line in CLEAN.splitlines()]
    pairs = zip(rows, [heading, *cells.split()], strict=True)
    return "".join(",".join([*row[:place], cell, *row[place:]]) + "\n" for row, cell in pairs)


QUOTED = each_line(lambda line: '"' + line.replace(",", '","') + '"')
RESPELLINGS = {
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no final line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "decimal commas and tabs": GERMAN.replace(";", "\t"),
    "decimal commas in quotes": QUOTED.replace(".", ","),
    "decimal commas and spaces": each_line(lambda s: '"' + s.replace(";", '" "') + '"', GERMAN),
    "aligned with spaces": each_line(lambda s: "  " + s.replace(",", "    "), QUOTED),
    "quotes": QUOTED,
    "spaces after commas": CLEAN.replace(",", ", "),
    "spaces before quotes": QUOTED.replace(",", ", "),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"').replace("12000", '"12,000"'),
    "thousands points": GERMAN.replace("1234", "1.234").replace("12000", "12.000"),
    "thousands spaces": GERMAN.replace("1234", "1\u00a0234").replace("12000", "12 000"),
    "minus sign": CLEAN.replace("-", "\u2212"),
    "exponents": CLEAN.replace("12000", "1.2E+04").replace("0.5,", "+5e-1,"),
    "separate accents": CLEAN.replace("ë", "e\u0308"),
    "Excel's hint": "sep=;\n" + GERMAN,
    "title": "My study, 2024\n\n" + CLEAN,
    "title as wide as the table": "Study,of,four,genes\n\n" + CLEAN,
    "padded title": "My study,,,\n,,,\n" + CLEAN,
    "padded settings": "Version,2,,\nRun,17,,\n" + CLEAN,
    "many comments": "# one, two; 3\n" * 300 + CLEAN,
    "comment among the rows": CLEAN.replace("Zoë", "# second batch\nZoë"),
    "padded comment": CLEAN.replace("Zoë", "# second batch,,,\nZoë"),
    "commented header": "# From BIOM\n#" + CLEAN,
    "code fence": f"```csv\n{CLEAN}```\n",
    "empty rows": "\n" + CLEAN.replace("\nNA", "\n\n   \n,,,\nNA") + ",,,\n\n",
    "empty first column": each_line(lambda line: f",{line}"),
    "trailing separators": each_line(lambda line: f"{line},"),
    "trailing separators in the rows": HEADER + each_line(lambda line: f"{line},", BODY),
    "one trailing separator": CLEAN.replace("-1.5", "-1.5,"),
    "short header": CLEAN.removeprefix("gene,"),
    "short header, through Excel": "ctl 1,ctl 2,drug 1,\n" + BODY,
    "empty corner": CLEAN.removeprefix("gene"),
    "groups above": ",control,control,treated\n" + CLEAN,
    "units below": HEADER + ",mg,mg,g\n" + BODY,
    "groups below": HEADER + "tissue,liver,liver,lung\n" + BODY,
    "total": CLEAN + "Total,11,13239.625,5.25\n",
    "statistics": CLEAN + "Mean,2.75,3309.9,1.3\nSD,2.4,5822.7,2.5\n",
    "footnote": CLEAN + "\nSource: our lab, 2024 survey\n",
    "padded footnote": CLEAN + "Source: our lab,,,\n",
    "remarks": with_column("Remarks", "ok ok 7 redo", 4),
    "remarks, left off one line": with_column("Remarks", "ok ok no redo", 4).replace(",no", ""),
    "flags": with_column("coding", "TRUE FALSE TRUE TRUE", 1),
    "gene lengths": with_column("Length", "900 1200 80 4000", 1),
    "ids": with_column("entrez_id", "7157 672 1956 348", 1),
    "class labels": with_column("label", "0 1 1 0", 4),
    "total column": with_column("Total", "1240 7.625 12003.5 4.75", 4),
    "row numbers": with_column("", "1 2 3 4", 0),
    "names last": each_line(lambda line: ",".join(np.roll(line.split(","), -1))),
}


@pytest.mark.parametrize("text", RESPELLINGS.values(), ids=RESPELLINGS)
def test_a_respelling_gives_the_same_table(read, text):
    table = read(text)
    assert (table.values.tolist(), table.row_names, table.col_names) == (VALUES, ROWS, COLS)


@pytest.mark.parametrize(
    "cell", ["5.5x", "about 5", "5.5.1", "1_000", "0x10", "5%", "(5)", "5-", "#DIV/0!", "５", "1d3"]
)
@pytest.mark.parametrize(("line", "old"), [(2, "5.5"), (4, "0.5")])
def test_a_number_is_never_read_in_part(read, cell, line, old):
    with pytest.raises(planted.InputError, match=f"line {line}, column 'ctl 1' has") as error:
        read(CLEAN.replace(old, cell))
    assert repr(cell) in str(error.value)


@pytest.mark.parametrize(
    ("usual", "last", "value"),
    [("1,5", "1.234,5", 1234.5), ("1,5", "NA", np.nan), ("1.5", "", np.nan), ("1", "2,5", 2.5)],
)
def test_a_spelling_that_first_comes_far_down(read, usual, last, value):
    table = read("id;a;b\n" + f"x;{usual};2\n" * 500 + f"y;{last};3\n")
    np.testing.assert_array_equal(table.values[-1], [value, 3])


def test_a_fault_far_down_names_its_line(read):
    with pytest.raises(planted.InputError, match="line 5004, column 'b' has '4x'"):
        read("# note\nid,a,b\n" + "".join(f"r{i},1,2\n" for i in range(5000)) + "\nlast,3,4x\n")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN[:-7], "line 5 has 3 cells where the others have 4.*cut short"),
        (CLEAN[:-12], "line 5 has 1 cell where"),
        (CLEAN.replace("5.5,", ""), "line 2 has 3 cells"),
        (CLEAN.replace("5.125", "5,125"), "line 3 has 5 cells"),
        (CLEAN + CLEAN, "line 6, column 'ctl 1' has 'ctl 1'"),
        (CLEAN.replace(",", " "), "line 1 has 7 names.*in quotes"),
        (CLEAN.replace("Zoë", '"Zoë'), "line 4 opens a quote"),
        (with_column("Remarks", 'ok "redo ok ok', 4), "line 3 opens a quote"),
        (CLEAN + "Kel4 1 2 3\n", "line 6 has 1 cell"),
        ("id,a,b\nx,$1.50,$2\ny,$3,$5\n", "line 2, column 'a' has '.1.50'"),
        (
            "NCBI,a\n" + "".join(f"{i * 389 % 997 * 9},{i % 5 * 40}\n" for i in range(1, 30)),
            "--row-names",
        ),
        (HEADER, "header but no rows"),
        ("\n \n", "no data"),
        ("a,b,c\nx,y,z\nu,v,w\n", "no numbers"),
        ("id,a\nx,n.d.\ny,2\nz,3\n", "line 2, column 'a' has 'n.d.'"),
        (",a,b\nx,<1,7\ny,2,1\nz,3,5\n", "line 2, column 'a' has '<1'"),
        (with_column("share", "5% 6% 7% 8%", 4), "column 'share' has '5%'"),
        (with_column("lead", "<LOD <LOD <LOD 2", 4), "column 'lead' has '<LOD'"),
    ],
)
def test_a_faulty_table_is_refused(read, text, cause):
    with pytest.raises(planted.InputError, match=cause):
        read(text)


@pytest.mark.parametrize(
    ("text", "remedy", "options", "first_row"),
    [
        ('id,a,b\nx,"1,234",5\ny,6,7\n', "--decimal", {"decimal": "point"}, [1234, 5]),
        ("id;a;b\nx;1,234;5\ny;6;7\n", "--decimal", {"decimal": "comma"}, [1.234, 5]),
        ("id;a;b\nx;1.234;5\ny;6;7\n", "--decimal", {"decimal": "comma"}, [1234, 5]),
        ('id,a,b\nx,1.234,"1,5"\ny,6,7\n', "--decimal", {"decimal": "comma"}, [1234, 1.5]),
        ("10,20,30,40\n5,1,2,0\n3,9,1,1\n", "--header", {"header": True}, [5, 1, 2, 0]),
        ("10,20,30,40\n5,1,2,0\n3,9,1,1\n", "--no-header", {"header": False}, [10, 20, 30, 40]),
        (
            "m,a,b\n7157,1,2\n672,0,1\n1956,3,3\n348,1,0\n",
            "--row-names",
            {"row_names": True},
            [1, 2],
        ),
        ("b\n1,5\n2,25\n", "--separator semicolon", {"separator": "semicolon"}, [1.5]),
        ("drug,0.1,1,10\nx,5,3,1\ny,2,9,4\n", "--header", {"header": True}, [5, 3, 1]),
        ("drug,20,7\nx,5.5,3.1\ny,2.2,9.4\n", "--header", {"header": True}, [5.5, 3.1]),
        (CLEAN + "Summe,11,13239.625,5.25\n", "--drop 'Summe'", {"drop": "Summe"}, VALUES[0]),
        (CLEAN + "Summe,11,13239.625,5.25\n", "--keep 'Summe'", {"keep": "Summe"}, VALUES[0]),
        (CLEAN.encode("cp1252"), "--encoding", {"encoding": "cp1252"}, VALUES[0]),
        (CLEAN.encode("utf-16"), "--encoding", {"encoding": "utf-16"}, VALUES[0]),
        ("3 2\n1 2 3\n4 5 7\n", "line 1 has 2 cells", {"skip_rows": 1}, [1, 2, 3]),
    ],
)
def test_an_ambiguous_table_names_the_option_that_settles_it(
    read, text, remedy, options, first_row
):
    with pytest.raises(planted.InputError, match=remedy):
        read(text)
    assert read(text, **options).values[0].tolist() == first_row


@pytest.mark.parametrize(
    ("text", "rows", "cols", "first_row"),
    [
        ("1,2,3\n4,5,6\n", None, None, [1, 2, 3]),
        ("0,1,2,3\n4,5,6,7\n8,9,10,11\n", None, None, [0, 1, 2, 3]),
        ("1.5\n2.5\n", None, None, [1.5]),
        ("b\n1.5\n2.5\n", None, ["b"], [1.5]),
        ("# a b\n1.5 2\n3 4\n", None, ["a", "b"], [1.5, 2]),
        (",0,1\n0,5.5,3\n1,2,8\n", ["0", "1"], ["0", "1"], [5.5, 3]),
        ("0,1,2,3\n5.5,3,1,0\n2,8,1,1\n", None, ["0", "1", "2", "3"], [5.5, 3, 1, 0]),
        ('"a" "b"\n"1" 5 3\n"2" 2 8\n', ["1", "2"], ["a", "b"], [5, 3]),
        ("land,2019,2020\nA,5,3\nB,9,8\n", ["A", "B"], ["2019", "2020"], [5, 3]),
        ("gene,0,24,48h\nA,5,3,1\nB,9,8,2\n", ["A", "B"], ["0", "24", "48h"], [5, 3, 1]),
        (",A,A,B\ngene,0,24,48\nx,5,3,1\n", ["x"], ["0", "24", "48"], [5, 3, 1]),
        ("gene,a,b\nMAX,5,3\nSD,9,8\n", ["MAX", "SD"], ["a", "b"], [5, 3]),
        ("Patient No,a,b\n17,5,3\n4,9,8\n", ["17", "4"], ["a", "b"], [5, 3]),
        ("gene\tn\nA\t5\nB\t9\n", ["A", "B"], ["n"], [5]),
        ("tag,a,b\n#one,5,3\n#two,9,8\n", ["#one", "#two"], ["a", "b"], [5, 3]),
        ('id,NA,"x,y"\n"a\nb",5,3\nnull,9,8\n', ["a\nb", "null"], ["NA", "x,y"], [5, 3]),
        ("id,a,b\nx,TRUE,FALSE\ny,FALSE,TRUE\n", ["x", "y"], ["a", "b"], [1, 0]),
        ("length,width,end\n5,3,1\n9,8,2\n", None, ["length", "width", "end"], [5, 3, 1]),
        ("doc,a,total,id,z\nx,5,3,1,0\n", ["x"], ["a", "total", "id", "z"], [5, 3, 1, 0]),
        ("id,a,b\nx,1.234,5\ny,6,7\n", ["x", "y"], ["a", "b"], [1.234, 5]),
    ],
)
def test_names_and_data_are_told_apart(read, text, rows, cols, first_row):
    table = read(text)
    assert (table.row_names, table.col_names, table.values[0].tolist()) == (rows, cols, first_row)


def test_gaps_are_missing_values_and_can_be_filled(read):
    text = "id,a,b,c,d\nw,,,,\nx,NA,,,1\ny,2,,n/a,3\nz,4,,5,6\n"
    assert np.isnan(read(text).values).sum(axis=1).tolist() == [4, 3, 2, 1]
    table = read(text, fill=0)
    assert table.values[2].tolist() == [2, 0, 0, 3]
    assert "Missing values: 10, now 0." in table.notes


def test_rows_and_columns_can_be_dropped_and_kept(read):
    table = read(with_column("Length", "9 x 8 4", 1), drop=["NA", "ctl 2"], keep=["Length"])
    assert (table.col_names, table.values[1].tolist()) == (
        ["Length", "ctl 1", "drug 1"],
        [8, 0.5, 3],
    )
    with pytest.raises(planted.InputError, match="'Nope', but no row or column"):
        read(CLEAN, drop="Nope")


@pytest.mark.parametrize("spelling", [{}, {"sep": ";", "decimal": ","}, {"sep": " "}])
def test_every_float_is_read_to_the_last_bit(read, spelling):
    values = np.random.default_rng(0).normal(size=(300, 9)) * 10.0 ** np.arange(-200, 250, 50)
    text = pd.DataFrame(values).to_csv(**spelling, index_label="id")
    table = read(gzip.compress(text.encode()), "TABLE.CSV.GZ")
    assert table.values.tobytes() == values.tobytes()


def test_transposing_swaps_the_names_too(read):
    table = read(CLEAN, transpose=True)
    assert (table.values.T.tolist(), table.row_names, table.col_names) == (VALUES, COLS, ROWS)


def test_no_cut_of_a_table_gives_other_rows(read):
    for length in range(len(HEADER), len(CLEAN)):
        try:
            table = read(CLEAN[:length])
        except planted.InputError as error:
            assert "damaged" not in str(error)  # noqa: PT017
        else:
            assert table.values[:-1].tolist() == VALUES[: len(table.values) - 1]


@pytest.mark.usefixtures("either_parser")
def test_a_point_among_whole_numbers_may_group_thousands(read):
    text = "sample\ta\tb\nx\t121\t2.081\ny\t942\t1.002\nz\t15\t870\n"
    with pytest.raises(planted.InputError, match=r"'2\.081', which could have decimals or thou"):
        read(text)
    assert [read(text, decimal=mark).values[0, 1] for mark in ("point", "comma")] == [2.081, 2081]
    for telling in ("870.000", "0.870", "8.7", "1870"):
        assert read(text.replace("870", telling)).values[0, 1] == 2.081


def test_two_keys_name_a_row_together(read):
    lines = (f"{kind},{site},{n},1\n" for kind in ("C>A", "C>G") for n, site in enumerate("XYZ"))
    table = read("type,site,s,t\n" + "".join(lines) + "Total,,6,6\n")
    assert table.row_names[2:] == ["C>A/Z", "C>G/X", "C>G/Y", "C>G/Z"]


def test_names_are_chosen_and_dropped_by_pattern(read):
    text = "gene,a [x],a*,b,c\nMT-1,1,2,3,4\nMT-2,5,6,7,8\nCD3,9,1,2,3\n"
    table = read(text, columns=["a [*", "c"], drop="MT-*")
    assert (table.col_names, table.values.tolist()) == (["a [x]", "c"], [[9, 3]])
    assert read(text, drop="a*").col_names == ["a [x]", "b", "c"]
    with pytest.raises(planted.InputError, match=r"'z\*' matches no column; it has 'gene'"):
        read(text, columns="z*")


def test_two_quantities_for_each_sample_need_a_choice(read):
    text = "gene,a_count,b_count,a_fpkm,b_fpkm\nx,10,20,0.5,0.7\ny,30,5,1.5,0.1\n"
    with pytest.raises(planted.InputError, match=r"--columns '\*_count' or --columns '\*_fpkm'"):
        read(text)
    assert [read(text, columns=p).values.shape[1] for p in ("*_count", "*")] == [2, 4]
    assert read(text.replace("a_fpkm,b_fpkm", "age,size")).values.shape == (2, 4)


def test_a_second_key_of_numbers_is_not_data(read):
    text = "site,year,a\n" + "".join(f"{s},{y},0.5\n" for s in "xyz" for y in (2001, 2005))
    assert read(text, layout="wide").row_names[:2] == ["x/2001", "x/2005"]
    assert read(text, layout="wide", keep="year").col_names == ["year", "a"]


def test_a_pedigree_is_not_genotypes(read):
    text = "FID IID PAT MAT SEX PHENOTYPE rs1 rs2\nf1 a 0 0 1 -9 0 2\nf2 b 0 0 2 -9 1 1\n"
    assert read(text).values.tolist() == [[0, 2], [1, 1]]
