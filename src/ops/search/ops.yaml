# A NaN is larger than any number, as for sort.

# How many elements of each row of `sequence` come before each of `values`; with `right`, equal ones do. A 1-D sequence
# serves all values.
- op: searchsorted
  args: (Tensor sequence, Tensor values, bool right = false)
  dtypes: [bool, integer, floating]

# The stable order of a matrix's rows, compared as words are.
- op: row_order
  args: (Tensor x)
  dtypes: [bool, integer, floating]

- op: bincount
  args: (Tensor x, Dim minlength)
  data_dependent: true
