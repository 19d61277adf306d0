#include "sprat/io/old/tiny_gpt.h"

#include "sprat/base/error.h"
#include "sprat/io/old/zig_reader.h"

namespace sprat::old {
namespace {

// How zig-nn's server writes a chat. No model was trained on it.
constexpr std::string_view transcript_template =
    "{% for message in messages %}{{ message.role }}: {{ message.content }}{{ '\\n' }}{% endfor %}"
    "{% if add_generation_prompt %}assistant: {% endif %}";

class TgptReading {
 public:
  explicit TgptReading(const std::shared_ptr<const MappedFile>& file)
      : file_(file), reader_(*file, "tgpt"), contents_({.container = reader_.container()}) {}

  TgptContents read() && {
    read_header();
    add("token_embd.weight", tgpt_tokens, width_, Form::table);
    add("position_embd.weight", context_, width_, Form::table);
    for (int64_t layer = 0; layer < layers_; ++layer) {
      const std::string block = formatted("blk.{}.", layer);
      add_norm(block + "attn_norm");
      add_linear(block + "attn_qkv", width_, 3 * width_);
      add_linear(block + "attn_output", width_, width_);
      add_norm(block + "ffn_norm");
      add_linear(block + "ffn_up", width_, 4 * width_);
      add_linear(block + "ffn_down", 4 * width_, width_);
    }
    add_norm("output_norm");
    add_linear("output", width_, tgpt_tokens);
    if (reader_.version() >= 2) skip_notes();
    describe();
    return std::move(contents_);
  }

 private:
  enum class Form { table, linear, vector };

  void read_header() {
    context_ = reader_.next_size("the context", most_zig_parameters);
    layers_ = reader_.next_size("the number of layers", most_zig_parameters);
    heads_ = reader_.next_size("the number of heads", most_zig_parameters);
    width_ = reader_.next_size("the width", most_zig_parameters);
    if (width_ % heads_ != 0) {
      reader_.damaged(formatted("{} heads do not divide its width of {}", heads_, width_));
    }
    const auto tokens = reader_.next<uint32_t>();
    if (tokens != tgpt_tokens ||
        (reader_.version() >= 3 && reader_.next<uint64_t>() != tgpt_fingerprint)) {
      fail(Fault::unsupported, "{} has a vocabulary other than the {} characters of TGPT",
           file_->path(), tgpt_tokens);
    }
  }

  void add_norm(const std::string& name) {
    add(name + ".weight", 1, width_, Form::vector);
    add(name + ".bias", 1, width_, Form::vector);
  }

  void add_linear(const std::string& name, int64_t in, int64_t out) {
    add(name + ".weight", in, out, Form::linear);
    add(name + ".bias", 1, out, Form::vector);
  }

  void add(const std::string& name, int64_t rows, int64_t columns, Form form) {
    const auto stated_rows = reader_.next<uint32_t>(name);
    const auto stated_columns = reader_.next<uint32_t>(name);
    if (stated_rows != rows || stated_columns != columns) {
      reader_.damaged(formatted("{} should be [{}, {}], not [{}, {}]", name, rows, columns,
                                stated_rows, stated_columns));
    }
    const auto kept = std::make_shared<std::pair<decltype(file_), std::vector<float>>>(
        file_, reader_.next_matrix(rows, columns, form == Form::linear, name));
    contents_.tensors.push_back({.name = name,
                                 .shape = form == Form::vector   ? std::vector{columns}
                                          : form == Form::linear ? std::vector{columns, rows}
                                                                 : std::vector{rows, columns},
                                 .type = "f64",
                                 .format = &formats::f32,
                                 .bytes = std::as_bytes(std::span(kept->second)),
                                 .file = {kept, file_.get()}});
  }

  void skip_notes() {
    constexpr std::string_view inside = "the notes on its training";
    const auto size = reader_.next<uint32_t>(inside);
    if (size > 1 << 20) reader_.damaged(formatted("{} have {} bytes", inside, size));
    reader_.take(size, inside);
  }

  void describe() {
    GgufHeader& header = contents_.header;
    const auto key = [](std::string_view name) { return formatted("{}.{}", tgpt_family, name); };
    header.set_text("general.architecture", tgpt_family);
    header.set_count(key("block_count"), layers_);
    header.set_count(key("context_length"), context_);
    header.set_count(key("embedding_length"), width_);
    header.set_count(key("attention.head_count"), heads_);
    header.set_number("general.sampling.temp", 1);
    header.set_integer("general.sampling.top_k", 8);
    header.set_text("tokenizer.ggml.model", tgpt_family);
    header.set_text("tokenizer.chat_template", transcript_template);
  }

  std::shared_ptr<const MappedFile> file_;
  ZigReader reader_;
  TgptContents contents_;
  int64_t context_ = 0;
  int64_t layers_ = 0;
  int64_t heads_ = 0;
  int64_t width_ = 0;
};

}  // namespace

TgptContents read_tgpt(const std::shared_ptr<const MappedFile>& file) {
  return TgptReading(file).read();
}

}  // namespace sprat::old
