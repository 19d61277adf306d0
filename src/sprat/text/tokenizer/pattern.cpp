#include "sprat/text/tokenizer/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <new>
#include <optional>

#include "sprat/base/error.h"
#include "sprat/base/json.h"
#include "sprat/text/tokenizer/characters.h"
#include "sprat/text/tokenizer/newer_characters.h"
#include "sprat/text/tokenizer/regex_dialect.h"

namespace sprat::tokenization {
namespace {

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

PCRE2_SPTR units(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

std::string describe(int error) {
  PCRE2_UCHAR message[160] = {};
  pcre2_get_error_message(error, message, sizeof message);
  return reinterpret_cast<const char*>(message);
}

// Null on failure, with the reason in `error`.
Owned<pcre2_code> compile(std::string_view source, int& error) {
  constexpr uint32_t options = PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C;
  PCRE2_SIZE offset = 0;
  return {pcre2_compile(units(source), source.size(), options, &error, &offset, nullptr),
          pcre2_code_free};
}

bool is_script(std::string_view name) {
  int error = 0;
  return compile(formatted("\\p{{sc:{}}}", name), error) != nullptr;
}

// One for each thread. Backtracking uses a stack of its own, so that the thread's can be small.
struct Workspace {
  static constexpr size_t max_stack = size_t{256} << 20;

  Owned<pcre2_match_data> match{pcre2_match_data_create(1, nullptr), pcre2_match_data_free};
  Owned<pcre2_match_context> context{pcre2_match_context_create(nullptr), pcre2_match_context_free};
  Owned<pcre2_jit_stack> stack{nullptr, pcre2_jit_stack_free};

  Workspace() {
    if (!match || !context) throw std::bad_alloc();
    pcre2_set_heap_limit(context.get(), max_stack >> 10);
  }

  // PCRE2's own 32 KiB serves almost every text, so the addresses are reserved only at need.
  bool enlarge_stack() {
    if (stack) return false;
    stack.reset(pcre2_jit_stack_create(32 << 10, max_stack, nullptr));
    pcre2_jit_stack_assign(context.get(), nullptr, stack.get());
    return stack != nullptr;
  }
};

}  // namespace

class Pattern::Regex {
 public:
  explicit Regex(std::string_view source) : shown_(json_quote(source.substr(0, 80))) {
    int error = 0;
    code_ = compile(to_pcre2(source, is_script), error);
    if (!code_) {
      fail(Fault::unsupported, "the tokenizer's pattern {} cannot be used: {}", shown_,
           describe(error));
    }
    // Where the system forbids generated code this fails, and matching interprets instead.
    pcre2_jit_compile(code_.get(), PCRE2_JIT_COMPLETE);
    names_newer_characters_ = with_older_characters(source).has_value();
  }

  void for_each_match(std::string_view text,
                      const std::function<void(size_t, size_t)>& visit) const {
    const auto older = names_newer_characters_ ? std::nullopt : with_older_characters(text);
    if (older) text = *older;
    size_t previous_end = std::string_view::npos;
    for (size_t from = 0;;) {
      const auto match = search(text, from);
      if (!match) return;
      const auto [begin, end] = *match;
      if (begin < end || end != previous_end) visit(begin, end);
      if (end == text.size()) return;
      from = begin < end ? end : end + first_character(text.substr(end)).size();
      previous_end = end;
    }
  }

 private:
  std::optional<std::pair<size_t, size_t>> search(std::string_view text, size_t from) const {
    thread_local Workspace workspace;
    // Enough steps for any pattern that backtracks in proportion to the text, and for no other.
    const uint64_t steps = 10'000'000 + uint64_t{32} * text.size();
    pcre2_set_match_limit(workspace.context.get(), std::min<uint64_t>(steps, UINT32_MAX));
    const int result = pcre2_match(code_.get(), units(text), text.size(), from, PCRE2_NO_UTF_CHECK,
                                   workspace.match.get(), workspace.context.get());
    if (result == PCRE2_ERROR_JIT_STACKLIMIT && workspace.enlarge_stack())
      return search(text, from);
    if (result == PCRE2_ERROR_NOMATCH) return std::nullopt;
    if (result < 0) {
      fail(Fault::unsupported, "the tokenizer's pattern {} needs too much work on this text ({})",
           shown_, describe(result));
    }
    const PCRE2_SIZE* offsets = pcre2_get_ovector_pointer(workspace.match.get());
    return std::pair(offsets[0], offsets[1]);
  }

  std::string shown_;
  Owned<pcre2_code> code_{nullptr, pcre2_code_free};
  bool names_newer_characters_ = false;
};

Pattern Pattern::literal(std::string_view text) {
  if (text.empty()) return regex("");
  Pattern pattern;
  pattern.literal_ = text;
  return pattern;
}

Pattern Pattern::regex(std::string_view source) {
  Pattern pattern;
  pattern.regex_ = std::make_shared<Regex>(source);
  return pattern;
}

void Pattern::for_each_match(std::string_view text,
                             const std::function<void(size_t, size_t)>& visit) const {
  if (text.empty()) return;
  if (regex_) return regex_->for_each_match(text, visit);
  for (size_t at = 0; (at = text.find(literal_, at)) != text.npos; at += literal_.size()) {
    visit(at, at + literal_.size());
  }
}

std::string Pattern::replace_all(std::string_view text, std::string_view replacement) const {
  std::string result;
  size_t copied = 0;
  const auto replace = [&](size_t begin, size_t end) {
    result.append(text.substr(copied, begin - copied)).append(replacement);
    copied = end;
  };
  for_each_match(text, std::ref(replace));
  result.append(text.substr(copied));
  return result;
}

}  // namespace sprat::tokenization
