"""`python -m jaxrts`."""

import sys

from jaxrts.cli import main

if __name__ == "__main__":
    sys.exit(main())
