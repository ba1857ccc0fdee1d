#include "sampan/core/dim.h"

#include <gtest/gtest.h>

#include <utility>

#include "sampan/core/symbols.h"
#include "sampan/core/tensor.h"

namespace sampan {
namespace {

TEST(Dim, DividesAsPythonDoesAndRaisesOnOverflow) {
  EXPECT_EQ(Dim(-7) / 2, Dim(-4));
  EXPECT_EQ(wrap_index(-1, 5), Dim(4));
  EXPECT_THROW(Dim(int64_t{1} << 40) * Dim(int64_t{1} << 40), Error);
  EXPECT_THROW(Dim(1) / 0, Error);
}

TEST(Dim, AnUnknownSizeMayEqualAnyOther) {
  EXPECT_TRUE(may_equal(Dim::unknown(), 3));
  EXPECT_FALSE(may_equal(Dim(2), 3));
  EXPECT_EQ(unify(Dim::unknown(), 3), Dim(3));
}

TEST(Dim, ConstantsAddedToASymbolCancel) {
  SymbolTable table;
  SymbolTable* const outer = std::exchange(SymbolTable::current(), &table);
  const Dim size = table.add_leaf();
  EXPECT_EQ((size + 2 - 3) / 1 + 1, size);
  EXPECT_NE(size - 1, size);
  SymbolTable::current() = outer;
}

TEST(TensorMeta, ImpossibleShapesAreRefused) {
  EXPECT_EQ(validate_meta({{3, 0, 5}}), 0);
  EXPECT_EQ(validate_meta({{3, Dim::unknown()}}), -1);
  EXPECT_THROW(validate_meta({{3, -2}}), Error);
  EXPECT_THROW(validate_meta({{int64_t{1} << 40, int64_t{1} << 40}}), Error);
}

}  // namespace
}  // namespace sampan
