#include "sprat/text/tokenizer/vocabulary_json.h"

#include <nlohmann/json.hpp>

#include "sprat/base/error.h"
#include "sprat/base/json_text.h"
#include "sprat/base/utf8.h"

namespace sprat::tokenization {
namespace {

// Takes the events of nlohmann's parser. Those outside the tables are written out again as
// JSON, which is then small enough to parse as a tree.
class Reader {
 public:
  Reader(const std::string& source, bool only_vocabulary)
      : source_(source), only_vocabulary_(only_vocabulary) {}

  TokenizerDocument read(std::string_view text) {
    text = utf8_text(text, source_);
    expect_no_nul_in_json(Fault::file, text, source_);
    nlohmann::json::sax_parse(text.data(), text.data() + text.size(), this);
    document_.rest = Json::parse(rest_, source_);
    return std::move(document_);
  }

  bool null() { return copy("null"); }
  bool boolean(bool value) { return copy(value ? "true" : "false"); }
  bool number_integer(int64_t value) {
    return score(static_cast<double>(value)) || copy(std::to_string(value));
  }
  bool number_float(double value, const std::string& text) { return score(value) || copy(text); }
  bool binary(const nlohmann::json::binary_t&) { return false; }

  bool number_unsigned(uint64_t value) {
    if (score(static_cast<double>(value))) return true;
    if (section_ != Section::vocabulary) return copy(std::to_string(value));
    document_.vocabulary.add(key_, std::min<uint64_t>(value, INT64_MAX));
    return true;
  }

  bool string(const std::string& text) {
    if (section_ == Section::merges) {
      document_.merges.add_line(text, source_);
    } else if ((section_ == Section::pair && sides_ < pair_.size()) ||
               (section_ == Section::scored_token && sides_ == 0)) {
      pair_[sides_++] = text;
    } else {
      copy(json_quote(text));
    }
    return true;
  }

  bool key(const std::string& text) {
    key_ = text;
    if (section_ == Section::vocabulary) return true;
    if (depth_ == 1) in_model_ = text == "model";
    return copy(json_quote(text) + ":");
  }

  bool start_object(size_t) {
    const bool is_vocabulary = only_vocabulary_ ? depth_ == 0 : is_model_member("vocab");
    return open("{", is_vocabulary ? Section::vocabulary : Section::other);
  }

  bool start_array(size_t) {
    if (section_ != Section::merges && section_ != Section::scored_tokens) {
      if (is_model_member("vocab")) return open("[", Section::scored_tokens);
      return open("[", is_model_member("merges") ? Section::merges : Section::other);
    }
    section_ = section_ == Section::merges ? Section::pair : Section::scored_token;
    sides_ = 0;
    return true;
  }

  bool end_object() { return close('}'); }

  bool end_array() {
    if (section_ == Section::scored_token) {
      if (sides_ < 2) reject();
      document_.vocabulary.add(pair_[0], std::ssize(document_.scores));
      document_.scores.push_back(score_);
      section_ = Section::scored_tokens;
      return true;
    }
    if (section_ != Section::pair) return close(']');
    if (sides_ < pair_.size()) reject();
    document_.merges.add(pair_[0], pair_[1]);
    section_ = Section::merges;
    return true;
  }

  bool parse_error(size_t, const std::string&, const std::exception& error) {
    fail_for_json(Fault::file, source_, error);
  }

 private:
  enum class Section { other, vocabulary, merges, pair, scored_tokens, scored_token };

  // Takes a number if it is the one that follows a token's name.
  bool score(double value) {
    if (section_ != Section::scored_token || sides_ != 1) return false;
    score_ = value;
    ++sides_;
    return true;
  }

  bool is_model_member(std::string_view name) const {
    return in_model_ && depth_ == 2 && key_ == name;
  }

  [[noreturn]] void reject() const {
    if (section_ == Section::vocabulary) {
      fail(Fault::file, "{}: the id of the token {} should be a whole number from 0", source_,
           json_quote(key_.substr(0, 60)));
    }
    if (section_ == Section::scored_tokens || section_ == Section::scored_token) {
      fail(Fault::file, "{}: token {} should be a name and a score", source_,
           document_.scores.size());
    }
    fail(Fault::file, "{}: merge {} should be a pair of tokens", source_,
         document_.merges.size() + 1);
  }

  bool copy(std::string_view text) {
    if (section_ != Section::other) reject();
    if (!rest_.empty() && std::string_view("{[:").find(rest_.back()) == text.npos) rest_ += ',';
    rest_ += text;
    return true;
  }

  bool open(std::string_view bracket, Section section) {
    copy(bracket);
    ++depth_;
    section_ = section;
    return true;
  }

  bool close(char bracket) {
    rest_ += bracket;
    --depth_;
    section_ = Section::other;
    return true;
  }

  const std::string& source_;
  bool only_vocabulary_;
  TokenizerDocument document_;
  std::string rest_;

  Section section_ = Section::other;
  int64_t depth_ = 0;
  bool in_model_ = false;
  std::string key_;
  std::array<std::string, 2> pair_;
  double score_ = 0;
  size_t sides_ = 0;
};

}  // namespace

TokenizerDocument parse_tokenizer_json(std::string_view text, const std::string& source) {
  return Reader(source, /*only_vocabulary=*/false).read(text);
}

Vocabulary parse_vocabulary_json(std::string_view text, const std::string& source) {
  TokenizerDocument document = Reader(source, /*only_vocabulary=*/true).read(text);
  if (!document.rest.is_object()) document.rest.reject("an object from tokens to ids");
  return std::move(document.vocabulary);
}

}  // namespace sprat::tokenization
