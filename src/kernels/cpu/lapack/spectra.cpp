// Orthogonal factors, singular values and eigenvalues.

#include <algorithm>
#include <limits>

#include "kernels/cpu/copy.h"
#include "kernels/cpu/declared/decomposition.h"
#include "kernels/cpu/declared/shape.h"
#include "kernels/cpu/elements.h"
#include "kernels/cpu/lapack/calls.h"
#include "kernels/cpu/numeric_library.h"

namespace sampan::cpu {
namespace {

constinit const Routine geqrf("geqrf");
constinit const Routine orgqr("orgqr", "ungqr");
constinit const Routine gesdd("gesdd");
constinit const Routine syevd("syevd", "heevd");
constinit const Routine geev("geev");

Tensor vector_of(int64_t count, DType dtype) { return Tensor::empty({lapack_int(std::max<int64_t>(count, 1))}, dtype); }
int length(const Tensor& work) { return static_cast<int>(work.numel()); }

// On other values LAPACK's iterations may print, or never end.
void check_finite(const Matrices& matrices) {
  for (int64_t i = 0; i < matrices.count; ++i)
    check(is_finite(matrices, i), "matrix {} holds an infinity or a NaN.", i);
}

void check_converged(int info, int64_t index) {
  check(info == 0, ErrorKind::precondition, "the iteration did not converge for matrix {} (LAPACK gave {}).", index,
        info);
}

// `job` is LAPACK's: "A" for all vectors, "S" for as many as there are values, "N" for none.
void singular_values(const Context& context, const Tensor& x, const char* job, const Matrices& u, const Tensor& s,
                     const Matrices& vh) {
  const Matrices a(context, x);
  check_finite(a);
  const DType dtype = x.dtype();
  const int64_t k = s.size(-1);
  const int64_t longer = std::max(a.rows, a.columns);
  const int64_t real_count = *job == 'N' ? 7 * k : k * std::max(5 * k + 7, 2 * longer + 2 * k + 1);
  const Tensor reals = vector_of(is_complex(dtype) ? real_count : 0, s.dtype());
  const Tensor integers = vector_of(8 * k, DType::int32);
  int info = 0;
  const auto run = [&](int64_t i, void* work, int size) {
    const auto call = [&](const auto&... rest) {
      gesdd(dtype, job, a.rows, a.columns, a[i], a.stride, row_of(s, i), u[i], u.stride, vh[i], vh.stride, work, size,
            rest..., integers.bytes(), &info);
    };
    is_complex(dtype) ? call(reals.bytes()) : call();
  };
  const Tensor work = working_memory(dtype, [&](void* memory, int size) { run(0, memory, size); });
  for (int64_t i = 0; i < a.count; ++i) {
    run(i, work.bytes(), length(work));
    check_converged(info, i);
  }
}

// With `with_vectors`, they replace `a`. A matrix that is not finite gives NaN.
void hermitian_eigenvalues(const Context& context, const Matrices& a, bool with_vectors, const Tensor& values) {
  const DType dtype = a.tensor.dtype();
  const int64_t n = a.rows;
  const Tensor reals = vector_of(is_complex(dtype) ? 1 + 5 * n + (with_vectors ? 2 * n * n : 0) : 0, values.dtype());
  const Tensor integers = vector_of(3 + 5 * n, DType::int32);
  int info = 0;
  const auto run = [&](int64_t i, void* work, int size) {
    const auto call = [&](const auto&... rest) {
      syevd(dtype, with_vectors ? "V" : "N", "L", a.rows, a[i], a.stride, row_of(values, i), work, size, rest...,
            integers.bytes(), length(integers), &info);
    };
    is_complex(dtype) ? call(reals.bytes(), length(reals)) : call();
  };
  const Tensor work = working_memory(dtype, [&](void* memory, int size) { run(0, memory, size); });
  for (int64_t i = 0; i < a.count; ++i) {
    if (is_finite(a, i)) {
      run(i, work.bytes(), length(work));
      check_converged(info, i);
      continue;
    }
    const Tensor nan = Tensor::number(std::numeric_limits<double>::quiet_NaN());
    copy(context, nan, a.tensor.alias({n * n}, {{1}, i * n * n}));
    copy(context, nan, values.alias({n}, {{1}, values.layout().offset + i * n}));
  }
}

Matrices lower_triangles(const Context& context, const Tensor& x) {
  const Tensor lower = Tensor::empty(x.shape(), x.dtype());
  tril(context, contiguous_as(context, x, x.dtype()), 0, lower);
  return {context, lower};
}

// For a real matrix, LAPACK gives the vectors of a conjugate pair as two columns: the real part, then the imaginary.
template <class T>
void join_pairs(int64_t n, const T* parts, const T* columns, T* values, T* vectors) {
  const T* const imaginary = parts + n;
  for (int64_t j = 0; j < n; ++j) {
    values[2 * j] = parts[j];
    values[2 * j + 1] = imaginary[j];
    const T* const first = columns + (imaginary[j] < 0 ? j - 1 : j) * n;
    for (int64_t i = 0; i < n; ++i) {
      vectors[2 * (j * n + i)] = first[i];
      vectors[2 * (j * n + i) + 1] = imaginary[j] == 0 ? 0 : (imaginary[j] > 0 ? first[n + i] : -first[n + i]);
    }
  }
}

}  // namespace

void qr(const Context& context, const Tensor& x, bool complete, const Tensor& q, const Tensor& r) {
  const DType dtype = x.dtype();
  const Matrices a(context, x);
  const Matrices basis(q.shape(), dtype);
  const int k = std::min(a.rows, a.columns);
  if (k == 0) return fill_identity(context, q);
  const Tensor scales = Tensor::empty({a.count, k}, dtype);
  int info = 0;
  const auto run_all = [&](FunctionRef<void(int64_t, void*, int)> run) {
    const Tensor work = working_memory(dtype, [&](void* memory, int size) { run(0, memory, size); });
    for (int64_t i = 0; i < a.count; ++i) run(i, work.bytes(), length(work));
  };
  run_all([&](int64_t i, void* work, int size) {
    geqrf(dtype, a.rows, a.columns, a[i], a.stride, row_of(scales, i), work, size, &info);
  });
  copy(context, a.corner(r.dim(-2), a.columns), r);
  triu(context, r, 0, r);
  copy(context, a.corner(a.rows, k), basis.corner(a.rows, k));
  run_all([&](int64_t i, void* work, int size) {
    orgqr(dtype, basis.rows, basis.columns, k, basis[i], basis.stride, row_of(scales, i), work, size, &info);
  });
  copy(context, basis.tensor, q);
}

void svd(const Context& context, const Tensor& x, bool full_matrices, const Tensor& u, const Tensor& s,
         const Tensor& vh) {
  if (x.numel() == 0) {
    fill_identity(context, u);
    return fill_identity(context, vh);
  }
  const Matrices left(u.shape(), u.dtype());
  const Matrices right(vh.shape(), vh.dtype());
  singular_values(context, x, full_matrices ? "A" : "S", left, s, right);
  copy(context, left.tensor, u);
  copy(context, right.tensor, vh);
}

void svdvals(const Context& context, const Tensor& x, const Tensor& out) {
  const Matrices none({0, 0}, x.dtype());
  singular_values(context, x, "N", none, out, none);
}

void eigh(const Context& context, const Tensor& x, const Tensor& values, const Tensor& vectors) {
  const Matrices a = lower_triangles(context, x);
  hermitian_eigenvalues(context, a, true, values);
  copy(context, a.tensor, vectors);
}

void eigvalsh(const Context& context, const Tensor& x, const Tensor& out) {
  hermitian_eigenvalues(context, lower_triangles(context, x), false, out);
}

void eig(const Context& context, const Tensor& x, const Tensor& values, const Tensor& vectors) {
  const DType dtype = x.dtype();
  const Matrices a(context, x);
  check_finite(a);
  const int n = a.rows;
  const Matrices result(vectors.shape(), vectors.dtype());
  const Tensor reals = vector_of(2 * int64_t{n}, real_dtype(dtype));
  const Tensor columns = vector_of(is_complex(dtype) ? 0 : int64_t{n} * n, dtype);
  std::byte* const unused = columns.bytes();
  int info = 0;
  const auto run = [&](int64_t i, void* work, int size) {
    if (is_complex(dtype)) {
      geev(dtype, "N", "V", n, a[i], n, row_of(values, i), unused, 1, result[i], n, work, size, reals.bytes(), &info);
    } else {
      geev(dtype, "N", "V", n, a[i], n, reals.bytes(), reals.bytes() + n * item_size(dtype), unused, 1, columns.bytes(),
           n, work, size, &info);
    }
  };
  const Tensor work = working_memory(dtype, [&](void* memory, int size) { run(0, memory, size); });
  for (int64_t i = 0; i < a.count; ++i) {
    run(i, work.bytes(), length(work));
    check_converged(info, i);
    if (is_complex(dtype)) continue;
    visit_float(dtype, [&]<class T>() {
      join_pairs(n, reals.data<T>(), columns.data<T>(), reinterpret_cast<T*>(row_of(values, i)),
                 reinterpret_cast<T*>(result[i]));
    });
  }
  copy(context, result.tensor, vectors);
}

void matrix_exp(const Context& context, const Tensor& x, const Tensor& out) { numeric_library().matrix_exp(x, out); }

}  // namespace sampan::cpu
