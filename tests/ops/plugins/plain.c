// Uses what the other plug-ins do not: strides, batches, 16-bit floats and the ids of weights.
#include <sprat/plugin.h>
#include <stdlib.h>
#include <string.h>

static const char* bf16_or_f32(const SpratCall* call) {
  for (int32_t i = 0; i < call->input_count; ++i) {
    const SpratTensor* input = call->inputs[i];
    if (input && input->dtype.bits != 32 && input->dtype.code != SPRAT_BFLOAT) return "no f16";
  }
  return call->outputs[0]->dtype.bits == 32 ? NULL : "it gives only f32";
}

// The element that broadcasts to `index`. Without `strided`, it counts on row-major order.
static double at(const SpratTensor* tensor, const int64_t* index, int32_t rank, int strided) {
  if (!tensor) return 0;
  int64_t offset = 0;
  for (int32_t i = 0; i < tensor->ndim; ++i) {
    const int64_t step = tensor->shape[i] == 1 ? 0 : index[rank - tensor->ndim + i];
    offset = strided ? offset + step * tensor->strides[i] : offset * tensor->shape[i] + step;
  }
  if (tensor->dtype.code == SPRAT_FLOAT) return ((const float*)tensor->data)[offset];
  const uint32_t bits = (uint32_t)((const uint16_t*)tensor->data)[offset] << 16;
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static const char* gemm(const SpratCall* call) {
  const SpratTensor* const* in = call->inputs;
  const SpratTensor* out = call->outputs[0];
  const int strided = call->state != NULL;
  const int32_t rank = out->ndim;
  const double alpha = call->host->number(call, "alpha");
  const double beta = call->host->number(call, "beta");
  int64_t count = 1;
  for (int32_t i = 0; i < rank; ++i) count *= out->shape[i];
  for (int64_t place = 0; place < count; ++place) {
    int64_t index[8];
    int64_t left[8];
    int64_t right[8];
    for (int64_t i = rank - 1, rest = place; i >= 0; rest /= out->shape[i--]) {
      index[i] = left[i] = right[i] = rest % out->shape[i];
    }
    double sum = 0;
    for (int64_t i = 0; i < in[0]->shape[in[0]->ndim - 1]; ++i) {
      left[rank - 1] = right[rank - 2] = i;
      sum += at(in[0], left, rank, strided) * at(in[1], right, rank, strided);
    }
    const double c = beta == 0 ? 0 : at(in[2], index, rank, strided);
    ((float*)out->data)[place] = alpha * sum + beta * c + at(in[3], index, rank, strided);
  }
  return NULL;
}

static const char* one_plain_weight(const SpratCall* call) {
  const int plain = strcmp(call->host->text(call, "activation"), "none") == 0 &&
                    call->host->number(call, "has_outliers") == 0;
  return plain && call->input_count == 3 && !call->inputs[2] ? NULL : "it takes one plain weight";
}

// Keeps the last weight as floats, which goes wrong if two weights ever share an id.
static const char* linear(const SpratCall* call) {
  static int64_t kept_id;
  static float* kept;
  const SpratTensor* weight = call->inputs[1];
  const int64_t rows = weight->shape[0];
  const int64_t columns = weight->shape[1];
  if (call->host->weight_id(call, weight) != kept_id) {
    kept_id = call->host->weight_id(call, weight);
    kept = realloc(kept, rows * columns * sizeof(float));
    for (int64_t row = 0; row < rows; ++row) {
      call->host->read_row(call, weight, getenv("FLAW") ? rows : row, kept + row * columns);
    }
  }
  const float* x = call->inputs[0]->data;
  for (int64_t place = 0; place < call->inputs[0]->shape[0] * rows; ++place) {
    double sum = 0;
    for (int64_t i = 0; i < columns; ++i) {
      sum += (double)x[place / rows * columns + i] * kept[place % rows * columns + i];
    }
    ((float*)call->outputs[0]->data)[place] = sum;
  }
  return NULL;
}

const SpratPlugin* sprat_plugin(void) {
  static int yes;
  static const SpratAlgorithm algorithms[] = {
      {"gemm", "row_major", 0, NULL, NULL, bf16_or_f32, gemm},
      {"gemm", "strided", SPRAT_TAKES_STRIDES, "row_major", &yes, bf16_or_f32, gemm},
      {"linear", "keeping", SPRAT_BATCH_INVARIANT, NULL, NULL, one_plain_weight, linear},
  };
  static const SpratPlugin plugin = {SPRAT_PLUGIN_VERSION, 3, algorithms, NULL};
  return &plugin;
}
