// What the old files of each model type hold. The files themselves do not say.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "sprat/io/old/records.h"
#include "sprat/io/old/vocabulary.h"

namespace sprat::old {

/// The numbers of a header. Those that it does not have keep these values.
struct Settings {
  int64_t vocabulary = 0;
  int64_t context = 0;
  int64_t width = 0;
  int64_t heads = 0;
  int64_t kv_heads = 0;
  int64_t layers = 0;
  int64_t rotary = 0;
  int64_t parallel = 0;
  int64_t file_type = 0;
  int64_t unused = 0;
  float alibi_bias = 8;
  float clip = 0;
};

/// A weight, and perhaps a bias, under their old name and under GGUF's.
struct Module {
  std::string_view old_name;
  std::string_view gguf_name;
  bool biased = false;
  bool optional = false;
};

struct Naming {
  std::vector<Module> outer;
  /// A layer's tensor is named by this, its number, the separator and the module.
  std::string_view layer;
  std::vector<Module> inner;
  char separator = '.';
  /// Whether the names end in "w" or "g" and "b", or in nothing for a table.
  bool terse = false;
};

enum class Scores { never, always, unless_ggml, perhaps_not_in_ggml };

struct Layout {
  /// The model type's usual name, and any other.
  std::string_view name;
  std::string_view alias;
  /// In GGUF.
  std::string_view architecture;
  Container last_container = Container::ggml;

  /// The header, in order. Null stands for MPT's two floats.
  std::vector<int64_t Settings::*> fields;
  /// The length that the model was trained for, if the header does not say.
  int64_t context = 0;

  /// Whether the number of tokens comes again before them.
  bool counts_twice = false;
  Scores scores = Scores::never;
  /// Whether each byte of a token is written as the character with that code.
  bool widens_bytes = false;
  /// With no tokens.
  Vocabulary vocabulary;

  Naming naming;
};

std::span<const Layout> layouts();

/// Case and all but letters and digits are ignored. Null if no model type has that name.
const Layout* find_layout(std::string_view model_type);

}  // namespace sprat::old
