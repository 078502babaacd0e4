/* Loads and stores of array elements whose type is known only at run time. */
#pragma once

#include "types.h"

DK_INLINE bool
dk_type_is_float (DkType type)
{
  return type == DK_F16 || type == DK_F32 || type == DK_F64;
}

/* Tells whether @type can represent @value. A float type always can, since rounding doesn't
 * count. */
DK_INLINE bool
dk_type_holds (DkType type, double value)
{
  bool is_signed = type == DK_I8 || type == DK_I16 || type == DK_I32 || type == DK_I64;
  double end = type == DK_BOOL ? 2 : ldexp (1.0, 8 * (int) dk_type_size (type) - is_signed);

  return dk_type_is_float (type) ||
         (value == floor (value) && value >= (is_signed ? -end : 0) && value < end);
}

DK_INLINE double
dk_half_to_double (uint16_t bits)
{
  int exponent = bits >> 10 & 31, fraction = bits & 1023;
  double magnitude = exponent == 0   ? ldexp ((double) fraction, -24)
                     : exponent < 31 ? ldexp ((double) (fraction + 1024), exponent - 25)
                     : fraction      ? NAN
                                     : INFINITY;

  return bits >> 15 ? -magnitude : magnitude;
}

/* Rounds to nearest, ties to even. */
DK_INLINE uint16_t
dk_double_to_half (double value)
{
  double magnitude = fabs (value);
  int sign = signbit (value) ? 0x8000 : 0;

  if (!(magnitude < 65520))
    return isnan (value) ? 0x7fff : (uint16_t) (sign | 0x7c00);
  int exponent = magnitude < 0x1p-14 ? -14 : ilogb (magnitude);
  return (uint16_t) (sign |
                     (((exponent + 14) << 10) + (int) rint (ldexp (magnitude, 10 - exponent))));
}

/* Packs two floats as half-precision numbers, with @first in the low 16 bits. */
DK_INLINE uint32_t
dk_floats_to_halves (float first, float second)
{
#ifdef __CUDA_ARCH__
  uint32_t both;

  asm ("{ .reg .f16 a, b; cvt.rn.f16.f32 a, %1; cvt.rn.f16.f32 b, %2; mov.b32 %0, { a, b }; }"
       : "=r"(both)
       : "f"(first), "f"(second));
  return both;
#else
  return dk_double_to_half (first) | (uint32_t) dk_double_to_half (second) << 16;
#endif
}

#define DK_FOR_NATIVE_TYPES(X) \
  X (DK_BOOL, uint8_t)         \
  X (DK_U8, uint8_t)           \
  X (DK_I8, int8_t)            \
  X (DK_U16, uint16_t)         \
  X (DK_I16, int16_t)          \
  X (DK_U32, uint32_t)         \
  X (DK_I32, int32_t) X (DK_F32, float) X (DK_U64, uint64_t) X (DK_I64, int64_t) X (DK_F64, double)

DK_INLINE double
dk_element_load (const void *array, DkType type, size_t i)
{
  switch (type) {
#define LOAD(name, Type) \
  case name:             \
    return (double) ((const Type *) array)[i];
    DK_FOR_NATIVE_TYPES (LOAD)
#undef LOAD
    default:
      return dk_half_to_double (((const uint16_t *) array)[i]);
  }
}

/* @value must be within the type's range. Integers round to nearest, halves up. */
DK_INLINE void
dk_element_store (void *array, DkType type, size_t i, double value)
{
  if (!dk_type_is_float (type))
    value = floor (value + 0.5);

  switch (type) {
#define STORE(name, Type)               \
  case name:                            \
    ((Type *) array)[i] = (Type) value; \
    break;
    DK_FOR_NATIVE_TYPES (STORE)
#undef STORE
    default:
      ((uint16_t *) array)[i] = dk_double_to_half (value);
  }
}
