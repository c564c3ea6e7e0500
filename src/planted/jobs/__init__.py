"""From input files to a result folder, and back: what the commands do, for any kind of result.

To add a kind, write a module like `blocks` that builds a `JobKind`, and list it in `kind.KINDS`.
Reading, saving, the report's frame and `planted verify` then work for it. See CONTRIBUTING.md.
"""
