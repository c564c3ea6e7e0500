"""`python -m planted` is the `planted` command."""

import sys

from .cli import main

sys.exit(main())
