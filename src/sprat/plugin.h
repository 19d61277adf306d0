// All that a plug-in needs: a shared library that adds algorithms to sprat's operators. It defines
// sprat_plugin(), and links nothing of sprat's. docs/operators.md lists each operator's inputs and
// settings. This is C99, and also C++, where no exception may leave a plug-in's function.
//
// A function that can fail returns NULL, or a one-line message. sprat copies it at once.
#ifndef SPRAT_PLUGIN_H
#define SPRAT_PLUGIN_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-use-using)

/// Later releases go on loading plug-ins that were built for this version.
#define SPRAT_PLUGIN_VERSION 1

/// Values of dtype.code. A weight is a matrix in sprat's own packing, which only read_row can read.
enum { SPRAT_INT = 0, SPRAT_FLOAT = 2, SPRAT_WEIGHT = 3, SPRAT_BFLOAT = 4 };

/// DLPack's DLTensor: that very type if dlpack.h was included first, and otherwise its equal.
/// Strides count elements, and byte_offset is 0. `data` is aligned only to its element.
#ifdef DLPACK_DLPACK_H_
typedef DLTensor SpratTensor;
#else
typedef struct SpratTensor {
  void* data;
  struct {
    int32_t device_type;  ///< 1, the CPU
    int32_t device_id;
  } device;
  int32_t ndim;
  struct {
    uint8_t code;
    uint8_t bits;
    uint16_t lanes;
  } dtype;
  int64_t* shape;
  int64_t* strides;
  uint64_t byte_offset;
} SpratTensor;
#endif

typedef struct SpratCall SpratCall;
typedef const char* (*SpratTask)(void* context, int64_t index);

/// What sprat does for a plug-in, from any thread. A wrong argument makes the call fail once the
/// plug-in has returned.
typedef struct SpratHost {
  /// A setting of the operator. True and false are the numbers 1 and 0.
  double (*number)(const SpratCall* call, const char* name);
  const char* (*text)(const SpratCall* call, const char* name);

  /// Writes the shape[1] values of one row of a weight, exactly.
  void (*read_row)(const SpratCall* call, const SpratTensor* weight, int64_t row, float* values);
  /// Weights never change, and no two in a process share an id, so a copy may be kept under it.
  int64_t (*weight_id)(const SpratCall* call, const SpratTensor* weight);

  /// Runs task(context, i) for each i below `count` on sprat's threads, and waits for them all.
  /// Returns the message of a task that failed, if one did.
  const char* (*parallel_for)(const SpratCall* call, int64_t count, SpratTask task, void* context);
  int32_t (*thread_count)(void);
} SpratHost;

/// Valid until the function that is given it returns. sprat has checked its types and shapes.
struct SpratCall {
  const SpratHost* host;
  /// The algorithm's own.
  void* state;
  /// An optional input that is absent is NULL. None may be changed.
  const SpratTensor* const* inputs;
  /// Row-major, and not cleared.
  const SpratTensor* const* outputs;
  int32_t input_count;
  int32_t output_count;
  /// For the host alone.
  void* internal;
};

/// An algorithm's flags. `sprat ops check` holds it to them.
enum {
  /// A token's bits depend on neither the other tokens of the call nor the number of threads.
  SPRAT_BATCH_INVARIANT = 1,
  /// Activations are rounded to 8 bits where they meet a weight, so more error is allowed.
  SPRAT_ROUNDS_ACTIVATIONS = 2,
  /// Inputs may have any strides, 0 included. Without this flag, they are made row-major.
  SPRAT_TAKES_STRIDES = 4,
};

/// Both functions may be called from several threads at once.
typedef struct SpratAlgorithm {
  /// The operator, such as "linear".
  const char* op;
  /// Lower-case letters, digits and underscores.
  const char* name;
  uint32_t flags;
  /// Optional: an earlier algorithm of the operator, whose bits this one gives and whose promises
  /// it so shares. `sprat ops tune` chooses among such algorithms.
  const char* same_bits_as;
  void* state;
  /// Optional: says why it cannot run such a call, or returns NULL if it can. The answer is
  /// remembered for all calls of these types, shapes and settings, so `data` and `strides` are
  /// NULL.
  const char* (*decline)(const SpratCall* call);
  /// Writes every element of every output.
  const char* (*run)(const SpratCall* call);
} SpratAlgorithm;

typedef struct SpratPlugin {
  /// SPRAT_PLUGIN_VERSION. It comes first in every version.
  int32_t version;
  int32_t algorithm_count;
  /// The last that can run a call is preferred, to the others and to the built-in ones.
  const SpratAlgorithm* algorithms;
  /// If not NULL, why the plug-in cannot be used here.
  const char* error;
} SpratPlugin;

/// Called once, as the library is loaded. It is never unloaded.
__attribute__((visibility("default"))) const SpratPlugin* sprat_plugin(void);

// NOLINTEND(modernize-use-using)

#ifdef __cplusplus
}
#endif

#endif
