"""`python -m benchmarks [NAME...]` prints the tables of docs/performance.md."""

import sys
from importlib import import_module

from benchmarks.harness import machine

NAMES = ("pages", "catalogue", "reserving", "fleet", "queries")

wanted, sys.argv[1:] = sys.argv[1:] or NAMES, []
if unknown := set(wanted) - set(NAMES):
    sys.exit(f"There is no benchmark {unknown.pop()!r}, only {', '.join(NAMES)}")
print(machine())
for name in wanted:
    import_module(f"benchmarks.{name}").main()
