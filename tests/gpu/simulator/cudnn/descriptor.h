#pragma once

// cuDNN's graph interface as its documentation has it. Everything is a descriptor: attributes are set, it is
// finalized, and from then on it can only be read.

#include <map>
#include <memory>
#include <vector>

#include "kernels/cuda/api/cudnn.h"
#include "library_tools.h"

struct sampan::cuda::cudnnContext {
  int card;
  CUstream stream = nullptr;
};

namespace simulator {

using Sizes = std::vector<int64_t>;

struct Descriptor {
  struct Attribute {
    int type;
    Sizes integers;  // also enumerations, pointers and whole real numbers
    std::vector<std::shared_ptr<const Descriptor>> descriptors;
  };

  bool has(int name) const { return attributes.contains(name); }
  const Sizes& integers(int name) const { return attributes.at(name).integers; }
  int64_t integer(int name, int64_t absent = 0) const { return has(name) ? integers(name).at(0) : absent; }
  const Descriptor& operator[](int name) const { return *attributes.at(name).descriptors.at(0); }

  int type;
  bool is_final = false;
  std::map<int, Attribute> attributes;
  int engine = -1;  // of an engine or its configuration
};

inline void valid(bool condition, const std::string& reason) { require(condition, CUDNN_STATUS_BAD_PARAM, reason); }

// A tensor descriptor, read.
struct TensorInfo {
  explicit TensorInfo(const Descriptor& it);

  int64_t count() const;
  size_t item_bytes() const;
  size_t extent_bytes() const;
  // Of each element, in row-major order.
  Sizes offsets() const;
  bool has_strides_of(bool channels_last) const;

  int64_t id;
  int64_t type;
  Sizes sizes;
  Sizes strides;
  int64_t alignment;
  bool is_virtual;
  bool is_by_value;
};

// An operation descriptor, read.
struct Operation {
  explicit Operation(const Descriptor& it);

  // Raises unless the sizes and types fit each other.
  void check() const;
  // Each tensor in row-major order.
  std::vector<double> compute(const std::vector<std::vector<double>>& operands) const;

  bool is_convolution() const;
  bool is_pooling() const;
  bool is_pointwise(int mode) const;

  const Descriptor& source;
  const Descriptor* settings = nullptr;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;  // one
};

// A graph descriptor, read.
struct Graph {
  explicit Graph(const Descriptor& it);

  std::vector<Operation> operations;  // each after those that it reads
  std::map<int64_t, TensorInfo> tensors;
};

struct Engine {
  std::vector<int> numerical_notes;
  int64_t workspace_bytes = 0;
  bool can_be_built = true;
  int minutes = 0;  // that a run seems to take, which no delay of the host outweighs
};
const Engine& engine(int number);
// What the heuristics offer, the best first.
std::vector<int> engines_for(const Graph& graph, int64_t mode);

// As JSON.
std::string to_text(const Descriptor& it);

}  // namespace simulator
