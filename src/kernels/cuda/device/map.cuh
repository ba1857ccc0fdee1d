#pragma once

// What the kernels that families/map.cpp prints are made of.

#include "complex.cuh"
#include "kernels/formulas/index.h"
#include "kernels/formulas/norm.h"
#include "kernels/formulas/softmax.h"
#include "scalar.cuh"
#include "walk.cuh"
