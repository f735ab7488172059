#include <omp.h>

#include "shared_region.h"
