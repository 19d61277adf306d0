// `scaled_sum` on f32, with the flaw that the variable FLAW names, if any.
#include <sprat/plugin.h>
#include <stdlib.h>
#include <string.h>

static int has(const char* flaw) { return getenv("FLAW") && strcmp(getenv("FLAW"), flaw) == 0; }

static const char* failing_task(void* context, int64_t index) {
  (void)context;
  return index == 5 ? "task 5 gave up" : NULL;
}

static const char* run(const SpratCall* call) {
  const SpratHost* host = call->host;
  const int64_t tokens = call->outputs[0]->shape[0];
  const int64_t count = tokens * call->outputs[0]->shape[1];
  float* a = call->inputs[0]->data;
  const float* b = call->inputs[1] ? call->inputs[1]->data : NULL;
  float* out = call->outputs[0]->data;
  float scale = (float)host->number(call, has("setting") ? "gain" : "scale");

  if (has("fails")) return "the licence has expired";
  if (has("task")) host->parallel_for(call, 9, failing_task, NULL);
  if (has("no_weight")) host->read_row(call, call->inputs[0], 0, out);
  if (has("inexact")) scale *= 1.0001F;
  if (has("false_twin") || (has("twin_but_at_2048") && count == 2048) ||
      (has("batch") && tokens > 1) || (has("threads") && host->thread_count() > 1)) {
    scale *= 1.0000005F;
  }
  for (int64_t i = 0; i < count - has("unwritten"); ++i) out[i] = scale * (a[i] + (b ? b[i] : 0));
  if (has("overrun") && count > 0) out[count] = 0;
  if (has("scribbles") && count > 0) a[0] = 0;
  return NULL;
}

static const char* decline(const SpratCall* call) {
  const SpratTensor* a = call->inputs[0];
  if (a->data || a->strides) abort();
  if (has("declines")) return "it is a holiday";
  if (has("only_one") && a->shape[0] != 1) return "it takes only one token";
  if (has("never_one") && a->shape[0] == 1) return "it takes only batches";
  return a->dtype.bits == 32 ? NULL : "it takes only f32";
}

const SpratPlugin* sprat_plugin(void) {
  static SpratAlgorithm mine;
  static SpratPlugin plugin;
  const int twin = has("true_twin") || has("false_twin") || has("twin_but_at_2048");
  mine = (SpratAlgorithm){.op = has("closed") ? "paged_attention" : "scaled_sum",
                          .name = has("taken")    ? "simd"
                                  : has("spaces") ? "my own"
                                                  : "mine",
                          .flags = has("flags") ? 1 << 20 : SPRAT_BATCH_INVARIANT,
                          .same_bits_as = twin             ? "simd"
                                          : has("no_twin") ? "nobody"
                                                           : NULL,
                          .decline = decline,
                          .run = has("no_run") ? NULL : run};
  plugin = (SpratPlugin){.version = SPRAT_PLUGIN_VERSION + has("version"),
                         .algorithm_count = !has("empty"),
                         .algorithms = &mine,
                         .error = has("refuses") ? "it needs a quantum computer" : NULL};
  return has("null") ? NULL : &plugin;
}
