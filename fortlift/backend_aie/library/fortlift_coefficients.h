// Written by tests/maths/coefficients.py. Each polynomial is for an argument between 0 and 1.
#pragma once

#include "fortlift_wide.h"

namespace fortlift::detail {

constexpr Constant log_2 = {-1, {0xb17217f7, 0xd1cf79ab, 0xc9e3b398}};
constexpr Constant log2_e = {0, {0xb8aa3b29, 0x5c17f0bb, 0xbe87fed0}};
constexpr Constant log10_e = {-2, {0xde5bd8a9, 0x37287195, 0x355baaaf}};
constexpr Constant half_pi = {0, {0xc90fdaa2, 0x2168c234, 0xc4c6628b}};
constexpr Constant two_over_pi = {-1, {0xa2f9836e, 0x4e441529, 0xfc2757d1}};

// 1/(2 pi) in base 2^32, after three zeros.
inline constexpr uint32 inverse_turn[] = {
    0x00000000, 0x00000000, 0x00000000, 0x28be60db, 0x9391054a, 0x7f09d5f4, 0x7d4d3770, 0x36d8a566, 0x4f10e410,
    0x7f9458ea, 0xf7aef158, 0x6dc91b8e, 0x909374b8, 0x01924bba, 0x82746487, 0x3f877ac7, 0x2c4a69cf, 0xba208d7d,
    0x4baed121, 0x3a671c09, 0xad17df90, 0x4e64758e, 0x60d4ce7d, 0x272117e2, 0xef7e4a0e, 0xc7fe25ff, 0xf7816603,
    0xfbcbc462, 0xd6829b47, 0xdb4d9fb3, 0xc9f2c26d, 0xd3d18fd9, 0xa797fa8b, 0x5d49eeb1, 0xfaf97c5e, 0xcf41ce7d,
    0xe294a4ba, 0x9afed7ec, 0x47e35742, 0x1580cc11};

// 2^x
inline constexpr uint64_t exp2_single[] = {
    0x000056f500000000, 0x000264c600000000, 0x0015efc700000000, 0x009d8d1900000000, 0x038d627e00000000,
    0x0f5fdee900000000, 0x2c5c85fe00000000, 0x4000000000000000};
inline constexpr uint64_t exp2_double[] = {
    0x0000000009bde5e2, 0x0000000072c35281, 0x000000079ec090d5, 0x0000006d3e209855, 0x0000058b07ab5c5f,
    0x00003ff97c843865, 0x0002861226c8c79c, 0x0015d87fe764503a, 0x009d955b7dd66966, 0x038d611ae093e18e,
    0x0f5fdeffc162c879, 0x2c5c85fdf473de6a, 0x4000000000000000};
template <int N>
constexpr Polynomial exp2_polynomial = {N == 1 ? exp2_single : exp2_double, N == 1 ? 8 : 13};

// 4 (atanh(s)/s - 1)/s^2, of 32 s^2
inline constexpr uint64_t log_single[] = {
    0x0000018e00000000, 0x000038cd00000000, 0x0009249a00000000, 0x0199999900000000, 0x5555555500000000};
inline constexpr uint64_t log_double[] = {
    0x00000000000f52fc, 0x0000000001de5384, 0x000000004447e7dc, 0x00000009d89b610f, 0x000001745d1805ff,
    0x000038e38e38be15, 0x00092492492495f1, 0x0199999999999976, 0x5555555555555556};
template <int N>
constexpr Polynomial log_polynomial = {N == 1 ? log_single : log_double, N == 1 ? 5 : 9};

// sinh(x)/x, of x^2
inline constexpr uint64_t sinh_single[] = {
    0x00000bd300000000, 0x00033ff800000000, 0x0088889e00000000, 0x0aaaaaa800000000, 0x4000000000000000};
inline constexpr uint64_t sinh_double[] = {
    0x0000000000369be8, 0x000000002c233fe6, 0x0000001ae6468168, 0x00000b8ef1d22761, 0x00034034034055a1,
    0x0088888888888455, 0x0aaaaaaaaaaaaade, 0x4000000000000000};
template <int N>
constexpr Polynomial sinh_polynomial = {N == 1 ? sinh_single : sinh_double, N == 1 ? 5 : 8};

// erf(x)/x, of x^2
inline constexpr uint64_t erf_single[] = {
    0xffffd77400000000, 0x0001d88700000000, 0xfff2198500000000, 0x00558a9800000000, 0xfe47d63700000000,
    0x0738bc2400000000, 0xe7ed8b9a00000000, 0x48375d4100000000};
inline constexpr uint64_t erf_double[] = {
    0x00000000105ffd73, 0xfffffffec762b0da, 0x0000000fbda5f9d9, 0xffffff50709a487c, 0x000006e77c893293,
    0xffffc165c39cf811, 0x0001f9a321d5b8e2, 0xfff1fe926129de51, 0x005596f3436ea8e0, 0xfe47d31ced7b1ffc,
    0x0738bc86810acbeb, 0xe7ed8b94fc861a09, 0x48375d410a6db446};
template <int N>
constexpr Polynomial erf_polynomial = {N == 1 ? erf_single : erf_double, N == 1 ? 8 : 13};

// (g(v) + g(-v))/2, of v^2, where g = (x + 2) exp(x^2) erfc(x) and v = (4 - x)/(x + 2)
inline constexpr uint64_t erfc_even_single[] = {
    0xfffffe5500000000, 0x00001b3f00000000, 0xffff656b00000000, 0xffe8d66e00000000, 0x069634e700000000,
    0x349b983d00000000};
inline constexpr uint64_t erfc_even_double[] = {
    0x0000000005510e31, 0xffffffffb268536d, 0x000000025778089c, 0xfffffff3464520a8, 0x00000034224f4fdc,
    0xffffff77a1875fab, 0xffffff1e41051eb9, 0x00001a9b812ca585, 0xffff65b1d4c884b0, 0xffe8d65f55a94670,
    0x069634e89808b1a9, 0x349b983d1aa3fcc7};
template <int N>
constexpr Polynomial erfc_even_polynomial = {N == 1 ? erfc_even_single : erfc_even_double, N == 1 ? 6 : 12};

// (g(v) - g(-v))/v, of v^2
inline constexpr uint64_t erfc_odd_single[] = {
    0x0000081400000000, 0xffffa60e00000000, 0x00036e2c00000000, 0xffd6cfd000000000, 0x022108dd00000000,
    0x2c01f2e700000000};
inline constexpr uint64_t erfc_odd_double[] = {
    0x000000000180e006, 0xffffffffeea56b03, 0x0000000061eeccbc, 0xfffffffecfd071dd, 0xffffffff78f7af22,
    0x0000002756c8f1f1, 0xfffffe7ffb946759, 0x00000bc4b465969c, 0xffffa23048b2c1c3, 0x0003701beba1740b,
    0xffd6cf5e05f2abd2, 0x022108e6ced24231, 0x2c01f2e6bc13efa9};
template <int N>
constexpr Polynomial erfc_odd_polynomial = {N == 1 ? erfc_odd_single : erfc_odd_double, N == 1 ? 6 : 13};

// sin(x pi/2)/x, of x^2
inline constexpr uint64_t sin_single[] = {
    0xfffff19b00000000, 0x0002a02800000000, 0xffb34bb400000000, 0x0519af0200000000, 0xd6a8863600000000,
    0x6487ed5100000000};
inline constexpr uint64_t sin_double[] = {
    0x00000000019d4620, 0xffffffff48429924, 0x0000003d1e6cebdc, 0xfffff0e7c590283c, 0x0002a0f0690aa30a,
    0xffb34b4cc6760de8, 0x0519af19dd6a9f24, 0xd6a88633b4835b76, 0x6487ed5110b46119};
template <int N>
constexpr Polynomial sin_polynomial = {N == 1 ? sin_single : sin_double, N == 1 ? 6 : 9};

// atan(x)/x, of x^2
inline constexpr uint64_t atan_single[] = {
    0x001153ed00000000, 0xff8ccf3c00000000, 0x0167058e00000000, 0xfd3046e400000000, 0x0447510800000000,
    0xfa60a89400000000, 0x07128ef100000000, 0xf6dc991d00000000, 0x0cccba4400000000, 0xeaaaab1f00000000,
    0x4000000000000000};
inline constexpr uint64_t atan_double[] = {
    0xffffdd524e9d77c2, 0x0001a2865ec94275, 0xfff69d88a702c2d3, 0x002240c0aa5c3705, 0xffa6232b6c2db769,
    0x00b6391c516c0c9a, 0xfed2c0044c2b69bc, 0x01a91e0c9b2881e7, 0xfde9350a2da582d2, 0x0270b803796a0f37,
    0xfd424ba3d7f83f41, 0x03093572f81b3cb6, 0xfca259330b72d8cc, 0x03c3a62a521e524e, 0xfbbbbfab8d2c3da1,
    0x04ec4e61807a2742, 0xfa2e8ba9e5004b82, 0x071c71c6c7fb646f, 0xf6db6db6dde2b5d3, 0x0cccccccccc30f06,
    0xeaaaaaaaaaaaba15, 0x3ffffffffffffffc};
template <int N>
constexpr Polynomial atan_polynomial = {N == 1 ? atan_single : atan_double, N == 1 ? 11 : 22};

}  // namespace fortlift::detail
