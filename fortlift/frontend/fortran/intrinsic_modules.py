"""The modules that come with the Fortran compiler, as Fortran text, with the values of 64-bit gfortran."""


def _module(name: str, constants: dict[int, str], types: str = "", procedures: str = "") -> str:
    lines = [
        f"integer(4), parameter :: {item} = {value}" for value, names in constants.items() for item in names.split()
    ]
    lines += [f"type {item}\nend type" for item in types.split()]
    lines += [f"intrinsic {item}" for item in procedures.split()]
    return "\n".join([f"module {name}", *lines, "end module"])


def intrinsic_module(name: str) -> str | None:
    if name == "iso_fortran_env":
        constants = {
            -2: "iostat_eor",
            -1: "iostat_end",
            0: "error_unit stat_unlocked",
            1: "int8 stat_locked",
            2: "int16 stat_locked_other_image",
            4: "int32 real32 atomic_int_kind atomic_logical_kind",
            5: "input_unit",
            6: "output_unit",
            8: "int64 real64 character_storage_size file_storage_size",
            16: "real128",
        }
        others = (
            "compiler_options compiler_version character_kinds integer_kinds logical_kinds real_kinds "
            "numeric_storage_size iostat_inquire_internal_unit stat_stopped_image stat_failed_image"
        )
        return _module(name, constants, "lock_type event_type team_type", others)
    if name == "iso_c_binding":
        constants = {
            1: "c_signed_char c_int8_t c_int_least8_t c_int_fast8_t c_bool c_char",
            2: "c_short c_int16_t c_int_least16_t",
            4: "c_int c_int32_t c_int_least32_t c_float c_float_complex",
            8: "c_long c_long_long c_size_t c_int64_t c_int_least64_t c_int_fast64_t c_intmax_t c_intptr_t "
            "c_ptrdiff_t c_double c_double_complex",
            16: "c_int128_t c_float128 c_float128_complex",
        }
        others = (
            "c_loc c_funloc c_associated c_f_pointer c_f_procpointer c_sizeof c_null_ptr c_null_funptr c_null_char "
            "c_alert c_backspace c_form_feed c_new_line c_carriage_return c_horizontal_tab c_vertical_tab "
            "c_long_double c_long_double_complex c_int_fast16_t c_int_fast32_t"
        )
        return _module(name, constants, "c_ptr c_funptr", others)
    return None


_RESERVED_PREFIXES = {
    ("omp_lib", "omp_lib_kinds", "omp_lib.h"): ("omp_", "openmp_version"),
    ("openacc", "openacc_kinds", "openacc_lib.h"): ("acc_", "openacc_version"),
    ("ieee_arithmetic", "ieee_exceptions", "ieee_features"): ("ieee_",),
    ("mpi", "mpi_f08", "mpi_ext", "mpif.h"): ("mpi_", "pmpi_", "mpix_", "ompi_", "mpich_"),
}


def may_export(module: str, name: str) -> bool:
    """Whether a module or file that cannot be read might define a name. Standard ones keep to their prefixes."""
    for modules, prefixes in _RESERVED_PREFIXES.items():
        if module in modules:
            return name.startswith(prefixes)
    return True
