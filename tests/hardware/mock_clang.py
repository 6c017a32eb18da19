"""Stands in for Peano's clang++. The object holds the source's text, and a stack size for each entry point."""

import os
import re
import subprocess
import sys
from pathlib import Path

FAULT = os.environ.get("MOCK_FAULT", "")


def require(condition, complaint):
    if not condition:
        sys.exit(f"error: {complaint}")


def clang(words):
    for flag in ("--target=aie2-none-unknown-elf", "-std=c++20", "-D__AIE_API_AIE_ADF_HPP__", "-c"):
        require(flag in words, f"{flag} is missing")
    api, library, chip = (Path(word[2:]).absolute() for word in words if word.startswith("-I"))
    require((api / "aie_api/aie.hpp").exists(), "'aie_api/aie.hpp' file not found")
    require((chip / "fortlift_chip.h").exists(), "'fortlift_chip.h' file not found")
    require(FAULT != "crash", "unable to legalize instruction")
    source = Path(words[words.index("-c") + 1])
    lines = ['.section .mock, ""', f'.ascii "<<{library}\\t{chip}\\n"', f'.incbin "{source}"', '.ascii ">>>>"']
    for name in re.findall(r'extern "C" void (\w+)', source.read_text()):
        lines += [f'.section .text.{name}, "ax"', f".type {name}, @function", f".globl {name}", f"{name}: nop"]
        if "-fstack-size-section" in words:
            lines += ['.section .stack_sizes, ""', f".quad {name}", f".uleb128 {60000 if FAULT == 'stack' else 200}"]
    subprocess.run(["as", "-o", words[words.index("-o") + 1]], input="\n".join(lines) + "\n", text=True, check=True)


if __name__ == "__main__":
    clang(sys.argv[1:])
