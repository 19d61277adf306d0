// Convolution with zeros as padding, and max pooling, on contiguous f32. `crooked` is wrong.
#include <math.h>
#include <sprat/plugin.h>
#include <string.h>

static int64_t setting(const SpratCall* call, const char* name) {
  return (int64_t)call->host->number(call, name);
}

static int says(const SpratCall* call, const char* name, const char* text) {
  return call->inputs[0]->dtype.bits == 32 && strcmp(call->host->text(call, name), text) == 0;
}

static const char* only_zeros(const SpratCall* call) {
  return says(call, "padding_mode", "zeros") ? NULL : "it pads f32 with zeros";
}

static const char* only_largest(const SpratCall* call) {
  return says(call, "kind", "max") && !setting(call, "adaptive") ? NULL : "it takes plain maxima";
}

// Of an element of the output, at one tap. NULL in the padding.
static const float* source(const SpratCall* call, int64_t place, int64_t channel, int64_t row,
                           int64_t column) {
  const int64_t* in = call->inputs[0]->shape;
  const int64_t* out = call->outputs[0]->shape;
  row += place / out[3] % out[2] * setting(call, "stride_h");
  column += place % out[3] * setting(call, "stride_w");
  if (row < 0 || row >= in[2] || column < 0 || column >= in[3]) return NULL;
  const int64_t plane = place / out[3] / out[2] / out[1] * in[1] + channel;
  return (const float*)call->inputs[0]->data + (plane * in[2] + row) * in[3] + column;
}

static const char* convolve(const SpratCall* call) {
  const int64_t* out = call->outputs[0]->shape;
  const int64_t* taps = call->inputs[1]->shape;
  const int64_t each = taps[1] * taps[2] * taps[3];
  for (int64_t place = 0; place < out[0] * out[1] * out[2] * out[3]; ++place) {
    const int64_t filter = place / out[3] / out[2] % out[1];
    const int64_t first = filter / (out[1] / setting(call, "groups")) * taps[1];
    double sum = call->inputs[2] ? ((const float*)call->inputs[2]->data)[filter] : 0;
    for (int64_t i = 0; i < each; ++i) {
      const float* x =
          source(call, place, first + i / taps[3] / taps[2],
                 i / taps[3] % taps[2] * setting(call, "dilation_h") - setting(call, "pad_top"),
                 i % taps[3] * setting(call, "dilation_w") - setting(call, "pad_left"));
      if (x) sum += (double)*x * ((const float*)call->inputs[1]->data)[filter * each + i];
    }
    ((float*)call->outputs[0]->data)[place] = (float)sum;
  }
  return NULL;
}

static const char* crooked(const SpratCall* call) {
  const int64_t* out = call->outputs[0]->shape;
  memset(call->outputs[0]->data, 0, out[0] * out[1] * out[2] * out[3] * sizeof(float));
  return NULL;
}

static const char* pool(const SpratCall* call) {
  const int64_t* out = call->outputs[0]->shape;
  const int64_t width = setting(call, "kernel_w");
  for (int64_t place = 0; place < out[0] * out[1] * out[2] * out[3]; ++place) {
    float largest = -INFINITY;
    for (int64_t i = 0; i < setting(call, "kernel_h") * width; ++i) {
      const float* x = source(call, place, place / out[3] / out[2] % out[1],
                              i / width * setting(call, "dilation_h") - setting(call, "pad_h"),
                              i % width * setting(call, "dilation_w") - setting(call, "pad_w"));
      if (x && (*x > largest || isnan(*x))) largest = *x;
    }
    ((float*)call->outputs[0]->data)[place] = largest;
  }
  return NULL;
}

const SpratPlugin* sprat_plugin(void) {
  static const SpratAlgorithm all[] = {
      {.op = "conv2d", .name = "crooked", .decline = only_zeros, .run = crooked},
      {.op = "conv2d", .name = "loops", .decline = only_zeros, .run = convolve},
      {.op = "pool2d", .name = "loops", .decline = only_largest, .run = pool}};
  static const SpratPlugin plugin = {SPRAT_PLUGIN_VERSION, 3, all, NULL};
  return &plugin;
}
