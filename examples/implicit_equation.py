"""Find an implicit equation among candidate terms.

Evaluate each term on the data, one column for each. An equation is a vector of the null space. Here
the terms also satisfy identities of their own, so a singular vector mixes several equations; the
sparsest vector is the simplest one.
"""

import numpy as np
import pandas as pd

import planted

# An enzyme's rate, by Michaelis and Menten: rate = 1.5 s / (0.3 + s).
s = np.random.default_rng(0).uniform(0.05, 3, 200)
rate = 1.5 * s / (0.3 + s)
terms = pd.DataFrame(
    {
        "1": np.ones_like(s),
        "s": s,
        "rate": rate,
        "s·rate": s * rate,
        "s²": s**2,
        "s³": s**3,
        "(1+s)³": (1 + s) ** 3,
        "sin(s)": np.sin(s),
        "exp(-2s)": np.exp(-2 * s),
    }
)

result = planted.sparsest_vector(terms, null_space=True)

weights = result.vector[result.support] / result.vector[result.support[-1]]
equation = " ".join(f"{w:+.4f} {name}" for w, name in zip(weights, result.names, strict=True))
print(f"{equation} = 0, the simplest of {result.rank} independent equations: {result.status}")
