/* The element types of arrays. */
#pragma once

#include "kernels/backend/base.h"

typedef enum : int32_t {
  DK_BOOL,
  DK_U8,
  DK_I8,
  DK_U16,
  DK_I16,
  DK_F16,
  DK_U32,
  DK_I32,
  DK_F32,
  DK_U64,
  DK_I64,
  DK_F64,
  DK_N_TYPES
} DkType;

DK_INLINE uint32_t
dk_type_size (DkType type)
{
  return type <= DK_I8 ? 1 : type <= DK_F16 ? 2 : type <= DK_F32 ? 4 : 8;
}
