from holdsup.cli import main

raise SystemExit(main())
