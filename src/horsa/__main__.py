"""`python -m horsa`."""

import sys

from horsa.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
