#!/usr/bin/env python
"""The same as the `runhold` command."""

from runhold.cli import main

if __name__ == "__main__":
    main()
