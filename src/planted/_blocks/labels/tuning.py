"""The numbers that shape the labels. The labelled data in the benchmarks set them."""

SAMPLE = 8000
"""The rows that are clustered. Their neighbour graph takes quadratic time."""

SAMPLED_PER_BLOCK = 30
"""More rows join the sample where a block would have fewer than this: twice the neighbours."""

DIMENSIONS, TEXT_DIMENSIONS = 30, 50
"""The least in the embedding. They are the usual numbers for expression and for texts."""

MOST_TEXT_DIMENSIONS = 100
"""Without k, only the leading ones count. Those of small topics make the groups unsteady."""

TEXT_FILLING = 0.7
"""The weight of the directions beyond the topics'. Among so many alike, chance picks them."""

FAINT_REST = 0.5
"""The blocks explain the data if what they leave has under this share of their least spread."""

VALLEY_WIDTH = 0.4
"""A block is clear-cut if its cut has fewer rows near it than its own median and the others' have.

The width is a share of the way between those medians. On a gradient, the cut has the more rows.
"""

STRAYS = 0.05
"""The share of a block's rows that its cut may leave out, or add, to lie in a wider gap."""

UNACCOUNTED = 0.25
"""Beyond noise, the share of any direction's variance that may lie within the blocks' groups.

A cut through the middle of a normal distribution leaves 0.36.
"""

RARE_COMBINATION = 0.15
"""A combination of clear-cut blocks is no group with less of its smallest block's rows."""

NEIGHBOURS = 15
"""The usual number in a neighbour graph."""

RUNS = 8
"""The Louvain runs that vote on each edge."""

FULL_RESOLUTION, TEXT_FULL_RESOLUTION = 50, 100
"""Modularity cuts more rows into more groups. Above this many, the resolution falls as their root.

Texts start finer, since their groups are merged afterwards.
"""

LEAST_CONTRAST = 0.25
"""Where the topics explain the texts, one must hold this much more of a group than of another."""

RELATED, LEAST_LINK = 0.3, 0.002
"""Communities merge if they share this much of their links, and their centroids' cosine is high.

It must be this much above that of g unrelated groups, which centring makes about -1 / g.
"""

RELATED_TEXTS = 0.2
"""Groups of texts merge if their centroids have a larger cosine. Unrelated ones have about 0."""

PARTS_PER_GROUP = 1.5
"""Given k, the communities that are to be merged number at least this many times k."""

FEW_ROWS, ENOUGH_ROWS = 300, 10
"""Given k, few rows are merged by Ward's rule, which spends no group on a few odd ones.

More can show that a small group is real. They merge by angle, which counts for less between
groups that do not have enough rows.
"""
