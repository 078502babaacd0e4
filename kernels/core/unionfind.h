/* Lock-free union-find: disjoint sets that many threads join at once. It is for templates.
 *
 * An item's link is its parent's index plus one, and a set's root is its greatest item. Once the
 * joining is over, each root may be given a number, marked with DK_SET_NUMBERED, which then
 * replaces the links. */
#pragma once

#include "kernels/backend/backend.h"

constexpr uint32_t DK_SET_NUMBERED = 0x80000000u;

/* Finds the root, and points the item straight at it to shorten later searches. */
DK_DEVICE uint32_t
dk_set_root (uint32_t *links, uint32_t item)
{
  uint32_t start = item, steps = 0;

  for (uint32_t link; (link = dk_atomic_load (&links[item])) != item + 1; steps++)
    item = link - 1;
  if (steps > 1)
    dk_atomic_max (&links[start], item + 1);
  return item;
}

DK_DEVICE void
dk_set_join (uint32_t *links, uint32_t a, uint32_t b)
{
  for (;;) {
    a = dk_set_root (links, a);
    b = dk_set_root (links, b);
    uint32_t low = DK_MIN (a, b), high = DK_MAX (a, b);
    if (low == high || dk_atomic_cas (&links[low], low + 1, high + 1) == low + 1)
      return;
  }
}

/* Returns the number of the item's set. Every root must have one by then. */
DK_DEVICE uint32_t
dk_set_number (uint32_t *links, uint32_t item)
{
  uint32_t link = dk_atomic_load (&links[item]);

  while (!(link & DK_SET_NUMBERED))
    link = dk_atomic_load (&links[link - 1]);
  dk_atomic_store (&links[item], link);
  return link & ~DK_SET_NUMBERED;
}
