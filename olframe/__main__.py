import sys

from olframe.cli import main

sys.exit(main())
