// Three algorithms of `norm` on f32, for the tuner. `slow` is preferred and `quick` has its bits;
// `quickest` promises other bits, so it must never be chosen.
#define _POSIX_C_SOURCE 199309L
#include <math.h>
#include <sprat/plugin.h>
#include <time.h>

static float at(const SpratTensor* tensor, int64_t i, float otherwise) {
  return tensor ? ((const float*)tensor->data)[i] : otherwise;
}

static const char* run(const SpratCall* call) {
  const SpratTensor* const* in = call->inputs;
  const int64_t width = in[0]->shape[1];
  const double centring = call->host->number(call, "subtract_mean");
  const double epsilon = call->host->number(call, "epsilon");
  float* out = call->outputs[0]->data;
  float* sum = call->outputs[call->output_count - 1]->data;
  for (int64_t first = 0; first < in[0]->shape[0] * width; first += width) {
    double mean = 0;
    double variance = 0;
    for (int64_t i = first; i < first + width; ++i) {
      sum[i] = at(in[0], i, 0) + at(in[1], i, 0);
      mean += centring * sum[i] / width;
    }
    for (int64_t i = first; i < first + width; ++i) variance += pow(sum[i] - mean, 2) / width;
    for (int64_t i = 0; i < width; ++i) {
      out[first + i] =
          (sum[first + i] - mean) / sqrt(variance + epsilon) * at(in[2], i, 1) + at(in[3], i, 0);
    }
  }
  if (call->state) nanosleep(call->state, NULL);
  return NULL;
}

static const char* decline(const SpratCall* call) {
  for (int32_t i = 0; i < call->input_count; ++i) {
    if (call->inputs[i] && call->inputs[i]->dtype.bits != 32) return "it takes only f32";
  }
  return NULL;
}

const SpratPlugin* sprat_plugin(void) {
  static struct timespec briefly = {0, 50000};
  static struct timespec long_enough = {0, 8000000};
  static const SpratAlgorithm algorithms[] = {
      {.op = "norm", .name = "quickest", .decline = decline, .run = run},
      {.op = "norm", .name = "quick", .state = &briefly, .decline = decline, .run = run},
      {"norm", "slow", 0, "quick", &long_enough, decline, run},
  };
  static const SpratPlugin plugin = {SPRAT_PLUGIN_VERSION, 3, algorithms, NULL};
  return &plugin;
}
