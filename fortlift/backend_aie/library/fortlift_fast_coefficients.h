// Written by tests/maths/coefficients.py. Each polynomial starts with its constant term.
#pragma once

#include <stdint.h>

namespace fortlift::fixed {

constexpr double log_two = 0.6931471805599453;
constexpr double log_ten = 2.302585092994046;
constexpr double pi = 3.141592653589793;

// pi/2 in Q30, and what that lacks in Q61.
inline constexpr int32_t quarter_turn[] = {
    1686629713, 140128397};

// 1/(1 + x)
inline constexpr double reciprocal_guess[] = {
    0.998266897747, -0.94280762565, 0.665511265165, -0.221837088388};

// 1/sqrt(1 + x)
inline constexpr double inverse_root_guess[] = {
    0.999456183556, -0.482120831049, 0.272294384732, -0.0828146189722};

// 2^(x + 1/2)
inline constexpr double exp2_centred[] = {
    1.41421356237, 0.98025818044, 0.339731587385, 0.0784934803957, 0.0136019861984, 0.00189510672704, 0.000218657847866};

// (2^x - 1)/x
inline constexpr double exp2_ratio[] = {
    0.69314718056, 0.24022650925, 0.0555041088412, 0.00961805609672, 0.00133335019383, 0.00015461676976,
    1.52975025436e-5};

// log(1 + x)/x
inline constexpr double log_ratio[] = {
    0.999999999379, -0.49999988487, 0.333333455084, -0.250015801622, 0.200009307408, -0.166083337426, 0.14199798289,
    -0.132665041122, 0.128058342865, -0.0744899620801};

// log2(1 + x)/x
inline constexpr double log2_ratio[] = {
    1.44269504096, -0.721347524897, 0.480898310962, -0.360672844928, 0.288541465617, -0.240502821733, 0.206071358544,
    -0.179050635826, 0.159316463775, -0.157233510131, 0.153438527576, -0.0843050764157};

// (sin(x)/x - 1)/z, of z = x^2/4
inline constexpr double sin_tail[] = {
    -0.666666666554, 0.133333324233, -0.0126982947484, 0.000704931500191, -2.46562952971e-5};

// (tanh(x)/x - 1)/z, of z = x^2
inline constexpr double tanh_tail[] = {
    -0.333333316807, 0.133330720023, -0.0539014128195, 0.0212613589708, -0.00652198897701};

}  // namespace fortlift::fixed
