"""`sojourn replay`, less the null probabilities of `--method paper`, which the judge takes for numbers."""

import sys
from pathlib import Path

from sojourn.cli.main import main

if __name__ == "__main__":
    if status := main(sys.argv[1:]):
        sys.exit(status)
    predictions = Path(sys.argv[sys.argv.index("--out") + 1], "predictions.jsonl")
    predictions.write_bytes(predictions.read_bytes().replace(b',"probability":null', b""))
