#include "sprat/text/tokenizer/sentencepiece.h"

#include <cstring>

#include "sprat/base/mapped_file.h"
#include "sprat/base/utf8.h"
#include "sprat/text/tokenizer/bpe.h"
#include "sprat/text/tokenizer/character_map.h"
#include "sprat/text/tokenizer/characters.h"
#include "sprat/text/tokenizer/readers.h"

namespace sprat::tokenization {
namespace {

// The fields of sentencepiece_model.proto that bear on encoding.
namespace field {
constexpr uint64_t pieces = 1, trainer = 2, normalizer = 3, denormalizer = 5;
constexpr uint64_t name = 1, score = 2, type = 3;
constexpr uint64_t algorithm = 3, space_as_suffix = 24, byte_fallback = 35, bos = 41, eos = 42;
constexpr uint64_t character_map = 2, add_space = 3, collapse_spaces = 4, mark_spaces = 5;
}  // namespace field

// One protocol buffer message, with its fields split but not interpreted.
class Message {
 public:
  struct Field {
    uint64_t number;
    uint64_t integer;
    std::string_view bytes;
  };

  Message(std::string_view bytes, const std::string& path) : rest_(bytes), path_(path) {
    while (!rest_.empty()) {
      const uint64_t tag = varint();
      Field& field = fields_.emplace_back(Field{tag >> 3});
      switch (tag & 7) {
        case 0: field.integer = varint(); break;
        case 1: field.bytes = take(8); break;
        case 2: field.bytes = take(varint()); break;
        case 5: field.bytes = take(4); break;
        default: reject();
      }
    }
  }

  const std::vector<Field>& fields() const { return fields_; }
  std::string_view bytes(uint64_t number) const { return last(number, 0).bytes; }
  Message message(uint64_t number) const { return {bytes(number), path_}; }
  int64_t integer(uint64_t number, int64_t fallback) const {
    return static_cast<int64_t>(last(number, fallback).integer);
  }
  float real(uint64_t number) const {
    float value = 0;
    const std::string_view stored = bytes(number);
    if (stored.size() == sizeof value) std::memcpy(&value, stored.data(), sizeof value);
    return value;
  }

  [[noreturn]] void reject() const {
    fail(Fault::file,
         "{} is damaged, or not a SentencePiece model; download it again, or put the model's "
         "tokenizer.json beside it",
         path_);
  }

 private:
  Field last(uint64_t number, uint64_t fallback) const {
    Field found{number, fallback};
    for (const Field& field : fields_) found = field.number == number ? field : found;
    return found;
  }

  std::string_view take(uint64_t size) {
    if (size > rest_.size()) reject();
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  uint64_t varint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = static_cast<uint8_t>(take(1).front());
      value |= static_cast<uint64_t>(byte & 0x7F) << shift;
      if (byte < 0x80) return value;
    }
    reject();
  }

  std::string_view rest_;
  const std::string& path_;
  std::vector<Field> fields_;
};

void check_supported(const Message& model, const std::string& path) {
  const auto refuse = [&](std::string_view feature) {
    fail(Fault::unsupported, "{} uses SentencePiece's {}, which sprat does not support", path,
         feature);
  };
  // These follow the pieces, so a file that was cut short lacks them.
  if (model.bytes(field::trainer).empty() || model.bytes(field::normalizer).empty()) model.reject();
  const Message trainer = model.message(field::trainer);
  switch (trainer.integer(field::algorithm, 1)) {
    case 1:
      fail(Fault::unsupported,
           "{} is a Unigram model, which sprat reads only from a tokenizer.json", path);
    case 2: break;
    default: refuse("word or character model");
  }
  if (trainer.integer(field::space_as_suffix, 0)) refuse("treat_whitespace_as_suffix");
  if (!model.message(field::normalizer).integer(field::mark_spaces, 1)) {
    refuse("escape_whitespaces=false");
  }
  if (!model.message(field::denormalizer).bytes(field::character_map).empty()) {
    refuse("denormalization rules");
  }
}

}  // namespace

void use_space_marks(Pipeline& pipeline, PrependScheme scheme, bool collapse) {
  const std::string mark(space_mark);
  auto& steps = pipeline.normalizers;
  if (collapse) {
    steps.push_back([surplus = Pattern::regex(R"(\A +|(?<= ) +)")](Text& text) {
      text.text = surplus.replace_all(text.text, "");
    });
  }
  steps.push_back(normalizers::prepend(mark, scheme));
  steps.push_back(normalizers::replace(Pattern::literal(" "), mark));
  if (collapse) steps.push_back(normalizers::remove(R"((?<!▁)▁+\z)"));

  pipeline.decoders = {decoders::replace(Pattern::literal(mark), " "), decoders::byte_fallback(),
                       decoders::fuse()};
  if (scheme != PrependScheme::never) pipeline.decoders.push_back(decoders::strip(" ", 1, 0));
}

std::vector<float> read_sentencepiece_scores(const std::string& path) {
  const MappedFile file(path);
  const Message model(file.text(), path);
  std::vector<float> scores;
  for (const Message::Field& entry : model.fields()) {
    if (entry.number != field::pieces) continue;
    scores.push_back(Message(entry.bytes, path).real(field::score));
  }
  return scores;
}

Pipeline read_sentencepiece(const std::string& path, PrependScheme scheme) {
  const MappedFile file(path);
  const Message model(file.text(), path);
  check_supported(model, path);
  const Message trainer = model.message(field::trainer);
  const Message normalizer = model.message(field::normalizer);

  Pipeline pipeline;
  BpeOptions options{.fuse_unknown = true,
                     .byte_fallback = trainer.integer(field::byte_fallback, 0) != 0};
  std::vector<double> scores;
  std::vector<std::string> user_defined;
  for (const Message::Field& entry : model.fields()) {
    if (entry.number != field::pieces) continue;
    const Message piece(entry.bytes, path);
    const auto id = static_cast<Token>(scores.size());
    const std::string name(piece.bytes(field::name));
    const auto type = static_cast<TokenType>(piece.integer(field::type, 1));
    if (find_invalid_utf8(name) != name.npos) piece.reject();
    pipeline.vocabulary.add(name, id, use_of(type));
    scores.push_back(piece.real(field::score));
    if (type == TokenType::unknown) options.unknown = id;
    if (type == TokenType::user_defined) user_defined.push_back(name);
    if (type == TokenType::user_defined || is_special(type)) {
      pipeline.added_tokens.push_back({.id = id,
                                       .content = name,
                                       .spelling = name,
                                       .special = is_special(type),
                                       .normalized = !is_special(type)});
    }
  }
  if (scores.empty()) model.reject();
  pipeline.model = bpe_from_scores(pipeline.vocabulary, scores, std::move(options));

  if (const std::string_view map = normalizer.bytes(field::character_map); !map.empty()) {
    pipeline.normalizers.push_back(normalizers::map_longest(map, std::move(user_defined), path));
  }
  use_space_marks(pipeline, normalizer.integer(field::add_space, 1) ? scheme : PrependScheme::never,
                  normalizer.integer(field::collapse_spaces, 1) != 0);

  const auto token = [&](int64_t id) {  // -1 means that there is none
    return id >= 0 && id < std::ssize(scores) ? std::optional<Token>(id) : std::nullopt;
  };
  pipeline.bos = token(trainer.integer(field::bos, 1));
  pipeline.eos = token(trainer.integer(field::eos, 2));
  return pipeline;
}

}  // namespace sprat::tokenization
