"""Tables with one entry a line: triplets, ratings and edge lists."""

import numpy as np
import pytest

import planted

TRIPLETS = "gene,sample,count\ng1,a,5\ng1,b,1\ng2,b,2\ng3,a,7\n"
NUMBERED = "".join(f"{i} {j} {i + j}\n" for i in range(1, 5) for j in range(1, 5))


@pytest.mark.parametrize(
    "text",
    [
        TRIPLETS,
        TRIPLETS.split("\n", 1)[1],
        TRIPLETS + "Total,,15\n",
        "date,shop,n,note\ng1,a,5,x\ng1,b,1,x\ng2,b,2,y\ng3,a,7,x\n",
        "n,x,y\n5,g1,a\n1,g1,b\n2,g2,b\n7,g3,a\n",
        "x,y,n,lab\ng1,a,5,A\ng1,b,1,A\ng2,b,2,B\ng3,a,7,A\n",
        '"","gene","sample","count"\n"1","g1","a",5\n"2","g1","b",1\n"3","g2","b",2\n"4","g3","a",7\n',
        "g1::a::5::978300760\ng1::b::1::978300761\ng2::b::2::978300762\ng3::a::7::978300763\n",
    ],
)
def test_triplets(read, text):
    table = read(text)
    assert table.values.toarray().tolist() == [[5, 1], [0, 2], [7, 0]]
    assert (table.row_names, table.col_names) == (["g1", "g2", "g3"], ["a", "b"])


def test_a_rating_of_zero_is_stored_and_an_absent_one_is_not(read):
    table = read("user,item,rating\n10,7,0\n10,9,4\n2,9,3\n")
    assert (table.values.nnz, table.row_names) == (3, ["2", "10"])


def test_pairs_without_values_are_ones(read):
    assert read("user,item\nann,tea\nann,jam\nbo,jam\n").values.toarray().tolist() == [
        [1, 1],
        [0, 1],
    ]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("source,target\n1,2\n2,3\n3,2\n", "a.csv"),
        ("# An undirected graph\n1 2\n2 3\n", "a.txt"),
        ("1 2\n2 3\n2 3\n", "a.edges"),
        ("ann bo\nbo cy\n", "a.txt"),
        ("source,target\n000,001\n001,002\n", "a.csv"),
        ("from,to\n100,001\n100,200\n", "a.csv"),
        ("000,001\n001,002\n", "a.edges"),
        ("from,to,weight\nann,bo,1\nbo,ann,1\nbo,cy,1\n", "a.csv"),
    ],
)
def test_edge_lists_are_undirected(read, text, name):
    table = read(text, name)
    assert table.values.toarray().tolist() == [[0, 1, 0], [1, 0, 1], [0, 1, 0]]
    assert table.row_names == table.col_names


def test_numbers_that_could_be_coordinates_need_a_layout(read):
    with pytest.raises(planted.InputError, match="--layout long"):
        read(NUMBERED)
    assert read(NUMBERED, layout="long").values.toarray()[3].tolist() == [5, 6, 7, 8]
    assert read(NUMBERED, layout="wide").values.shape == (16, 3)


def test_a_narrow_matrix_of_counts_stays_wide(read):
    counts = np.random.default_rng(0).poisson(3, (40, 3))
    text = "\n".join(",".join(map(str, row)) for row in counts)
    np.testing.assert_array_equal(read(text).values, counts)
    assert read("id,symbol,n\ne1,A,5\ne2,B,1\ne3,B,2\n").values.shape == (3, 1)


def test_a_repeated_pair_is_added_up_only_when_asked(read):
    with pytest.raises(planted.InputError, match=r"lines 3 and 6 both .* --sum-repeats"):
        read(TRIPLETS + "g1,b,3\n")
    assert read(TRIPLETS + "g1,b,3\n", sum_repeats=True).values[0, 1] == 4


def test_a_name_can_be_dropped(read):
    assert read(TRIPLETS, drop="g2").values.toarray().tolist() == [[5, 1], [7, 0]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TRIPLETS.replace("a,5", "a,about 5"), "line 2, column 'count' has 'about 5'"),
        (TRIPLETS.replace("g2", ""), "line 4 has no name in column 'gene'"),
        ("from,to,weight\na,b,1\nb,a,2\n", "--layout long if direction matters"),
    ],
)
def test_faults_name_their_line(read, text, cause):
    with pytest.raises(planted.InputError, match=cause):
        read(text)


def test_a_gap_in_the_first_line_is_missing_and_not_zero(read):
    assert np.isnan(read(TRIPLETS.replace("a,5", "a,")).values[0, 0])


@pytest.mark.parametrize("separator", [";", "|", " ", "\t"])
@pytest.mark.parametrize("title", ["", "Ratings, as of last May\n"])
def test_decimal_commas_do_not_separate_cells(read, separator, title):
    text = "user;item;rating\nann;tea;5,0\nann;jam;1,5\nbo;tea;2,5\nbo;rice;4,0\n"
    table = read(title + text.replace(";", separator))
    assert table.values.toarray().tolist() == [[5, 1.5, 0], [2.5, 0, 4]]


def test_decimal_commas_without_a_header(read):
    assert read("ann;tea;4,5\nann;jam;1,5\nbo;tea;2,0\n").values.sum() == 8


def test_semicolons_within_names_do_not_separate_cells(read):
    table = read("taxon,count\nk;p;1,5\nk;p;2,7\nk;q;1,2\n")
    assert (table.row_names[0], table.values.sum()) == ("k;p;1", 14)


@pytest.mark.parametrize(
    ("header", "ids"),
    [
        ("basket,item\n", ("ann", "bo")),
        ("Sales report,\n,\nbasket,item\n", ("ann", "bo")),
        ("Order ID,Product name\n", ("ann", "bo")),
        ("Korb,Ware\n", ("k1", "k2")),
        ("basket,item\n", ("1", "2")),
        ("", ("1", "2")),
        ("", ("k1", "k2")),
    ],
)
def test_a_header_is_not_a_purchase(read, header, ids):
    table = read(header + "{0},tea\n{0},jam\n{1},tea\n{1},rice\n".format(*ids))
    assert (table.row_names, table.col_names) == (list(ids), ["tea", "jam", "rice"])


def test_a_first_pair_that_never_comes_again_may_be_a_header(read):
    text = "Kunde,Ware\n" + "".join(f"{a},{b}\n" for a in "abc" for b in "xyz")
    with pytest.raises(planted.InputError, match="--header or --no-header"):
        read(text)
    assert read(text, header=True).values.shape == (3, 3)


def test_the_columns_of_a_long_table_can_be_chosen(read):
    text = "day,user,price,item,n\n1,ann,9,tea,2\n2,bo,8,jam,3\n"
    table = read(text, layout="long", columns=["user", "item", "n"])
    assert table.values.toarray().tolist() == [[2, 0], [0, 3]]


@pytest.mark.parametrize(
    "text",
    [
        "green tea,jam,rice\njam\nrice,green tea \njam\n",
        "green tea,jam,rice\njam,,\nrice,green tea,\njam,,\n",
        "1 2 3\n2\n3 1\n2\n",
    ],
)
def test_baskets(read, text):
    with pytest.raises(planted.InputError, match="--layout baskets"):
        read(text)
    values = read(text, layout="baskets").values.toarray()
    assert values.tolist() == [[1, 1, 1], [0, 1, 0], [1, 0, 1], [0, 1, 0]]


def test_baskets_may_have_names(read):
    table = read("id;items\nb1;tea;tea\nb2;jam\n", layout="baskets", header=True, row_names=True)
    assert (table.row_names, table.values.toarray().tolist()) == (["b1", "b2"], [[2, 0], [0, 1]])


@pytest.mark.parametrize(
    "text",
    [
        "basket,item\n7,85\n7,71\n9,85\n",
        "InvoiceNo,StockCode,Quantity\n7,85,1\n7,71,1\n9,85,1\n",
        ",user,item,rating\n0,7,85,1\n4,7,71,1\n5,9,85,1\n",
    ],
)
def test_numbered_pairs_are_known_by_their_headings(read, text):
    assert read(text).values.toarray().tolist() == [[1, 1], [0, 1]]
