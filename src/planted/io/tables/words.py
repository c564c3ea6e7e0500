"""The words and patterns by which names, annotations and totals are known."""

import re

import numpy as np


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_ID = r"(?:.*[\W_])?id|.*(?-i:[a-z]I[Dd])|id[\W_].*|(?:gene|user|item|sample|probe|cell|node)id"

COMMENT = re.compile(r"#|%|//|```")
"""The start of a line that is not data."""

ID = _any_of(_ID)

LABEL = _any_of(
    _ID,
    r"|(?:.*[\W_])?names?|index|row|rownames?|unnamed: 0|no\.?|nr\.?|#|label|key|symbol|barcode",
    r"entrez.*|ensembl.*|genes?|transcript|probe|protein|feature|samples?|cells?|patient|subject",
    r".*[\W_](?:no|nr|number|code)\.?",
    r"documents?|doc|word|term|user|item|node|country|region|year|date|time|timestamp",
)
"""The heading of a column of row names."""

UNITS = _any_of(r"\W*units?\W*")

ANNOTATION = _any_of(_ID, r"entrez.*|label|class|target|cluster|batch|group|timestamp")
"""The heading of a column of numbers that are not measurements."""

TOOL_ANNOTATION = _any_of(
    r"num(?:Otus|ASVs)|N\.(?:Proteotypic\.)?Sequences|Proteotypic|Precursor\.Charge|tax[\W_]?id"
)
"""The same, as mothur, DIA-NN and taxonomic profilers write it."""

PEDIGREE = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]
"""The columns that PLINK writes before the genotypes."""

LEVEL = _any_of(
    LABEL.pattern, r"group|batch|rep|replicate|month|week|day|hour|time[\W_]?point|visit|dose"
)
"""The heading of a second key, whose numbers tell apart the rows of one site or subject."""

GENOME = _any_of(r"chr|chrom|chromosome|seqnames|strand|gene.*|transcript.*|ensembl.*")
LOCUS = _any_of(
    r"chr|chrom|chromosome|seqnames|strand|(?:chrom|gene[\W_]?)?(?:start|end|stop)|width",
    r"(?:(?:gene|effective|transcript)[\W_]?)?length",
)
"""A gene's position, which is an annotation in a table that has a GENOME heading."""

TOTAL = _any_of(r"(?:(?:grand|row|col|column)[\W_]?)?(?:totals?|sums?|means?|average)[:.]?")
STATISTIC = _any_of(r"sd|std|stdev|sem?|var|variance|cv|median|min|max|n|count")
"""A summary only beside a TOTAL: alone, MAX is a gene."""

COUNTER = re.compile(
    r"__(?:no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
    r"|N_(?:unmapped|multimapping|noFeature|ambiguous)"
)
"""The rows in which htseq-count and STAR count the reads that they did not assign."""

NODE = _any_of(r"(?:source|target|from|to|src|dst)(?:[\W_]?node)?(?:[\W_]?id)?|node[\W_]?[12ab]")
KEY = _any_of(
    _ID, NODE.pattern, r"i|j|rows?|col|cols|columns?|user|item|movie|gene|sample|doc|word"
)
PAIR_KEY = _any_of(
    KEY.pattern,
    r"(?:basket|transaction|order|invoice|receipt|ticket|cart|session|visit|customer|client|member"
    r"|shopper|product|article|item|stock|user|document|term|tag|author|paper|actor|film|person"
    r"|species|site|patient|drug|disease|pathway|protein|cell|feature)"
    r"(?:[\W_]?(?:id|no|nr|number|code|name|description))?|sku|tid",
)
"""The heading of either side of a list of pairs."""
WEIGHT = _any_of(r"weight|value|count|rating|score")
RATING = _any_of(r"ratings?|stars")
TIMESTAMP = _any_of(r"timestamp|time|date")


def label_likeness(line: np.ndarray, others: np.ndarray, least_rise: int = 7) -> int:
    """Whether a line of numbers labels the other lines: 2 for surely, 1 for perhaps, 0 for no.

    Labels are distinct. They count up where the data does not, or are whole numbers of another
    order of size. A rise through fewer than `least_rise` numbers is put down to chance.
    """
    steps = np.diff(line)
    if line.size < 2 or not len(others) or not np.isfinite(line).all():
        return 0
    if (line == others).all(axis=1).any() or np.unique(line).size < line.size:
        return 0
    whole = bool((line == np.round(line)).all())
    rising = (steps > 0).all() and (np.diff(others, axis=1) > 0).all(axis=1).mean() < 0.25
    years = whole and line[0] >= 1900 and line[-1] <= 2100
    counts_up = line[0] in (0, 1) and (steps == 1).all()
    if rising and whole and (years or (counts_up and line.size >= 4)):
        return 2
    if rising and (line.size >= least_rise or (line.size >= 4 and np.ptp(steps) == 0)):
        return 1
    known = others[np.isfinite(others)]
    if not whole or line.size < 4 or not known.size or line.min() < 0:
        return 0
    return int(line.min() > 10 * np.abs(known).max())
