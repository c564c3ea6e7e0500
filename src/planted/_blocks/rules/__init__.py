"""The rules that `choose.Rule` describes, and what they are made of."""
