"""Formats that are known but not read. Each is refused by name, with the way to convert it."""

import re
from pathlib import Path

from ..check import InputError
from .files import suffix

_FROM_R = "in R, save the matrix with Matrix::writeMM or write.csv"
_FROM_GRAPH = "load it with networkx.read_{}, and save it with write_edgelist(data=False)"
_FROM_PANDAS = "load it with pandas.read_{}, and save it with to_parquet"
_UNPACK = "unpack it, and give the file or folder inside"
_BY_SUFFIX = {
    **dict.fromkeys((".rds", ".rda", ".rdata", ".qs"), ("an R data file", _FROM_R)),
    ".h5seurat": ("a Seurat file", "convert it to .h5ad with SeuratDisk::Convert"),
    ".h5mu": ("a MuData file", "load it with mudata.read, and save one modality with write_h5ad"),
    ".gctx": ("a GCTX file", "convert it to .gct with cmapPy's gctx2gct"),
    ".qza": ("a QIIME 2 artifact", "get its BIOM table with `qiime tools export`"),
    ".dta": ("a Stata file", _FROM_PANDAS.format("stata")),
    ".sav": ("an SPSS file", _FROM_PANDAS.format("spss")),
    ".sas7bdat": ("a SAS file", _FROM_PANDAS.format("sas")),
    **dict.fromkeys(
        (".pkl", ".pickle", ".joblib", ".pt"),
        ("a pickle, which could run code", "load it yourself, and save it as .npy or Parquet"),
    ),
    **dict.fromkeys((".zip", ".tar", ".tgz", ".bz2", ".xz", ".zst", ".7z"), ("packed", _UNPACK)),
}
_BY_START = {
    rb"(?i:\*(?:vertices|network)\s)": ("a Pajek graph", _FROM_GRAPH.format("pajek")),
    rb"(?:Creator .*\s+)?(?:Version .*\s+)?graph\s*\[": ("a GML graph", _FROM_GRAPH.format("gml")),
    rb"<(?s:.*?)<graphml": ("a GraphML graph", _FROM_GRAPH.format("graphml")),
    rb"<(?s:.*?)<gexf": ("a GEXF graph", _FROM_GRAPH.format("gexf")),
    rb"(?i:<!doctype html|<html)": ("a web page", "download the data file itself"),
    rb"version https://git-lfs": ("a Git LFS pointer", "fetch the data with `git lfs pull`"),
    rb"(?i:@relation\s)": ("an ARFF file", "load it with scipy.io.arff, and save it as CSV"),
    rb'[\[{]\s*(?:"[^"\n]*"\s*:|[\[{])': ("JSON", _FROM_PANDAS.format("json")),
    rb"(?:[-+.,\d]+(?: +(?:qid|\d+):[-+.\deE]+)+ *\r?\n){2}": (
        "in LIBSVM's format",
        "load it with scikit-learn's load_svmlight_file, and save it with scipy.sparse.save_npz",
    ),
    rb"##fileformat=VCF": ("a VCF file", "make a table of genotypes with `plink --recode A`"),
}
_START_BYTES = 2**14


def refuse_by_suffix(path: Path) -> None:
    if known := _BY_SUFFIX.get(suffix(path)):
        raise _refusal(*known)


def refuse_by_start(raw: bytes) -> None:
    start = re.sub(rb"\A(?:%.*|\s)+", b"", raw[:_START_BYTES])
    for pattern, known in _BY_START.items():
        if re.match(pattern, start):
            raise _refusal(*known)


def _refusal(what: str, remedy: str) -> InputError:
    return InputError(f"it is {what}; {remedy}")
