import sys

from boxscore.cli.main import main

sys.exit(main())
