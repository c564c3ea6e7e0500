"""The forms that a graph comes in, and the ways that it can be wrong."""

import os
import pickle
import subprocess
import sys
import tracemalloc
from functools import partial

import array_api_strict as strict
import dask.array as da
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import zarr

from planted import InputError, Table, find_biclique, find_clique, find_clusters, verify
from planted._data.adapters import as_stored
from planted._data.graphs import as_adjacency
from planted.models import planted_biclique, planted_clique, planted_clusters

A, NODES = planted_clique(24, 9, p=0.2)
two_clusters = partial(find_clusters, k=2)
every_function = pytest.mark.parametrize("find", [find_clique, find_biclique, two_clusters])


def answer(result):
    fields = ("indices", "row_indices", "col_indices", "labels")
    return result.status, [getattr(result, f).tolist() for f in fields if hasattr(result, f)]


def untidy(matrix):
    """Reversed and repeated indices of 64 bits, and a stored zero in each row."""
    rows = [[*np.flatnonzero(row)[::-1]] * 2 + [i] for i, row in enumerate(matrix)]
    values = np.concatenate([matrix[i, cols] / 2 for i, cols in enumerate(rows)])
    result = sp.csr_array((values, np.concatenate(rows), np.cumsum([0, *map(len, rows)])))
    result.indices, result.indptr = result.indices.astype(np.int64), result.indptr.astype(np.int64)
    return result


@every_function
def test_storage_and_type_do_not_matter(find, tmp_path):
    np.save(tmp_path / "graph.npy", A)
    forms = [A.astype(kind) for kind in (bool, np.uint8, np.float16, np.float32)]
    forms += [np.asfortranarray(A), np.repeat(A, 2, axis=1)[:, ::2], A.tolist(), pd.DataFrame(A)]
    forms += [np.load(tmp_path / "graph.npy", mmap_mode="r"), sp.csc_matrix(A), untidy(A)]
    expected = find(A)
    for form in forms:
        before = pickle.dumps(form)
        assert answer(find(form)) == answer(expected)
        assert verify(form, expected.certificate)
        assert pickle.dumps(form) == before


@every_function
def test_arrays_on_devices_and_in_stores_are_read_into_memory(find):
    expected = find(A)
    device = strict.asarray(A, device=strict.Device("device1"))
    for form in (device, zarr.array(A, chunks=(7, 9)), da.from_array(A, chunks=7)):
        assert answer(find(form)) == answer(expected)
        assert verify(form, expected.certificate)


@every_function
def test_results_survive_pickling_and_saving(find, tmp_path):
    found = pickle.loads(pickle.dumps(find(A)))
    found.certificate.save(tmp_path / "proof.npz")
    assert verify(A, tmp_path / "proof.npz")
    assert found.status in repr(found)


@pytest.mark.parametrize("find", [find_clique, find_biclique])
@pytest.mark.parametrize("scale", [200, 1e-5, 1e150, 1e-150])
def test_any_positive_weight_is_an_edge(find, scale):
    assert answer(find(A * scale)) == answer(find(A))


def test_isolated_nodes_only_shift_the_indices():
    padded = np.pad(A, (2, 1))
    assert find_clique(padded).nodes.tolist() == (NODES + 2).tolist()
    assert find_biclique(padded).upper_bound == find_biclique(A).upper_bound
    assert np.unique(find_clusters(padded, 2).labels[NODES + 2]).size == 1


@pytest.mark.parametrize("find", [find_clique, find_biclique])
@pytest.mark.parametrize("graph", [np.zeros((3, 3)), nx.empty_graph(1), [(1, 1)]])
def test_no_edges_give_nothing(find, graph):
    found = find(graph)
    assert (found.status, found.certificate) == ("nothing", None)
    assert not any(answer(found)[1])


def test_a_constant_matrix_is_one_clique_and_one_biclique():
    assert answer(find_clique(np.ones((3, 3)))) == ("proved", [[0, 1, 2]])
    assert answer(find_biclique(np.ones((2, 3)))) == ("proved", [[0, 1], [0, 1, 2]])


def test_only_a_files_symmetric_table_loses_its_diagonal():
    ones, names = np.ones((4, 4)), list("abcd")
    assert find_biclique(pd.DataFrame(ones, names, names)).upper_bound == 16
    table = Table(ones, np.array(names), np.array(names))
    assert "no node on both sides" in verify(table, find_biclique(table).certificate).claim


def test_graphs_and_edge_lists_give_their_own_nodes():
    labels = {node: ("NA", node) if node % 2 else f"00{node}" for node in range(24)}
    graph = nx.MultiGraph(nx.relabel_nodes(nx.from_numpy_array(A), labels))
    graph.add_edges_from([*list(graph.edges())[:9], ("000", "000")])
    for form in (graph, list(graph.edges()), set(graph.edges()), nx.DiGraph(graph)):
        found = find_clique(form)
        assert set(found.nodes) == {labels[node] for node in NODES}
        assert found.names == [str(node) for node in found.nodes]
        assert verify(form, found.certificate)
    assert find_clique([(10, 30), (30, 20), (20, 10), (5, 10)]).nodes.tolist() == [10, 20, 30]


@pytest.mark.parametrize("kind", [nx.Graph, nx.MultiGraph, nx.DiGraph, nx.MultiDiGraph])
def test_networkx_weights_are_read_as_networkx_reads_them(kind):
    graph = kind([(2, 0), (0, 1, {"weight": 3}), (1, 1, {"weight": 5}), (0, 1, {"weight": 0.5})])
    hidden = list(graph.edges)[:1]
    views = graph.subgraph([1, 0]), graph.edge_subgraph(list(graph.edges)[1:])
    for view in (graph, *views, nx.restricted_view(graph, [], hidden)):
        assert (
            as_stored(as_adjacency(view, weighted=True)[0]).toarray() == nx.to_numpy_array(view)
        ).all()


DIGESTS_OF_ONE_SUBGRAPH = """
import networkx as nx
from planted.check.digest import digest
from planted._data.adapters import as_stored
from planted._data.graphs import as_adjacency

graph = nx.relabel_nodes(nx.path_graph(30), str)
nodes = list(graph)[:12]
ordered = nx.subgraph_view(graph, filter_node=set(nodes).__contains__)
for form in (graph.subgraph(nodes), ordered, set(ordered.edges)):
    print(digest(as_stored(as_adjacency(form, weighted=False)[0])))
"""


def test_only_a_small_subgraph_changes_its_order_between_processes():
    """docs/graphs.md warns of the first form, and offers the second."""
    command = [sys.executable, "-c", DIGESTS_OF_ONE_SUBGRAPH]
    first, second = (
        subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed}).split()
        for seed in "12"
    )
    assert [a == b for a, b in zip(first, second, strict=True)] == [False, True, True]


def test_named_tuples_are_edges_too():
    frame = pd.DataFrame({"u": [1, 2, 3, 7], "v": [2, 3, 4, 8]})
    found = find_biclique(list(frame.itertuples(index=False)))
    assert (found.status, found.upper_bound) == ("proved", 2)


def test_edge_weights_decide_clusters():
    edges = [("a", "b", 5), ("b", "c", 1), ("c", "d", 5), ("d", "a", 1), ("b", "a", 5)]
    graph = nx.Graph()
    graph.add_weighted_edges_from(edges)
    for form in (edges, graph):
        found = find_clusters(form, 2)
        assert (found.labels.tolist(), found.objective) == ([0, 0, 1, 1], 10)
        assert found.nodes.tolist() == list("abcd")


@pytest.mark.parametrize(
    ("find", "graph", "message"),
    [
        (find_clique, np.triu(A), r"not symmetric: \d+ of its pairs .* row 0, column \d+"),
        (two_clusters, sp.csr_array(np.tril(A)), "not symmetric"),
        (find_clique, nx.DiGraph([(0, 1)]), "not symmetric"),
        (find_clique, np.ones((5, 2)), "must be square; or give edges as a list of tuples"),
        (two_clusters, np.ones((5, 9)), "must be square"),
        (find_clique, 2 * A - 1, "negative entries"),
        (find_biclique, 2 * A - 1, "negative entries"),
        (find_biclique, [[1, np.nan]], "1 NaN or infinite entry, the first at row 0, column 1"),
        (find_clique, [[0, np.inf], [np.inf, 0]], "2 NaN or infinite"),
        (two_clusters, [(0, 1, np.nan)], "NaN"),
        (two_clusters, [(0, 0, np.inf)], "infinite"),
        (find_clique, nx.Graph(), "no nodes"),
        (find_biclique, nx.path_graph(6).edges, "give the graph itself"),
        (find_clique, [(0, 1, 1), (1, 0, 1), (1, 1, 0)], "could be a matrix"),
        (find_clique, [(0, 1, 2, 3)], "read as edges"),
        (find_clique, [([0], 1)], "names or numbers"),
        (two_clusters, [(0, 1, 5), (1, 0, 1)], "two weights"),
        (two_clusters, [(0, 1, "heavy")], "not a real number"),
        (two_clusters, [(0, 1, 10**400)], "too large"),
        (partial(find_clique, prove=-1), A, "prove"),
    ],
)
def test_bad_input_is_refused(find, graph, message):
    with pytest.raises(InputError, match=message):
        find(graph)


@pytest.mark.parametrize(
    "make",
    [
        lambda: planted_clique(5, 6),
        lambda: planted_biclique((5, 5), (2,)),
        lambda: planted_clusters(5, 6),
        lambda: planted_clusters(5, 2, p_in=2),
    ],
)
def test_impossible_models_are_refused(make):
    with pytest.raises(InputError):
        make()


@pytest.mark.parametrize("find", [find_clique, find_biclique, two_clusters])
def test_memory_follows_the_edges(find):
    graph = planted_clique(20_000, 30, p=2e-4, sparse=True).adjacency
    find(A)
    tracemalloc.start()
    found = find(graph)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.status != "nothing"
    assert peak < 500 * graph.nnz


@every_function
def test_an_interrupt_gets_through(find):
    def interrupt(step):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        find(planted_clique(90, 0).adjacency, progress=interrupt)
