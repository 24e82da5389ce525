"""Run every benchmark, or those named, each in a process of its own."""

import argparse
import subprocess
import sys
from pathlib import Path


def available():
    """A benchmark is a module here that can be run; the rest are their helpers."""
    modules = Path(__file__).parent.glob("[a-z]*.py")
    return sorted(module.stem for module in modules if '__name__ == "__main__"' in module.read_text("utf-8"))


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(available())}")
    names = parser.parse_args().names or available()
    if unknown := set(names) - set(available()):
        parser.error(f"no benchmark is named {', '.join(sorted(unknown))}")
    failed = [name for name in names if subprocess.call([sys.executable, "-m", f"benchmarks.{name}"])]
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


main()
