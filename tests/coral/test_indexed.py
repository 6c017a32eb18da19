"""Indexed loads and stores with a last vector of every length. The core, and so the simulator, fails at one and two."""

import numpy as np
import pytest

from fortlift.backend_coral.binary import INCLUDE_DIRECTORY
from fortlift.devices import coral_device
from tests.coral.models import check
from tests.coral_simulator.programs import build, load
from tests.stablehlo.modules import function
from tests.support import run

EVERY_LENGTH = """
    #include "fortlift_kernel.h"
    __attribute__((section(".data"))) int32_t vl, offsets[32], words[32], out[4][4][32];
    #define TRY(row, lmul) if (vl <= 4 * lmul) {                                                               \\
        vuint32m##lmul##_t at = __riscv_vle32_v_u32m##lmul((uint32_t*)offsets, vl);                            \\
        vint32m##lmul##_t v = __riscv_vle32_v_i32m##lmul(words, vl);                                           \\
        __riscv_vse32(out[row][0], fl_gather(lmul, words, at, vl), vl);                                        \\
        __riscv_vse32(out[row][1], __riscv_vsext_vf2(fl_gather(lmul, (int16_t*)words, at, vl), vl), vl);       \\
        fl_scatter(lmul, out[row][2], at, v, vl);                                                              \\
        fl_scatter_where(lmul, __riscv_vmsne(v, 101, vl), out[row][3], at, v, vl);                             \\
      }
    int main(void) { TRY(0, 1) TRY(1, 2) TRY(2, 4) TRY(3, 8) return 0; }
"""


def test_gathers_and_scatters_of_every_length(tmp_path):
    device = coral_device(2025)
    machine = load(build(tmp_path, EVERY_LENGTH, device, flags=[f"-I{INCLUDE_DIRECTORY}"]), device)
    places, words = np.int32([7, 7, *range(31, 1, -1)]), np.arange(100, 132, dtype=np.int32)
    machine.write("offsets", (4 * places).tobytes())
    machine.write("words", words.tobytes())
    for vl in range(1, 33):
        wanted = np.zeros((4, 4, 32), np.int32)
        machine.write("out", wanted.tobytes())
        machine.write("vl", np.int32(vl).tobytes())
        machine.run()
        for rows in wanted[[vl <= 4 * lmul for lmul in (1, 2, 4, 8)].index(True) :]:
            rows[:2, :vl] = words[places[:vl]]
            for place, word in zip(places[:vl], words, strict=False):
                rows[2, place] = word
                rows[3, place] = rows[3, place] if word == 101 else word
        np.testing.assert_array_equal(np.frombuffer(machine.read("out"), np.int32), wanted.ravel())


def lookups(type: str, lengths: range | tuple[int, ...]) -> str:
    """A model with a result of each length, which it looks up in one table."""
    numbers = "#s.gather<collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>"
    body = []
    for n in lengths:
        body.append(f"%i{n} = s.slice %b [0:{n}, 0:1] : (<70x1xi32>) -> <{n}x1xi32>")
        body.append(
            f'%g{n} = "s.gather"(%a, %i{n}) <{{dimension_numbers = {numbers}, slice_sizes = array<i64: 1>}}>'
            f" : (<8x{type}>, <{n}x1xi32>) -> <{n}x{type}>"
        )
    values, types = ", ".join(f"%g{n}" for n in lengths), ", ".join(f"<{n}x{type}>" for n in lengths)
    body.append(f"%r:{len(lengths)} = s.optimization_barrier {values} : {types}")
    return function(f"8x{type} 70x1xi32", "\n".join(body), " ".join(f"{n}x{type}" for n in lengths))


@pytest.mark.parametrize(("year", "type", "lengths"), [(2026, "f32", range(33, 65)), (2025, "i16", (1, 2, 3, 33, 66))])
def test_a_models_gathers(year, type, lengths):
    program, _ = check(lookups(type, lengths), coral_device(year, high_memory=True))
    assert any(b"fl_gather(" in text for name, text in program.binary.sources.items() if name.endswith(".c"))


def test_conversions_of_16_bit_integers_avoid_the_instructions_that_hang():
    body = "%f = s.convert %a : (<40xi16>) -> <40xf32>\n%g = s.abs %f : <40xf32>\n"
    check(function("40xi16", body + "%r = s.convert %g : (<40xf32>) -> <40xi16>", "40xi16"))


SINES = """
    program sines
      integer :: order(70)
      real :: x(70), y(70)
      x = [(1e6*i + 0.25, i = 1, 70)]
      do n = 1, 70
        order(:n) = [(n + 1 - i, i = 1, n)]
        y = -2
        !$omp target teams distribute parallel do
        do i = 1, n
          y(order(i)) = sin(x(order(i)))
        end do
        if (any(abs(y(:n) - sin(x(:n))) > 1e-6) .or. any(y(n + 1:) /= -2)) error stop n
      end do
    end
"""


def test_sines_of_large_angles_look_up_their_table(tmp_path):
    (loop,) = run(tmp_path, SINES, "--target=coral").succeeded().loops
    assert (loop["runs"], loop["host_runs"], loop["vectorized"]) == (70, 0, True)
