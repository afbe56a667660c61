"""Prints the tables of docs/performance.md. Each module here that defines `main()` is a benchmark."""

import argparse
import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.harness import TINY, machine, run

# Read and not imported, as some helper modules need libraries that only their own benchmark does.
NAMES = sorted(
    path.stem for path in Path(__file__).parent.glob("*.py") if b"\ndef main(" in path.read_bytes()
)

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(NAMES)}; by default all")
parser.add_argument("--tiny", action="store_true", help="only check that each runs; the figures mean nothing")
options = parser.parse_args()
if unknown := set(options.names) - set(NAMES):
    parser.error(f"there is no benchmark {unknown.pop()!r}, only {', '.join(NAMES)}")
if options.tiny:
    os.environ[TINY] = "1"
print(machine(), flush=True)
# Tiny runs measure nothing, so they may share the machine.
with ProcessPoolExecutor(None if options.tiny else 1) as processes:
    for _ in processes.map(run, options.names or NAMES):
        pass
