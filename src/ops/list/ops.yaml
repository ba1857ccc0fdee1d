# Lists as values of a graph: tensor arrays, Python lists that grow in a loop, and what a loop keeps for its gradient.
# The gradient of a list is a list in which a missing element is zero. An index is never negative.

- op: list_new
  args: (DType dtype, int depth = 1)
  <<: &list {data_dependent: true, strided: true, weak: true, lists: true}

- op: list_length
  args: (Tensor list)
  <<: *list
  non_differentiable: [list]

- op: list_detach
  args: (Tensor list)
  <<: *list
  non_differentiable: [list]

# Replaces an element, or appends one at the index after the last. A `sparse` write may leave a gap.
- op: list_write
  args: (Tensor list, Tensor index, Tensor item, bool sparse = false)
  <<: *list
  inplace: true
  non_differentiable: [index]
  grad:
    list: list_erase(out_grad, index)
    # The sizes in the type of an inner list are those of its elements, and may belong to a region that has ended.
    item: >-
      list_read_or_zeros(out_grad, index, item.meta().list_depth > 0 ? Shape() : item.shape(), item.dtype(),
      item.meta().list_depth)

- op: list_read
  args: (Tensor list, Tensor index)
  <<: *list
  non_differentiable: [index]
  grad:
    list: list_write(zeros(list.meta()), index, out_grad, true)

# Without its last element.
- op: list_shorten
  args: (Tensor list)
  <<: *list
  inplace: true
  grad:
    list: out_grad

- op: list_read_or_zeros
  args: (Tensor list, Tensor index, Dim[] shape, DType dtype, int depth)
  <<: *list
  non_differentiable: [index]
  grad:
    list: list_write(zeros(list.meta()), index, out_grad, true)

- op: list_erase
  args: (Tensor list, Tensor index)
  <<: *list
  non_differentiable: [index]
  grad:
    list: list_erase(out_grad, index)

- op: list_add
  args: (Tensor x, Tensor y)
  <<: *list
  grad:
    x: out_grad
    y: out_grad

# Stacks or concatenates the elements. `like` is the list itself, or for a gradient the one that gives their shapes.
- op: list_join
  args: (Tensor list, Tensor like, int axis, bool stack)
  <<: *list
  non_differentiable: [like]
  grad:
    list: list_split(out_grad, like, axis, stack)

- op: list_split
  args: (Tensor x, Tensor like, int axis, bool stack)
  <<: *list
  non_differentiable: [like]
  grad:
    x: list_join(out_grad, like, axis, stack)
