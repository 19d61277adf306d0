#include "sprat/ops/reorder.h"

#include "sprat/base/error.h"

namespace sprat::ops {

std::vector<TensorType> Copy::infer(Inputs in) const {
  expect_count(in, input_count);
  const auto type = [&](Input input) { return in[input].tensor().type(); };
  if (!in[from].is_tensor() || !in[to].is_tensor() || in[from].shape() != in[to].shape() ||
      (type(from) != type(to) && !(is_float(type(from)) && is_float(type(to))))) {
    fail(Fault::argument, "cannot copy {} to {}", in[from].text(), in[to].text());
  }
  return {};
}

void Copy::reference(Inputs in, Outputs) const {
  for (int64_t i = 0; i < in[from].shape().count(); ++i) {
    set_element(in[to].tensor(), i, element(in[from].tensor(), i));
  }
}

Shape Folding::folded_shape() const {
  const Shape tiles = {items, bands, slices, tile_height(), tile_width()};  // checks the product
  return segmented ? Shape{slices, items * bands, tiles[3], tiles[4]}
                   : Shape{items * bands * slices, tiles[3], tiles[4]};
}

int64_t Folding::start(int64_t item, int64_t y, int64_t slice) const {
  const int64_t column = segmented ? slice * items + item : item * slices + slice;
  return (column * bands * tile_height() + y) * tile_width();
}

void FoldingOperator::expect_input(const Operand& input, bool folded) const {
  const Shape whole = {folding.items, folding.height, folding.width};
  if (folding.bands < 1 || folding.bands > INT32_MAX || folding.slices < 1 ||
      folding.slices > INT32_MAX) {
    fail(Fault::argument, "{}: there should be at least one band and one slice, not {} and {}",
         name(), folding.bands, folding.slices);
  }
  const Shape expected = folded ? folding.folded_shape() : whole;
  if (expect_floats(input, "the input") != expected) {
    fail(Fault::argument, "{}: the input should be {}, not {}", name(), expected.text(),
         input.shape().text());
  }
  expect_float_output(type);
}

std::vector<TensorType> Fold::infer(Inputs in) const {
  expect_count(in, input_count);
  expect_input(in[x], false);
  return {{type, folding.folded_shape()}};
}

void Fold::reference(Inputs in, Outputs out) const {
  for (int64_t i = 0; i < out[0].shape().count(); ++i) set_element(out[0], i, 0);
  for (int64_t i = 0; i < in[x].shape().count(); ++i) {
    const int64_t row = i / folding.width;
    set_element(out[0],
                folding.place(row / folding.height, row % folding.height, i % folding.width),
                element(in[x].tensor(), i));
  }
}

std::vector<TensorType> Unfold::infer(Inputs in) const {
  expect_count(in, input_count);
  expect_input(in[tiles], true);
  return {{type, {folding.items, folding.height, folding.width}}};
}

void Unfold::reference(Inputs in, Outputs out) const {
  for (int64_t i = 0; i < out[0].shape().count(); ++i) {
    const int64_t row = i / folding.width;
    const int64_t at = folding.place(row / folding.height, row % folding.height, i % folding.width);
    set_element(out[0], i, element(in[tiles].tensor(), at));
  }
}

std::vector<TensorType> LastToken::infer(Inputs in) const {
  expect_count(in, input_count);
  expect_input(in[tiles], true);
  expect_tensor(in[lengths], "lengths", DType::i32, {folding.items});
  return {{type, {folding.items, folding.width}}};
}

int64_t LastToken::last_row(Inputs in, int64_t item) const {
  const int64_t length = in[lengths].data<int32_t>()[item];
  if (length < 1 || length > folding.height) {
    fail(Fault::argument, "{}: a length should be from 1 to {}, not {}", id, folding.height,
         length);
  }
  return length - 1;
}

void LastToken::reference(Inputs in, Outputs out) const {
  for (int64_t i = 0; i < out[0].shape().count(); ++i) {
    const int64_t item = i / folding.width;
    const int64_t at = folding.place(item, last_row(in, item), i % folding.width);
    set_element(out[0], i, element(in[tiles].tensor(), at));
  }
}

}  // namespace sprat::ops
