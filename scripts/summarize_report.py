"""Prints the loops of a FORTLIFT_REPORT file in words."""

import json
import sys
from pathlib import Path


def describe(loop: dict) -> str:
    runs = "1 run" if loop["runs"] == 1 else f"{loop['runs']} runs"
    if loop["device"] == "host":
        return f"{runs} on the CPU: {loop['reason']}"
    code = "vectorised" if loop["vectorized"] else "scalar"
    traffic = f"{loop['bytes_in'] / 1e6:.1f} MB in, {loop['bytes_out'] / 1e6:.1f} MB out"
    return f"{runs} on {loop['cores']} cores, {code}, {traffic}, {loop['cycles']:,} modelled cycles"


if __name__ == "__main__":
    print("\nWhat the simulated AIE array did:")
    for loop in json.loads(Path(sys.argv[1]).read_text())["loops"]:
        print(f"  {loop['file']}:{loop['line']}: {describe(loop)}")
