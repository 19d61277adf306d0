// Elements of images, for shaders in which each thread works alone on one of them.

// Of gpu::Images, in f32.
struct Images {
  Address data;
  int items;
  int channels;
  int height;
  int width;
  int item_stride;
  int channel_stride;
  int row_stride;
  int column_stride;
};

struct Place {
  int item;
  int channel;
  int row;
  int column;
};

int offset_of(Images of, Place at) {
  return at.item * of.item_stride + at.channel * of.channel_stride + at.row * of.row_stride +
         at.column * of.column_stride;
}

float element_at(Images of, Place at) { return Floats(of.data).at[offset_of(of, at)]; }
void set_element(Images of, Place at, float value) {
  Floats(of.data).at[offset_of(of, at)] = value;
}

// False for a thread beyond the last. Neighbouring threads get neighbouring elements, whether the
// channels are first or last.
bool own_place(Images of, out Place at) {
  const bool channels_last = of.channel_stride == 1;
  at.item = item_index();
  if (channels_last) at.channel = take_digit(at.item, of.channels);
  at.column = take_digit(at.item, of.width);
  at.row = take_digit(at.item, of.height);
  if (!channels_last) at.channel = take_digit(at.item, of.channels);
  return at.item < of.items;
}

// As ops/rectifier.h.
const int no_rectifier = 0, relu = 1, relu6 = 2, hardswish = 4;

struct Epilogue {
  Images shift;
  Images addend;
  int rectifier;
};

float finished(Epilogue epilogue, Place at, float value) {
  if (present(epilogue.shift.data)) value += element_at(epilogue.shift, at);
  if (present(epilogue.addend.data)) value += element_at(epilogue.addend, at);
  if (epilogue.rectifier == no_rectifier || isnan(value)) return value;
  if (epilogue.rectifier == relu) return max(value, 0);
  if (epilogue.rectifier == relu6) return clamp(value, 0, 6);
  return (epilogue.rectifier == hardswish ? value : 1) * clamp(value + 3, 0, 6) / 6;
}
