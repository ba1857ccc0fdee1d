#pragma once

// What the kernels that families/map.cpp prints are made of.

#include "complex.cuh"
#include "scalar.cuh"
#include "walk.cuh"
