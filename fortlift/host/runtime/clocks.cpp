// A program that times its loops must not find that deferred ones took no time. The link sends the calls of these
// clocks here, with --wrap. C's `clock` and `time` are left out, since a Fortran program may use those names itself.
#include <sys/resource.h>
#include <sys/time.h>
#include <time.h>

#include <cstddef>
#include <cstdint>

#include "report/occasion.h"

static void before_a_clock() {
  const fortlift::Occasion occasion("clock");
  fortlift::finish_deferred_work();
}

#define FORTLIFT_CLOCK(name, Result, parameters, arguments) \
  Result __real_##name parameters;                          \
  Result __wrap_##name parameters {                         \
    before_a_clock();                                       \
    return __real_##name arguments;                         \
  }

// Most programs have no MPI, so the reference is weak. Such a one takes nothing from a static library, and then
// OpenMP's clock serves: both count from an arbitrary moment.
#define FORTLIFT_MPI_CLOCK(name)                                     \
  [[gnu::weak]] double __real_##name();                              \
  double __wrap_##name() {                                           \
    before_a_clock();                                                \
    return __real_##name ? __real_##name() : __real_omp_get_wtime(); \
  }

extern "C" {

FORTLIFT_CLOCK(_gfortran_system_clock_4, void, (void* count, void* rate, void* most), (count, rate, most))
FORTLIFT_CLOCK(_gfortran_system_clock_8, void, (void* count, void* rate, void* most), (count, rate, most))
FORTLIFT_CLOCK(_gfortran_cpu_time_4, void, (void* seconds), (seconds))
FORTLIFT_CLOCK(_gfortran_cpu_time_8, void, (void* seconds), (seconds))
FORTLIFT_CLOCK(_gfortran_date_and_time, void,
               (char* date, char* time, char* zone, void* values, std::size_t date_length, std::size_t time_length,
                std::size_t zone_length),
               (date, time, zone, values, date_length, time_length, zone_length))

// GNU's extensions.
FORTLIFT_CLOCK(_gfortran_etime, float, (void* parts), (parts))
FORTLIFT_CLOCK(_gfortran_etime_sub, void, (void* parts, void* seconds), (parts, seconds))
FORTLIFT_CLOCK(_gfortran_dtime, float, (void* parts), (parts))
FORTLIFT_CLOCK(_gfortran_dtime_sub, void, (void* parts, void* seconds), (parts, seconds))
FORTLIFT_CLOCK(_gfortran_second, float, (), ())
FORTLIFT_CLOCK(_gfortran_second_sub, void, (void* seconds), (seconds))
FORTLIFT_CLOCK(_gfortran_secnds, float, (void* since), (since))
FORTLIFT_CLOCK(_gfortran_mclock, std::int32_t, (), ())
FORTLIFT_CLOCK(_gfortran_mclock8, std::int64_t, (), ())
FORTLIFT_CLOCK(_gfortran_time_func, std::int32_t, (), ())
FORTLIFT_CLOCK(_gfortran_time8_func, std::int64_t, (), ())
FORTLIFT_CLOCK(_gfortran_itime_i4, void, (void* values), (values))
FORTLIFT_CLOCK(_gfortran_itime_i8, void, (void* values), (values))
FORTLIFT_CLOCK(_gfortran_fdate, void, (char** date, void* length), (date, length))
FORTLIFT_CLOCK(_gfortran_fdate_sub, void, (char* date, std::size_t length), (date, length))

// Which kinds libgfortran has depends on the processor.
#ifdef __x86_64__
FORTLIFT_CLOCK(_gfortran_cpu_time_10, void, (void* seconds), (seconds))
#endif
#if defined(__x86_64__) || defined(__aarch64__)
FORTLIFT_CLOCK(_gfortran_cpu_time_16, void, (void* seconds), (seconds))
#endif

FORTLIFT_CLOCK(omp_get_wtime, double, (), ())
FORTLIFT_CLOCK(omp_get_wtime_, double, (), ())

FORTLIFT_MPI_CLOCK(MPI_Wtime)
FORTLIFT_MPI_CLOCK(mpi_wtime)
FORTLIFT_MPI_CLOCK(mpi_wtime_)
FORTLIFT_MPI_CLOCK(mpi_wtime__)
FORTLIFT_MPI_CLOCK(mpi_wtime_f08_)

// Many Fortran programs have a timer that is written in C.
FORTLIFT_CLOCK(gettimeofday, int, (timeval * now, void* zone), (now, zone))
FORTLIFT_CLOCK(clock_gettime, int, (clockid_t clock, timespec* now), (clock, now))
FORTLIFT_CLOCK(getrusage, int, (int whose, rusage* usage), (whose, usage))

}  // extern "C"
