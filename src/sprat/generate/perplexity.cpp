#include "sprat/generate/perplexity.h"

#include <algorithm>
#include <cmath>

#include "sprat/base/error.h"
#include "sprat/base/thread_pool.h"
#include "sprat/generate/engine.h"

namespace sprat {
namespace {

// Bounds the logits that are held at once, whatever the context.
constexpr int64_t scored_at_once = 128;

// One model's way through a chunk.
class Predictor {
 public:
  Predictor(const Decoder& decoder, const EngineOptions& options) : engine_(decoder, options) {}

  void restart() { sequence_.truncate(0); }

  // Reads on to the end of `tokens`, and keeps the logits of the last `wanted`.
  void read(std::span<const Token> tokens, int64_t wanted) {
    logits_.clear();
    sequence_.append(tokens.subspan(sequence_.size()), wanted,
                     [&](int64_t, std::span<const float> logits) {
                       logits_.insert(logits_.end(), logits.begin(), logits.end());
                     });
    engine_.run();
  }

  std::span<const float> logits(int64_t row) const {
    return std::span(logits_).subspan(row * engine_.vocabulary(), engine_.vocabulary());
  }

 private:
  Engine engine_;
  Sequence sequence_{engine_};
  std::vector<float> logits_;
};

class Prediction {
 public:
  explicit Prediction(std::span<const float> logits)
      : logits_(logits), top_(std::ranges::max_element(logits) - logits.begin()) {
    double sum = 0;
    for (const float logit : logits) sum += std::exp(logit - logits[top_]);
    log_sum_ = logits[top_] + std::log(sum);
  }

  int64_t top() const { return top_; }
  double log_probability(int64_t token) const { return logits_[token] - log_sum_; }

  double divergence_of(const Prediction& other) const {
    double sum = 0;
    for (int64_t token = 0; token < std::ssize(logits_); ++token) {
      const double own = log_probability(token);
      sum += std::exp(static_cast<float>(own)) * (own - other.log_probability(token));
    }
    return sum;
  }

 private:
  std::span<const float> logits_;
  int64_t top_;
  double log_sum_;
};

// Of one token, or the sums over many.
struct Losses {
  double loss = 0;
  double squared_loss = 0;
  double reference_loss = 0;
  double divergence = 0;
  double agreement = 0;

  void add(const Losses& other) {
    loss += other.loss;
    squared_loss += other.squared_loss;
    reference_loss += other.reference_loss;
    divergence += other.divergence;
    agreement += other.agreement;
  }
};

Losses losses_at(int64_t row, Token next, const Predictor& model,
                 const std::optional<Predictor>& reference) {
  const Prediction own(model.logits(row));
  Losses losses = {.loss = -own.log_probability(next)};
  losses.squared_loss = losses.loss * losses.loss;
  if (reference) {
    const Prediction expected(reference->logits(row));
    losses.reference_loss = -expected.log_probability(next);
    losses.divergence = expected.divergence_of(own);
    losses.agreement = expected.top() == own.top() ? 1 : 0;
  }
  if (!std::isfinite(losses.loss + losses.reference_loss + losses.divergence)) {
    fail(Fault::numeric, "the logits hold a NaN or an infinity; the weights may be damaged");
  }
  return losses;
}

TextScore summarise(const Losses& sums, int64_t tokens, bool compared) {
  const auto count = static_cast<double>(tokens);
  const double mean = sums.loss / count;
  const double variance = std::max(0.0, sums.squared_loss / count - mean * mean);
  TextScore score = {tokens, std::exp(mean),
                     std::exp(mean) * std::sqrt(variance / std::max(1.0, count - 1))};
  if (compared) {
    score.reference = {std::exp(sums.reference_loss / count), sums.divergence / count,
                       sums.agreement / count};
  }
  return score;
}

}  // namespace

TextChunks cut_into_chunks(const Tokenizer& tokenizer, std::string_view text, int64_t context,
                           int64_t most) {
  const std::vector<Token> tokens = tokenizer.encode(text, {.parse_special = false});
  // Not bos(): a folder may put a token first without naming it so.
  const std::vector<Token> marked = tokenizer.encode("a");
  const std::vector<Token> plain = tokenizer.encode("a", {.add_special = false});
  const bool adds_bos = !plain.empty() && marked.front() != plain.front();
  TextChunks chunks(std::min(most, std::ssize(tokens) / context));
  for (int64_t i = 0; i < std::ssize(chunks); ++i) {
    chunks[i].assign(tokens.begin() + i * context, tokens.begin() + (i + 1) * context);
    if (adds_bos) chunks[i].front() = marked.front();
  }
  return chunks;
}

TextScore score_chunks(const Decoder& decoder, std::optional<CacheType> cache_type,
                       const Decoder* reference, const TextChunks& chunks,
                       FunctionRef<void(int64_t)> progress) {
  const int64_t context = std::ssize(chunks.at(0));
  Predictor model(decoder, {.context = context, .cache_type = cache_type});
  std::optional<Predictor> other;
  if (reference != nullptr) other.emplace(*reference, EngineOptions{.context = context});

  Losses sums;
  int64_t scored = 0;
  int64_t done = 0;
  for (const std::span<const Token> chunk : chunks) {
    if (const Token largest = std::ranges::max(chunk); largest >= decoder.spec().vocabulary) {
      fail(Fault::file, "the tokenizer gave the id {}, but the model has only {} tokens", largest,
           decoder.spec().vocabulary);
    }
    model.restart();
    if (other) other->restart();
    for (int64_t first = context / 2; first < context - 1; first += scored_at_once) {
      const int64_t count = std::min(scored_at_once, context - 1 - first);
      model.read(chunk.first(first + count), count);
      if (other) other->read(chunk.first(first + count), count);
      std::vector<Losses> rows(count);
      parallel_for(count, [&](int64_t row) {
        rows[row] = losses_at(row, chunk[first + row + 1], model, other);
      });
      for (const Losses& row : rows) sums.add(row);
      scored += count;
    }
    progress(++done);
  }
  return summarise(sums, scored, other.has_value());
}

}  // namespace sprat
