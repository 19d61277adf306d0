// The public C interface to models. It is C99, and C++ too.
//
// Each function that can fail returns a status, and sprat_error_message() then says why. No
// exception leaves it. Texts are UTF-8. Any number of threads may use a model at once, and their
// work is batched together; a sequence is for one thread at a time.
//
// A result that varies in size goes to a buffer of `capacity` elements, and its size to `*count`.
// If it does not fit, `*count` is still set, the buffer is not, and the status is
// SPRAT_ERROR_CAPACITY. The buffer may be null if its capacity is 0.
//
// A struct begins with its `size`, which the caller sets to its sizeof. Later versions add members
// only at the end, and go on taking the earlier sizes.
#ifndef SPRAT_C_API_H
#define SPRAT_C_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-use-using)

typedef enum SpratStatus {
  SPRAT_OK = 0,
  SPRAT_ERROR_ARGUMENT = 1,     ///< the caller asked for something impossible
  SPRAT_ERROR_FILE = 2,         ///< a file is missing, unreadable or damaged
  SPRAT_ERROR_UNSUPPORTED = 3,  ///< the input is sound, but sprat cannot run it
  SPRAT_ERROR_NETWORK = 4,      ///< a server could not be reached, or refused
  SPRAT_ERROR_RESOURCE = 5,     ///< memory or disk ran out
  SPRAT_ERROR_NUMERIC = 6,      ///< a computation gave NaN or infinity
  SPRAT_ERROR_CAPACITY = 7,     ///< a buffer is too small
  SPRAT_ERROR_OTHER = 8,        ///< such as an exception from a callback
} SpratStatus;

/// One line about this thread's latest failure, valid until its next. Never null.
const char* sprat_error_message(void);

/// Such as "0.1.0".
const char* sprat_version(void);

/// How many threads compute, for the whole process. By default, the usable physical cores.
SpratStatus sprat_set_thread_count(int count);

// Models ------------------------------------------------------------------------------------------

typedef struct SpratModel SpratModel;

/// Null and 0 are the defaults. The members mean what the command's options of these names do.
typedef struct SpratLoadOptions {
  size_t size;
  const char* quant;
  const char* device;
  const char* model_type;
  const char* kv;
  const char* template_path;
  int64_t context;
  /// To put no layers on a GPU, name the device "cpu".
  int64_t gpu_layers;
  /// Gets the lines that a user should see, such as that `auto` settled for the CPU.
  void (*notice)(const char* line, void* user);
  void* user;
} SpratLoadOptions;

/// `name` is a folder, a file, an alias or a Hub id, which is downloaded. `options` may be null.
SpratStatus sprat_model_load(const char* name, const SpratLoadOptions* options, SpratModel** model);
/// Takes null too. No call may be using the model, but its sequences may outlive it.
void sprat_model_free(SpratModel* model);

typedef struct SpratModelInfo {
  size_t size;
  /// The most tokens in a sequence.
  int64_t context;
  /// How many logits there are.
  int64_t vocabulary_size;
  /// How many values an embedding has.
  int64_t dimensions;
  /// The tokens that begin and end a text, or -1.
  int32_t bos;
  int32_t eos;
} SpratModelInfo;

SpratStatus sprat_model_info(const SpratModel* model, SpratModelInfo* info);

// Tokens ------------------------------------------------------------------------------------------

/// `add_special` adds what the model expects around a text, such as BOS.
SpratStatus sprat_tokenize(const SpratModel* model, const char* text, size_t length,
                           bool add_special, int32_t* tokens, size_t capacity, size_t* count);

/// The text ends with a zero byte, which `*count` includes.
SpratStatus sprat_detokenize(const SpratModel* model, const int32_t* tokens, size_t length,
                             char* text, size_t capacity, size_t* count);

/// The bytes that one token adds to running text, with no zero after them. They may be part of a
/// character.
SpratStatus sprat_token_bytes(const SpratModel* model, int32_t token, char* bytes, size_t capacity,
                              size_t* count);

/// Whether the token ends a text or a reply.
bool sprat_is_end_token(const SpratModel* model, int32_t token);

// Sampling ----------------------------------------------------------------------------------------

/// How a token is drawn. Begin with sprat_default_sampling(), since 0 is not always harmless.
typedef struct SpratSampling {
  size_t size;
  /// 0 always takes the likeliest token.
  double temperature;
  int64_t top_k;
  double top_p;
  double min_p;
  double repetition_penalty;
  /// A draw depends on this and on its position in the sequence, and on no draw before it.
  uint64_t seed;
} SpratSampling;

/// The model's own settings, with a random seed.
SpratStatus sprat_default_sampling(const SpratModel* model, SpratSampling* sampling);

// Sequences ---------------------------------------------------------------------------------------

/// A list of tokens, and the logits that follow them. A model's cache holds four full contexts, and
/// beyond that the sequence that has rested longest is evaluated again at its next use.
typedef struct SpratSequence SpratSequence;

SpratStatus sprat_sequence_new(const SpratModel* model, SpratSequence** sequence);
/// Takes null too.
void sprat_sequence_free(SpratSequence* sequence);

/// Keeps the sequence's first `kept` tokens, adds these, and computes the logits that follow. On
/// failure the sequence is unchanged.
SpratStatus sprat_evaluate(SpratSequence* sequence, size_t kept, const int32_t* tokens,
                           size_t length);
size_t sprat_sequence_length(const SpratSequence* sequence);

/// Those of the latest evaluation.
SpratStatus sprat_logits(const SpratSequence* sequence, float* logits, size_t capacity,
                         size_t* count);

/// Draws the token that comes next, and does not add it. It draws from the sequence's own logits if
/// `logits` is null, and otherwise from these `count`, one for each token of the vocabulary, in
/// which minus infinity forbids a token. Null `sampling` is the model's own.
SpratStatus sprat_sample(const SpratSequence* sequence, const SpratSampling* sampling,
                         const float* logits, size_t count, int32_t* token);

// Streaming ---------------------------------------------------------------------------------------

/// Null and 0 are the defaults.
typedef struct SpratGenerateOptions {
  size_t size;
  /// By default, the model's own.
  const SpratSampling* sampling;
  /// By default, until the context is full.
  int64_t max_tokens;
  /// The text ends before the first of these.
  const char* const* stops;
  size_t stop_count;
  /// A JSON Schema that the text must fit.
  const char* schema;
} SpratGenerateOptions;

typedef enum SpratFinish {
  SPRAT_FINISH_STOP = 0,       ///< an end token, a stop string, or the end of the schema
  SPRAT_FINISH_LENGTH = 1,     ///< `max_tokens`, or a full context
  SPRAT_FINISH_CANCELLED = 2,  ///< by the callback
} SpratFinish;

/// Gets whole characters as they come, on the thread that asked for them, and returns whether to go
/// on. A zero byte follows them. It may call any function here but sprat_model_free().
typedef bool (*SpratTextCallback)(const char* text, size_t length, void* user);

/// Continues a text. `options` and `finish` may be null.
SpratStatus sprat_generate(const SpratModel* model, const char* prompt,
                           const SpratGenerateOptions* options, SpratTextCallback on_text,
                           void* user, SpratFinish* finish);

/// This one never grows, and so has no size.
typedef struct SpratMessage {
  /// "system", "user" or "assistant".
  const char* role;
  const char* content;
} SpratMessage;

/// The same for the reply to a conversation, without the model's thinking.
SpratStatus sprat_chat(const SpratModel* model, const SpratMessage* messages, size_t length,
                       const SpratGenerateOptions* options, SpratTextCallback on_text, void* user,
                       SpratFinish* finish);

// Embedding ---------------------------------------------------------------------------------------

/// The vectors of `length` texts, one after another. From a model that generates text, each is the
/// state of the last token at unit length. A text that is too long is an error unless `truncate`.
SpratStatus sprat_embed(const SpratModel* model, const char* const* texts, size_t length,
                        bool truncate, float* vectors, size_t capacity, size_t* count);

// NOLINTEND(modernize-use-using)

#ifdef __cplusplus
}
#endif

#endif  // SPRAT_C_API_H
