/* <math.h> for GPUs, which have no C library. SPDX-License-Identifier: MIT OR Apache-2.0 */
#include <offload_math.h>
