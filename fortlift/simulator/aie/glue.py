"""C++ that holds the images of some designs, and gives the machine one way to call each of their kernels."""

from collections.abc import Mapping
from pathlib import Path

from fortlift.simulator.aie.design import KernelSignature

_C_TYPES = {"i1": "bool", "i8": "signed char", "i16": "short", "i32": "int", "i64": "long long", "index": "int"}


def c_parameters(kernel: KernelSignature) -> list[str]:
    return ["void*" if kind.startswith("memref") else _C_TYPES.get(kind, "float") for kind in kernel.parameters]


def glue_code(
    images: Mapping[str, bytes], configurations: Mapping[str, Path], kernels: Mapping[str, KernelSignature]
) -> str:
    lines = [
        "union Argument { long long integer; void* pointer; float real; };",
        'extern "C" void fortlift_core_register_kernel(const char*, void (*)(const Argument*));',
    ]
    for number, kernel in enumerate(kernels.values()):
        parameters = c_parameters(kernel)
        members = [{"void*": "pointer", "float": "real"}.get(kind, "integer") for kind in parameters]
        arguments = ", ".join(f"a[{index}].{member}" for index, member in enumerate(members))
        lines += [
            f'extern "C" void kernel{number}({", ".join(parameters)}) __asm__("{kernel.name}");',
            f"static void call{number}(const Argument* a) {{ kernel{number}({arguments}); }}",
        ]
    lines.append("__attribute__((constructor(101))) static void register_kernels() {")
    lines += [f'  fortlift_core_register_kernel("{name}", call{number});' for number, name in enumerate(kernels)]
    lines.append("}")
    for name, image in images.items():
        literal = "\\x" + image.hex(" ").replace(" ", "\\x")
        lines += [
            f'extern "C" const unsigned char {name}_xclbin[] = "{literal}";',
            f'extern "C" const unsigned {name}_xclbin_size = {len(image)};',
        ]
    for name, file in configurations.items():  # too long for a literal
        symbol, path = f"{name}_configuration", "".join(f"\\{byte:03o}" for byte in bytes(file))
        data = f'.pushsection .rodata; .balign 4; .globl {symbol}; {symbol}: .incbin "{path}"; .popsection'
        lines.append(f'asm(R"({data})");')
    return "\n".join(lines) + "\n"
