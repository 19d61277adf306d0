#include "sprat/io/old/translation.h"

#include <algorithm>

#include "sprat/base/error.h"
#include "sprat/base/folders.h"

namespace sprat::old {
namespace {

// The bytes of a row, or of an element of a vector.
std::span<const std::byte> row_of(const StoredTensor& tensor, int64_t row) {
  const size_t size = tensor.bytes.size() / tensor.shape.front();
  return tensor.bytes.subspan(row * size, size);
}

class Translation {
 public:
  explicit Translation(Contents& contents)
      : contents_(contents),
        settings_(contents.settings),
        architecture_(contents.layout->architecture),
        path_(contents.tensors.front().file->path()),
        head_size_(settings_.width / settings_.heads) {}

  GgufHeader header() && {
    if (rows_of("token_embd.weight") < settings_.vocabulary) {
      fail(Fault::file, "{} is damaged: it has more tokens than embeddings; download it again",
           path_);
    }
    const std::string name = base_name(path_);
    header_.set_text("general.name", name.substr(0, name.rfind('.')));
    header_.set_text("general.architecture", architecture_);
    set_count("block_count", settings_.layers);
    set_count("context_length", settings_.context);
    set_count("embedding_length", settings_.width);
    set_count("feed_forward_length", rows_of("blk.0.ffn_up.weight"));
    set_count("attention.head_count", settings_.heads);
    if (architecture_ != "llama") header_.set_number(key("attention.layer_norm_epsilon"), 1e-5);
    add_own_settings();
    return std::move(header_);
  }

 private:
  void add_own_settings() {
    if (architecture_ == "llama") {
      header_.set_number(key("attention.layer_norm_rms_epsilon"), 5e-6);
      set_count("attention.head_count_kv", rows_of("blk.0.attn_k.weight") / head_size_);
      set_count("rope.dimension_count", head_size_);
    } else if (architecture_ == "starcoder") {
      set_count("attention.head_count_kv", drop_repeated_heads() ? 1 : settings_.heads);
    } else if (architecture_ == "gptj") {
      set_count("rope.dimension_count", settings_.rotary);
    } else if (architecture_ == "gptneox") {
      set_count("rope.dimension_count", settings_.rotary);
      header_.set_flag(key("use_parallel_residual"), settings_.parallel != 0);
      gather_heads();
    } else if (architecture_ == "mpt") {
      header_.set_number(key("attention.max_alibi_bias"), settings_.alibi_bias);
      if (settings_.clip > 0) header_.set_number(key("attention.clamp_kqv"), settings_.clip);
    } else if (architecture_ == "falcon") {
      set_count("attention.head_count_kv", settings_.kv_heads);
    }
  }

  std::string key(std::string_view name) const { return formatted("{}.{}", architecture_, name); }
  void set_count(std::string_view name, int64_t value) { header_.set_count(key(name), value); }

  int64_t rows_of(std::string_view name) const {
    return std::ranges::find(contents_.tensors, name, &StoredTensor::name)->shape.front();
  }

  // The weights and biases that give queries, keys and values, each of the whole width.
  std::vector<StoredTensor*> attention_inputs() const {
    std::vector<StoredTensor*> inputs;
    for (StoredTensor& tensor : contents_.tensors) {
      if (tensor.name.find(".attn_qkv.") == std::string::npos) continue;
      if (tensor.shape.front() != 3 * settings_.width) {
        fail(Fault::file, "{} is damaged: {} has {} rows, not {}; download it again", path_,
             tensor.name, tensor.shape.front(), 3 * settings_.width);
      }
      inputs.push_back(&tensor);
    }
    return inputs;
  }

  // The file has each head's query, key and value together, and GGUF all the queries first.
  void gather_heads() {
    for (StoredTensor* tensor : attention_inputs()) {
      tensor->stored_row = [width = settings_.width, size = head_size_](int64_t row) {
        return (row % width / size * 3 + row / width) * size + row % size;
      };
    }
  }

  // A multi-query model's one key and value were written out for every head. Comparing each head's
  // last row tells that from a model with heads of its own, and reads little of the file.
  bool drop_repeated_heads() {
    const int64_t width = settings_.width;
    const std::vector<StoredTensor*> inputs = attention_inputs();
    for (const StoredTensor* tensor : inputs) {
      for (int64_t row = width + head_size_ - 1; row < 3 * width; row += head_size_) {
        const int64_t in_first_head = row / width * width + head_size_ - 1;
        if (!std::ranges::equal(row_of(*tensor, row), row_of(*tensor, in_first_head))) return false;
      }
    }
    for (StoredTensor* tensor : inputs) {
      tensor->shape.front() = width + 2 * head_size_;
      tensor->stored_row = [width, size = head_size_](int64_t row) {
        return row < width + size ? row : row + width - size;
      };
    }
    return true;
  }

  Contents& contents_;
  const Settings& settings_;
  std::string_view architecture_;
  std::string path_;
  int64_t head_size_;
  GgufHeader header_;
};

}  // namespace

GgufHeader translate_to_gguf(Contents& contents) { return Translation(contents).header(); }

}  // namespace sprat::old
