#pragma once

// Weights of shape [depth, outputs], cut into panels of `panel_width` outputs that follow one another. The last panel
// is only as wide as the vectors that it needs. A product reads them from first to last.

#include "kernels/cpu/matrix/packing.h"
#include "kernels/cpu/packed/loops.h"
#include "kernels/cpu/workspace.h"
#include "sampan/core/context.h"

namespace sampan::cpu {

int64_t panel_width();
// The elements in a row of a panel that has this many outputs.
int64_t panel_row_length(int64_t outputs);
// Enough for any instruction set.
int64_t panels_size(int64_t depth, int64_t outputs);

void pack_into_panels(const Context& context, Matrix<const float> weights, int64_t depth, int64_t outputs,
                      float* packed);

// Some columns of packed weights, from where a panel starts.
struct PanelWeights {
  const float* first_panel() const { return packed + columns.begin * depth; }
  // Whether they stay in the second-level cache from one block of rows to the next.
  bool stay_cached(int64_t groups = 1) const;
  // How many of `rows` to multiply at once.
  int64_t block_of(int64_t rows) const;

  const float* packed;
  int64_t depth;
  int64_t outputs;
  Range columns;
  bool as_pairs = false;  // they and the rows hold bfloat16 pairs, which `depth` counts
};

// Into how many parts the threads cut the columns; each such part is then cut by rows.
int column_parts_for(int64_t rows, int64_t columns, int threads);

// For the part of the result that starts at this element. The bias stays.
inline Finish moved_on(Finish finish, int64_t offset) {
  if (finish.addend != nullptr) finish.addend += offset;
  return finish;
}

// `count` runs of `length` elements.
Lookahead look_at(const float* first, int64_t length, int64_t count = 1, int64_t stride = 0);

// The result and the finish start at column 0. A null `left_depth` stands for consecutive elements.
// Unless `next_weights` is null, each panel fetches the one after it, and the last fetches as much from there.
// `next_input` is fetched over this many `calls`, of which this is the first.
void multiply_by_panels(const ProductRows& rows, const PanelWeights& weights, const Finish& finish,
                        const float* next_weights, Lookahead& next_input, int64_t calls = 1);

}  // namespace sampan::cpu
