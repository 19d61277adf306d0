// A worked example of a plug-in: `linear` with float activations, whatever the weight's format.
// The built-in algorithm rounds activations to 8 bits where they meet a quantised weight, so
// running a model with this one shows what that rounding costs in accuracy. It is far slower.
//
//     cc -O2 -shared -fPIC -I PREFIX/include float_linear.c -o float_linear.so
//     sprat ops check linear --plugin float_linear.so
//     sprat run smollm2 'Why is the sea salty?' --plugin float_linear.so --explain
#include <sprat/plugin.h>
#include <stdlib.h>
#include <string.h>

enum { lanes = 16 };

// out = x · weightᵀ + bias, for x [tokens, columns] and weight [rows, columns].
typedef struct {
  const SpratCall* call;
  const SpratTensor* x;
  const SpratTensor* weight;
  const SpratTensor* bias;  // may be NULL
  const SpratTensor* out;
  int64_t rows_per_task;
} Product;

// Independent sums, which the compiler can keep in vector registers without reordering any.
static float dot(const float* a, const float* b, int64_t count) {
  float sums[lanes] = {0};
  int64_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    for (int lane = 0; lane < lanes; ++lane) sums[lane] += a[i + lane] * b[i + lane];
  }
  float sum = 0;
  for (; i < count; ++i) sum += a[i] * b[i];
  for (int lane = 0; lane < lanes; ++lane) sum += sums[lane];
  return sum;
}

// Tasks divide the outputs and never a sum, so neither threads nor batches change any bit.
static const char* multiply_rows(void* context, int64_t task) {
  const Product* product = context;
  const int64_t tokens = product->x->shape[0];
  const int64_t rows = product->weight->shape[0];
  const int64_t columns = product->weight->shape[1];
  const float* x = product->x->data;
  const float* bias = product->bias ? product->bias->data : NULL;
  float* out = product->out->data;

  float* values = malloc(columns * sizeof(float));
  if (!values) return "there is no memory for a row";
  const int64_t first = task * product->rows_per_task;
  for (int64_t row = first; row < first + product->rows_per_task && row < rows; ++row) {
    product->call->host->read_row(product->call, product->weight, row, values);
    for (int64_t token = 0; token < tokens; ++token) {
      out[token * rows + row] = dot(x + token * columns, values, columns) + (bias ? bias[row] : 0);
    }
  }
  free(values);
  return NULL;
}

// After x come pairs of a weight and its bias, and each pair has an output.
static const char* run(const SpratCall* call) {
  for (int32_t pair = 0; pair < call->output_count; ++pair) {
    Product product = {.call = call,
                       .x = call->inputs[0],
                       .weight = call->inputs[1 + 2 * pair],
                       .bias = call->inputs[2 + 2 * pair],
                       .out = call->outputs[pair],
                       .rows_per_task = *(const int64_t*)call->state};
    const int64_t tasks = (product.weight->shape[0] - 1) / product.rows_per_task + 1;
    const char* error = call->host->parallel_for(call, tasks, multiply_rows, &product);
    if (error) return error;
  }
  return NULL;
}

// sprat gives a call that is declined to the next algorithm.
static const char* decline(const SpratCall* call) {
  const SpratTensor* x = call->inputs[0];
  if (x->dtype.code != SPRAT_FLOAT || x->dtype.bits != 32) return "it takes only f32";
  if (strcmp(call->host->text(call, "activation"), "none") != 0) return "it applies no activation";
  return NULL;
}

// Two sizes of task give the same bits, so `sprat ops tune` may choose between them.
static int64_t small_tasks = 16;
static int64_t large_tasks = 256;

static const SpratAlgorithm algorithms[] = {
    {.op = "linear",
     .name = "floats_256",
     .flags = SPRAT_BATCH_INVARIANT,
     .state = &large_tasks,
     .decline = decline,
     .run = run},
    {.op = "linear",
     .name = "floats_16",
     .same_bits_as = "floats_256",
     .state = &small_tasks,
     .decline = decline,
     .run = run},
};

const SpratPlugin* sprat_plugin(void) {
  static const SpratPlugin plugin = {.version = SPRAT_PLUGIN_VERSION,
                                     .algorithm_count = sizeof algorithms / sizeof *algorithms,
                                     .algorithms = algorithms};
  return &plugin;
}
