"""`python -m facebench`."""

from facebench.cli.main import main

raise SystemExit(main())
