"""A chip is one value, from which the C++ header and the layout of the parameter blocks follow."""

from dataclasses import replace

from fortlift.devices import PHOENIX
from fortlift.headers import write_chip_headers
from fortlift.parameters import pipeline_parameters, product_parameters
from tests.support import execute, write


def test_the_header_and_the_blocks_follow_another_value(tmp_path):
    rates = replace(PHOENIX.rates, dram_bytes=31)
    chip = replace(PHOENIX, core_rows=5, most_axes=9, parameter_bytes=512, scalar_bytes=400, rates=rates)
    write_chip_headers(chip, tmp_path)
    claims = ["rows == 7", "rates::dram_bytes == 31", "shim::longest_transfer_words == 4294967295"]
    for block in (pipeline_parameters(chip), product_parameters(chip)):
        claims += [f"sizeof({block.name}) == 512", f"offsetof({block.name}, scalars) == 112"]
        for member in block.members:
            ((word, _),) = block.words(**{member.name: 0})
            claims.append(f"offsetof({block.name}, {member.name}) == {4 * word}")
    lines = ["#include <stddef.h>", '#include "fortlift_chip.h"', "using namespace fortlift::chip;"]
    write(tmp_path, "claims.cc", "\n".join(lines + [f"static_assert({claim});" for claim in claims]))
    execute(tmp_path, "g++", "-std=c++17", "-Wall", "-Werror", "-fsyntax-only", "claims.cc").succeeded()
