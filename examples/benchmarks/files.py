"""Time and memory from a file to predictions, on MEKA's Imdb and on ten times its rows.

    python examples/benchmarks/files.py FOLDER

FOLDER holds Imdb.arff.bz2. Each command runs in a process of its own, on Linux or macOS.
"""

import argparse
import bz2
import os
import subprocess
import sys
import tempfile
from pathlib import Path

FEW_ROWS = 1000


def measure(*arguments: object) -> tuple[float, float]:
    """The CPU seconds and the peak megabytes of one command."""
    command = [sys.executable, "-W", "ignore", "-m", "credalnet", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    unit = 1 if sys.platform == "darwin" else 1024
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 1e6


def write_sizes(source: Path, folder: Path) -> dict[int, Path]:
    """Files of the first rows, of all the rows, and of all the rows ten times."""
    header, marker, body = bz2.decompress(source.read_bytes()).partition(b"@data\n")
    rows = body.strip().splitlines(keepends=True)
    few, tenfold = folder / "few.arff.bz2", folder / "tenfold.arff.bz2"
    few.write_bytes(bz2.compress(header + marker + b"".join(rows[:FEW_ROWS])))
    tenfold.write_bytes(bz2.compress(header + marker) + bz2.compress(body + b"\n") * 10)
    return {FEW_ROWS: few, len(rows): source, 10 * len(rows): tenfold}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    source = parser.parse_args().folder / "Imdb.arff.bz2"
    with tempfile.TemporaryDirectory() as name:
        model, output = Path(name, "model.json"), Path(name, "predictions.csv")
        files = write_sizes(source, Path(name))
        # This run is not reported: it fills the cache of compiled code.
        measure("fit", files[FEW_ROWS], "-o", model)
        measure("predict", model, files[FEW_ROWS])
        print("| Rows | `fit`, s | `fit`, MB | `predict`, s | `predict`, MB |")
        print("|--:|--:|--:|--:|--:|")
        seconds = []
        for rows, data in files.items():
            fit = measure("fit", data, "-o", model)
            predict = measure("predict", model, data, "-o", output)
            with output.open() as lines:
                assert sum(1 for _ in lines) == rows + 1
            seconds.append(fit[0] + predict[0])
            cells = (f"{time:.1f} | {memory:,.0f}" for time, memory in (fit, predict))
            print(f"| {rows:,} | {' | '.join(cells)} |", flush=True)
    few, once, tenfold = seconds
    print(
        f"\nTen times the rows take {tenfold / once:.1f} times as long, or "
        f"{(tenfold - few) / (once - few):.1f} times without the cost of the first line."
    )


if __name__ == "__main__":
    main()
