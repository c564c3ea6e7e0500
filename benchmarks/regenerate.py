"""Rerun the benchmarks, and rewrite their tables and figures in the docs.

In the page, `<!-- run: SCRIPT ARGUMENTS -->` and `<!-- end -->` enclose what that script prints.
"""

import argparse
import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
SECTION = re.compile(r"<!-- run: (.+?) -->\n.*?<!-- end -->", re.DOTALL)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="run the sections whose command holds one of these")
    parser.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    parser.add_argument("--page", type=Path, default=HERE.parent / "docs" / "benchmarks.md")
    options = parser.parse_args()
    failures = []
    for command in SECTION.findall(options.page.read_text("utf-8")):
        if options.only and not any(word in command for word in options.only):
            continue
        print(command, file=sys.stderr)
        script, *arguments = command.split()
        words = [sys.executable, "-X", "utf8", HERE / script, *arguments, "--data", options.data]
        done = subprocess.run(words, stdout=subprocess.PIPE, encoding="utf-8")
        if done.returncode:
            failures.append(command)
        else:
            rewrite(options.page, command, done.stdout)
    if failures:
        sys.exit(f"These failed, and keep their old figures: {'; '.join(failures)}")


def rewrite(page, command, output):
    section = f"<!-- run: {command} -->\n\n{output.strip()}\n\n<!-- end -->"
    text = SECTION.sub(
        lambda old: section if old[1] == command else old[0], page.read_text("utf-8")
    )
    page.write_text(text, "utf-8")


if __name__ == "__main__":
    main()
