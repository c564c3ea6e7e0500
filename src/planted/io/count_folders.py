"""The folders that single-cell pipelines write: a MatrixMarket file, and the names of its sides."""

from dataclasses import dataclass
from pathlib import Path

from .._core.inputs import Table
from ..check import InputError
from .coordinates import parse_market
from .files import choose, listed, read_lines, read_utf8, suffix
from .names import names_in
from .options import ReadOptions
from .tenx import tenx_table


@dataclass(frozen=True)
class Pipeline:
    """The endings of a pipeline's file names, the preferred first. GEO puts an accession before."""

    name: str
    cells: tuple[str, ...]
    genes: tuple[str, ...]
    cells_in_rows: bool


TENX = Pipeline("10x", ("barcodes.tsv",), ("features.tsv", "genes.tsv", "peaks.bed"), False)
_PIPELINES = (
    TENX,
    Pipeline("Parse", ("cell_metadata.csv",), ("all_genes.csv", "genes.csv"), True),
    Pipeline("kallisto", (".barcodes.txt",), (".genes.names.txt", ".genes.txt"), True),
    Pipeline("alevin-fry", ("quants_mat_rows.txt",), ("quants_mat_cols.txt",), True),
)


def pipeline_of(folder: Path) -> Pipeline:
    return next((pipeline for pipeline in _PIPELINES if _files(folder, pipeline.cells)), TENX)


def read_count_folder(folder: Path, options: ReadOptions) -> Table:
    pipeline, file = pipeline_of(folder), _matrix_file(folder, options.variable)
    gene_file, cell_file = (
        _only_file(folder, e, pipeline) for e in (pipeline.genes, pipeline.cells)
    )
    matrix = parse_market(read_utf8(file, options.encoding), options).values
    gene_lines, cell_lines = (read_lines(f, options.encoding) for f in (gene_file, cell_file))
    if pipeline is TENX:
        # A line is an id, a symbol and a feature type; older or hand-made files have fewer.
        features = [line.split("\t") for line in gene_lines]
        genes = [fields[:2][-1] for fields in features]
        types = [fields[2] if len(fields) > 2 else "" for fields in features]
        if suffix(gene_file) == ".bed":
            genes, types = names_in(gene_file, gene_lines, len(genes), []), [""] * len(genes)
        cells = [line.split("\t")[0] for line in cell_lines]
        return tenx_table(matrix, genes, types, cells, options.layer)

    if options.layer is not None:
        raise InputError(f"--layer does not apply to a {pipeline.name} folder")
    notes = [f"Read {file.name} of a {pipeline.name} folder, with cells in rows."]
    cells = names_in(cell_file, cell_lines, matrix.shape[0], notes)
    genes = names_in(gene_file, gene_lines, matrix.shape[1], notes)
    if (len(cells), len(genes)) != matrix.shape:
        raise InputError(
            f"it names {len(cells):,} cells and {len(genes):,} genes, but {file.name} is "
            f"{matrix.shape[0]:,} x {matrix.shape[1]:,}"
        )
    return Table(matrix, cells, genes, notes)


def _matrix_file(folder: Path, wanted: str | None) -> Path:
    files = {_plain_name(path)[: -len(".mtx")]: path for path in _files(folder, (".mtx",))[::-1]}
    if not files:
        raise InputError(
            "the folder has no matrix.mtx, as a 10x folder must; give a file, or use "
            "`planted topics` for a folder of texts"
        )
    if wanted is None and _files(folder, ("matrix.mtx",)):
        return _only_file(folder, ("matrix.mtx",), TENX)
    return files[choose("variable", wanted, sorted(files), sorted(files))]


def _only_file(folder: Path, endings: tuple[str, ...], pipeline: Pipeline) -> Path:
    found = next(filter(None, (_files(folder, (ending,)) for ending in endings)), None)
    if not found:
        raise InputError(
            f"the folder has no {' or '.join(endings[:2])}, as a {pipeline.name} folder must; "
            "give its .mtx file, with any names as --row-labels and --col-labels"
        )
    if len(set(map(_plain_name, found))) > 1:
        names = listed([path.name for path in found])
        raise InputError(f"the folder has several samples ({names}); put each in its own folder")
    return found[0]


def _files(folder: Path, endings: tuple[str, ...]) -> list[Path]:
    return [
        path
        for path in sorted(folder.iterdir())
        if _plain_name(path).lower().endswith(endings) and path.name[0] != "."
    ]


def _plain_name(path: Path) -> str:
    return path.stem if path.suffix.lower() == ".gz" else path.name
