// y = alpha*x + y for Coral, written directly with RVV intrinsics:
//   fortlift compare --target coral examples/saxpy.f90 --against examples/saxpy_coral
#include <riscv_vector.h>

enum { n = 262144 };
static const float alpha = 2.5f;

// These are too large for DTCM. The host fills them from the Fortran variables of the same names.
float x[n] __attribute__((section(".extbss"), aligned(16)));
float y[n] __attribute__((section(".extbss"), aligned(16)));

int main(void) {
  for (size_t i = 0, vl; i < n; i += vl) {
    vl = __riscv_vsetvl_e32m4(n - i);
    const vfloat32m4_t sum = __riscv_vfmacc(__riscv_vle32_v_f32m4(y + i, vl), alpha, __riscv_vle32_v_f32m4(x + i, vl), vl);
    __riscv_vse32(y + i, sum, vl);
  }
  return 0;
}
