"""Tables that give several quantities for each sample, which must not be mixed in one matrix."""

import re
from collections import defaultdict

from ...check import InputError

_QUANTITY = (
    r"(?:(?:lfq|maxlfq|reporter|unique|total|precursor)[ _.])?intensit(?:y|ies)"
    r"(?:[ _.](?:corrected|count))?|ibaq|(?:(?:razor \+ )?unique[ _.])?peptides|ms[/.]ms[ _.]count"
    r"|sequence[ _.]coverage|(?:(?:unique|total)[ _.])?spectral[ _.]count|pg\.\w+"
    r"|abundances?(?: \(\w+\))?|(?:(?:raw|read|expected|normali[sz]ed|norm)[ _.]?)?counts?"
    r"|fpkm|rpkm|tpm|cpm|num|frac"
)
_BEFORE = re.compile(rf"(?P<quantity>(?:{_QUANTITY})[ _.:]+)(?P<sample>.+)", re.IGNORECASE)
_AFTER = re.compile(rf"(?P<sample>.+?)(?P<quantity>[ _.:]+(?:{_QUANTITY}))", re.IGNORECASE)
# MaxQuant, FragPipe, Spectronaut and Proteome Discoverer put scores and counts beside intensities.
_PROTEIN_SCORE = re.compile(
    r"(?:pg\.)?q.?value|pep|mol\..weight.*|number.of.proteins|protein.probability|# psms|mw .kda.",
    re.IGNORECASE,
)
_NO_SAMPLE = ("[%]", "(all)", "(razor+unique)", "(unique)", "peptides", "combined")
_BEST = ("lfq", "corrected", "intensit", "quantity", "abundance", "count")


def refuse_mixed_quantities(headings: list[str]) -> None:
    samples = defaultdict(set)
    for heading in headings:
        if match := _BEFORE.fullmatch(heading):
            samples[f"{match['quantity']}*"].add(match["sample"])
        elif match := _AFTER.fullmatch(heading):
            samples[f"*{match['quantity']}"].add(match["sample"])
    groups = {
        pattern: named
        for pattern, every in samples.items()
        if len(named := {name for name in every if name.lower() not in _NO_SAMPLE}) > 1
    }
    if not any(map(_PROTEIN_SCORE.fullmatch, headings)):
        groups = {p: named for p, named in groups.items() if [*groups.values()].count(named) > 1}
    if groups:
        patterns = sorted(groups, key=lambda p: [word not in p.lower() for word in _BEST])
        choices = " or ".join(f"--columns {pattern!r}" for pattern in patterns[:6])
        raise InputError(
            f"its columns hold different quantities; choose one with {choices}, or give "
            "--columns '*' for all"
        )
