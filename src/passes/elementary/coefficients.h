// Made by scripts/coefficients.py. Each table has a row for f32 and one for f64.
#pragma once

#include <stdint.h>

// A minimax polynomial, lowest power first.
typedef struct {
    uint32_t count;
    double terms[21];
} series;

// A number as the sum of three ever smaller ones, all positive.
typedef double split_constant[2][3];

static const split_constant LN_2 = {{0x1.62e42ep-1, 0x1.efa39ep-25, 0x1.e6af26p-50},
                                    {0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56, 0x1.7b57a079a1933p-111}};
static const split_constant LOG2_E = {{0x1.715476p+0, 0x1.4ae0bep-26, 0x1.85ddf4p-50},
                                      {0x1.71547652b82fep+0, 0x1.777d0ffda0d23p-56, 0x1.4fa23ad5deaa3p-109}};
static const split_constant LOG10_2 = {{0x1.344134p-2, 0x1.09f79ep-26, 0x1.ef311ep-50},
                                       {0x1.34413509f79fep-2, 0x1.e623e2566b02dp-55, 0x1.e48bc13569862p-108}};
static const split_constant LOG10_E = {{0x1.bcb7bp-2, 0x1.526e5p-26, 0x1.c654d4p-51},
                                       {0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57, 0x1.ee191f71a3012p-112}};
static const split_constant HALF_PI = {{0x1.921fb4p+0, 0x1.4442dp-24, 0x1.846988p-48},
                                       {0x1.921fb54442d18p+0, 0x1.1a62633145c06p-54, 0x1.c1cd129024e08p-107}};
static const split_constant TWO_THIRDS = {{0x1.555554p-1, 0x1.555554p-25, 0x1.555554p-49},
                                          {0x1.5555555555555p-1, 0x1.5555555555555p-55, 0x1.5555555555555p-109}};

// exp(x) = 1 + x + x^2 P(x)
static const series EXP_SERIES[2] = {
    {5, {0x1.fffffcp-2, 0x1.55549p-3, 0x1.5558f6p-5, 0x1.123a8ep-7, 0x1.6a2316p-10}},
    {10,
     {0x1.000000000000ap-1, 0x1.55555555554f9p-3, 0x1.55555555507ccp-5, 0x1.1111111127f35p-7, 0x1.6c16c1845387ep-10,
      0x1.a01a01298998p-13, 0x1.a019999558f62p-16, 0x1.71df2664bc58ap-19, 0x1.28ade615bd83cp-22,
      0x1.ad7ee72bff6b8p-26}},
};
// exp(x) = 1 + x + x^2 P(x)
static const series FINE_EXP_SERIES[2] = {
    {6, {0x1p-1, 0x1.555554p-3, 0x1.55548cp-5, 0x1.111272p-7, 0x1.6d8ddcp-10, 0x1.9f07dcp-13}},
    {11,
     {0x1p-1, 0x1.555555555555bp-3, 0x1.5555555555502p-5, 0x1.111111110ec09p-7, 0x1.6c16c16c30818p-10,
      0x1.a01a01b39fa7dp-13, 0x1.a01a0135e31aep-16, 0x1.71ddefcb81632p-19, 0x1.27e5b506a2186p-22, 0x1.af6c7f5f7e07bp-26,
      0x1.1e3ce5fc08cccp-29}},
};
// log(1 + x) = x + x^2 P(x)
static const series LOG_SERIES[2] = {
    {9,
     {-0x1.fffff8p-2, 0x1.55555p-2, -0x1.000426p-2, 0x1.99a3f2p-3, -0x1.54277p-3, 0x1.2271a6p-3, -0x1.0f3762p-3,
      0x1.08481ap-3, -0x1.382f7p-4}},
    {21,
     {-0x1p-1,
      0x1.5555555555571p-2,
      -0x1.ffffffffffd4bp-3,
      0x1.9999999994059p-3,
      -0x1.5555555573435p-3,
      0x1.24924927b1d8ep-3,
      -0x1.fffffff06abedp-4,
      0x1.c71c700bd31f6p-4,
      -0x1.99999af1dda21p-4,
      0x1.745d5cd425d8bp-4,
      -0x1.5555738c15ebp-4,
      0x1.3b0d30dee68cdp-4,
      -0x1.24893707aabebp-4,
      0x1.116cf5ca8bbf8p-4,
      -0x1.00d2e97a96cddp-4,
      0x1.dc7678ff87cf6p-5,
      -0x1.b421f650be50ap-5,
      0x1.bbf3dd4f8e66ap-5,
      -0x1.016e02b516937p-4,
      0x1.d2e069ef1fd38p-5,
      -0x1.8d05d336c3339p-6}},
};
// 2 atanh(x) = 2 x + x^3 (2/3 + x^2 P(x^2))
static const series ATANH_SERIES[2] = {
    {3, {0x1.999ap-2, 0x1.245252p-2, 0x1.dfaaa6p-3}},
    {9,
     {0x1.999999999999ap-2, 0x1.249249249246ep-2, 0x1.c71c71c7228c9p-3, 0x1.745d174171b55p-3, 0x1.3b13b3167900ep-3,
      0x1.1110934924194p-3, 0x1.e20bc3d8e7f6ep-4, 0x1.aae73759d6a48p-4, 0x1.c33ed312c935cp-4}},
};
// sin(x) = x + x^3 P(x^2)
static const series SIN_SERIES[2] = {
    {3, {-0x1.55553ep-3, 0x1.1104a4p-7, -0x1.986bf2p-13}},
    {6,
     {-0x1.5555555555548p-3, 0x1.111111110f6c8p-7, -0x1.a01a019bdbaf1p-13, 0x1.71de35492e0e3p-19,
      -0x1.ae5e41e43d455p-26, 0x1.5d887b291df0bp-33}},
};
// cos(x) = 1 + x^2 P(x^2)
static const series COS_SERIES[2] = {
    {4, {-0x1p-1, 0x1.555532p-5, -0x1.6c03fap-10, 0x1.9835f2p-16}},
    {7,
     {-0x1p-1, 0x1.5555555555538p-5, -0x1.6c16c16c139a6p-10, 0x1.a01a019b04159p-16, -0x1.27e4f7107b6c3p-22,
      0x1.1ee95b94c1625p-29, -0x1.8f6cb9b942945p-37}},
};
// tan(x) = x + x^3 P(x^2)
static const series TAN_SERIES[2] = {
    {7, {0x1.555572p-2, 0x1.1108dp-3, 0x1.bbac7p-5, 0x1.5487f2p-6, 0x1.8c024ep-7, -0x1.7a32cap-10, 0x1.4eb11ap-8}},
    {0},
};
// asin(x) = x + x^3 P(x^2)
static const series ASIN_SERIES[2] = {
    {5, {0x1.5555c8p-3, 0x1.3301e4p-4, 0x1.747e4cp-5, 0x1.8c283ap-6, 0x1.596d26p-5}},
    {13,
     {0x1.5555555555577p-3, 0x1.333333332e103p-4, 0x1.6db6db721418ap-5, 0x1.f1c71a946c1aap-6, 0x1.6e8bdeed0c867p-6,
      0x1.1c49ef916a428p-6, 0x1.ca1f9e9d78facp-7, 0x1.7585092ea580fp-7, 0x1.613f25bd2a404p-7, 0x1.e5d0f44a6029p-9,
      0x1.63a6e09f14329p-6, -0x1.580b66a8ed455p-6, 0x1.0b4adc4d7de4ap-5}},
};
// atan(x) = x + x^3 P(x^2)
static const series ATAN_SERIES[2] = {
    {9,
     {-0x1.55553ep-2, 0x1.9991fep-3, -0x1.2421b4p-3, 0x1.c099fap-4, -0x1.583488p-4, 0x1.dac9ccp-5, -0x1.fed138p-6,
      0x1.65a638p-7, -0x1.d62fbap-10}},
    {13,
     {-0x1.5555555555552p-2, 0x1.999999999902p-3, -0x1.249249245005p-3, 0x1.c71c71a9df2f3p-4, -0x1.745d13752dfedp-4,
      0x1.3b135f0e1281dp-4, -0x1.110c5f5f3d9f4p-4, 0x1.e181ccc4cb47p-5, -0x1.ac6d470923ee2p-5, 0x1.77e911cbfedbbp-5,
      -0x1.2ff19121d2f65p-5, 0x1.833423922d928p-6, -0x1.11b22dd48c1dbp-7}},
};

// The binary digits of 2 / pi, after one word of zeros.
static const uint64_t TWO_OVER_PI[] = {0x0000000000000000, 0xA2F9836E4E441529, 0xFC2757D1F534DDC0, 0xDB6295993C439041,
                                       0xFE5163ABDEBBC561, 0xB7246E3A424DD2E0, 0x06492EEA09D1921C, 0xFE1DEB1CB129A73E,
                                       0xE88235F52EBB4484, 0xE99C7026B45F7E41, 0x3991D639835339F4, 0x9C845F8BBDF9283B,
                                       0x1FF897FFDE05980F, 0xEF2F118B5A0A6D1F, 0x6D367ECF27CB09B7, 0x4F463F669E5FEA2D,
                                       0x7527BAC7EBE5F17B, 0x3D0739F78A5292EA, 0x6BFB5FB11F8D5D08, 0x56033046FC7B6BAB};
