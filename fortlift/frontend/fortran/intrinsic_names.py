"""The names of gfortran's intrinsic procedures, by the standard that brought each."""

import re

GNU = 9999  # stands for a year after every standard

_BROUGHT = {
    1995: """
        abs achar acos adjustl adjustr aimag aint all allocated alog alog10 amax0 amax1 amin0 amin1 amod anint any asin
        associated atan atan2 bit_size btest cabs ccos ceiling cexp char clog cmplx conjg cos cosh count cpu_time cshift
        csin csqrt dabs dacos dasin datan datan2 date_and_time dble dcos dcosh ddim dexp digits dim dint dlog dlog10
        dmax1 dmin1 dmod dnint dot_product dprod dsign dsin dsinh dsqrt dtan dtanh eoshift epsilon exp exponent float
        floor fraction huge iabs iachar iand ibclr ibits ibset ichar idim idint idnint ieor ifix index int ior ishft
        ishftc isign kind lbound len len_trim lge lgt lle llt log log10 logical matmul max max0 max1 maxexponent maxloc
        maxval merge min min0 min1 minexponent minloc minval mod modulo mvbits nearest nint not null pack precision
        present product radix random_number random_seed range real repeat reshape rrspacing scale scan
        selected_int_kind selected_real_kind set_exponent shape sign sin sinh size sngl spacing spread sqrt sum
        system_clock tan tanh tiny transfer transpose trim ubound unpack verify
    """,
    2003: """
        command_argument_count extends_type_of get_command get_command_argument get_environment_variable is_iostat_end
        is_iostat_eor move_alloc new_line same_type_as selected_char_kind
    """,
    2008: """
        acosh asinh atanh atomic_define atomic_ref bessel_j0 bessel_j1 bessel_jn bessel_y0 bessel_y1 bessel_yn bge bgt
        ble blt dshiftl dshiftr erf erfc erfc_scaled execute_command_line findloc gamma hypot iall iany image_index
        iparity is_contiguous lcobound leadz log_gamma maskl maskr merge_bits norm2 num_images parity popcnt poppar
        shifta shiftl shiftr storage_size this_image trailz ucobound
    """,
    2018: """
        atomic_add atomic_and atomic_cas atomic_fetch_add atomic_fetch_and atomic_fetch_or atomic_fetch_xor atomic_or
        atomic_xor co_broadcast co_max co_min co_reduce co_sum event_query failed_images get_team image_status
        random_init rank stopped_images team_number
    """,
    GNU: """
        abort access acosd alarm algama and asind atan2d atand backtrace besj0 besj1 besjn besy0 besy1 besyn ccotan
        cdabs cdcos cdexp cdlog cdsin cdsqrt chdir chmod complex cosd cotan cotand ctime dacosd dacosh dasind dasinh
        datan2d datand datanh dbesj0 dbesj1 dbesjn dbesy0 dbesy1 dbesyn dcmplx dconjg dcosd dcotan dcotand derf derfc
        dfloat dgamma dimag dlgama dreal dsind dtand dtime etime exit fdate fget fgetc flush fnum fput fputc free fseek
        fstat ftell gerror getarg getcwd getenv getgid getlog getpid getuid gmtime hostnm iargc idate ierrno imag
        imagpart int2 int8 irand isatty isnan itime kill lgamma link lnblnk loc long lshift lstat ltime malloc mclock
        mclock8 or perror ran rand realpart rename rshift secnds second short signal sind sizeof sleep srand stat
        symlnk system tand time time8 ttynam umask unlink xor zabs zcos zcotan zexp zlog zsin zsqrt
    """,
}
SINCE = {name: year for year, names in _BROUGHT.items() for name in names.split()}

_DEC = """
    babs bbclr bbits bbset bbtest biand bieor bior bitest bjtest bktest bmod bmvbits bnot bshft bshftc floati floatj
    floatk iiabs iiand iibclr iibits iibset iieor iior iishft iishftc imod imvbits inot jiabs jiand jibclr jibits
    jibset jieor jior jishft jishftc jmod jmvbits jnot kiabs kiand kibclr kibits kibset kieor kior kishft kishftc kmod
    kmvbits knot
"""
OF_DEC = frozenset(_DEC.split())  # with -fdec-intrinsic-ints

HIDDEN = "fortlift_later_"
_OF_2008_IN_MODULES = {
    "iso_fortran_env": """
        atomic_int_kind atomic_logical_kind character_kinds compiler_options compiler_version int8 int16 int32 int64
        integer_kinds iostat_inquire_internal_unit lock_type logical_kinds real32 real64 real128 real_kinds stat_locked
        stat_locked_other_image stat_stopped_image stat_unlocked
    """,
    "iso_c_binding": "c_sizeof",
}


def hiding_names_of_2008(code: str) -> str:
    """What a USE of a whole intrinsic module needs at its end, to leave free the names that came in Fortran 2008."""
    found = re.fullmatch(r"use(?:,intrinsic)?(?:::)?(iso_\w+)(?!,only:)(?:,.*)?", code)
    names = _OF_2008_IN_MODULES.get(found[1], "").split() if found else ()
    return "".join(f", {HIDDEN}{name} => {name}" for name in names)
