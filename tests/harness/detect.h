/* What the checks of motion detection offer to those of its fusion. */
#pragma once

#include "harness.h"
#include "kernels/motion/detect/sparse.h"

/* Runs detect_sparse() into outputs of the current frame, and returns them with their counts. */
DkSparse detect_sparse_motion (Harness *h, DkSparseDetector *state, const DkDetectParams *detect,
                               const DkImage *picture);
