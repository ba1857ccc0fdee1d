#include "bindings/tensor_slots.h"
#include "sampan/ops/dispatch.h"
#include "sampan/ops/registry.h"

namespace sampan::python {
namespace {

// A string as a template argument.
template <size_t N>
struct Name {
  char text[N] = {};
  constexpr Name(const char (&literal)[N]) {  // NOLINT(google-explicit-constructor)
    for (size_t i = 0; i < N; ++i) text[i] = literal[i];
  }
};

template <Name name>
const ops::Operator& named() {
  static const ops::Operator* const op = ops::find_operator(name.text);
  check(op != nullptr, ErrorKind::not_found, "there is no operator {}.", name.text);
  return *op;
}

// `settings` are the operator's further arguments.
template <class... Settings>
nb::object apply(const ops::Operator& op, PyObject* x, PyObject* y, Settings... settings) {
  Tensor left = to_operand(x);
  Tensor right = left.defined() ? to_operand(y) : Tensor();
  if (!right.defined()) return nb::borrow(Py_NotImplemented);
  ops::Argument arguments[] = {std::move(left), std::move(right), settings...};
  return wrap(ops::dispatch_one(op, arguments));
}

template <Name name>
PyObject* unary(PyObject* x) {
  return guarded([&] {
    ops::Argument operand = unwrap(x);
    return wrap(ops::dispatch_one(named<name>(), {&operand, 1}));
  });
}

template <Name name, bool... settings>
PyObject* binary(PyObject* x, PyObject* y) {
  return guarded([&] { return apply(named<name>(), x, y, settings...); });
}

PyObject* power(PyObject* x, PyObject* y, PyObject* modulus) {
  if (modulus != Py_None) return Py_NewRef(Py_NotImplemented);
  return guarded([&] {
    // As in Python, a number to a negative power is a float.
    const bool is_fraction = PyLong_Check(y) && unwrap(x).is_weak() && nb::borrow(y) < nb::int_(0);
    return apply(named<"pow">(), x, is_fraction ? nb::float_(nb::handle(y)).ptr() : y);
  });
}

PyObject* positive(PyObject* x) { return Py_NewRef(x); }

PyObject* compare(PyObject* x, PyObject* y, int relation) {
  switch (relation) {
    case Py_LT: return binary<"less_than">(x, y);
    case Py_LE: return binary<"less_equal">(x, y);
    case Py_EQ: return binary<"equal">(x, y);
    case Py_NE: return binary<"not_equal">(x, y);
    case Py_GT: return binary<"greater_than">(x, y);
    default: return binary<"greater_equal">(x, y);
  }
}

}  // namespace

// There are no in-place slots: in Paddle, `x += y` makes a new tensor.
void add_arithmetic_slots(std::vector<PyType_Slot>& slots) {
  const auto add = [&](int slot, auto* function) { slots.push_back({slot, reinterpret_cast<void*>(function)}); };
  add(Py_nb_add, &binary<"add">);
  add(Py_nb_subtract, &binary<"subtract">);
  add(Py_nb_multiply, &binary<"multiply">);
  add(Py_nb_true_divide, &binary<"divide">);
  add(Py_nb_floor_divide, &binary<"floor_divide">);
  add(Py_nb_remainder, &binary<"remainder">);
  add(Py_nb_matrix_multiply, &binary<"matmul", false, false>);
  add(Py_nb_and, &binary<"bitwise_and">);
  add(Py_nb_or, &binary<"bitwise_or">);
  add(Py_nb_xor, &binary<"bitwise_xor">);
  add(Py_nb_lshift, &binary<"bitwise_left_shift">);
  add(Py_nb_rshift, &binary<"bitwise_right_shift">);
  add(Py_nb_negative, &unary<"negative">);
  add(Py_nb_absolute, &unary<"abs">);
  add(Py_nb_invert, &unary<"bitwise_not">);
  add(Py_nb_positive, &positive);
  add(Py_nb_power, &power);
  add(Py_tp_richcompare, &compare);
}

}  // namespace sampan::python
