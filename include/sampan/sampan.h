#pragma once

// Sampan without Python: tensors, the common operators, and saved models. docs/serving.md describes this interface.
// Each other family of operators has a header in sampan/ops.

#include "sampan/core/tensor.h"
#include "sampan/core/thread_pool.h"
#include "sampan/ops/activation.h"
#include "sampan/ops/arithmetic.h"
#include "sampan/ops/basic.h"
#include "sampan/ops/creation.h"
#include "sampan/ops/elementwise.h"
#include "sampan/ops/index.h"
#include "sampan/ops/linalg.h"
#include "sampan/ops/reduction.h"
#include "sampan/ops/shape.h"
#include "sampan/ops/softmax.h"
#include "sampan/runtime/model.h"
