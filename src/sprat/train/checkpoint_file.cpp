#include "sprat/train/checkpoint_file.h"

#include <algorithm>
#include <cmath>

#include "sprat/base/digest.h"
#include "sprat/base/error.h"
#include "sprat/base/json.h"
#include "sprat/io/safetensors.h"
#include "sprat/io/safetensors_writer.h"
#include "sprat/tensor/device.h"

namespace sprat::train {
namespace {

constexpr std::string_view checkpoint_format = "sprat checkpoint";
constexpr std::string_view checkpoint_version = "1";
constexpr const char* losses_tensor = "losses";

std::string state_text(const History& history, const Identity& identity) {
  std::vector<std::string> valid;
  valid.reserve(history.valid_losses.size());
  for (const auto& [step, loss] : history.valid_losses) {
    valid.push_back(formatted("[{},{}]", step, loss));
  }
  return formatted(R"({{"steps":{},"tokens":{},"seconds":{},"first_ranks":{},)"
                   R"("valid_losses":[{}],"identity":{}}})",
                   history.steps(), history.tokens, history.seconds, history.first_ranks,
                   join(valid, ","), identity_json(identity));
}

// The readers' own errors advise a download, which is no help here.
template <class Read>
auto unless_damaged(const std::string& path, const Read& read) {
  const MappedFile readable(path);
  try {
    return read();
  } catch (const Error& error) {
    if (error.fault() != Fault::file) throw;
    fail(Fault::file, "{} is damaged, or no checkpoint; add --overwrite to start afresh", path);
  }
}

Json checkpoint_metadata(const std::string& path) {
  Json metadata = read_safetensors_metadata(path);
  if (metadata["format"].text() != checkpoint_format) metadata["format"].reject(checkpoint_format);
  if (metadata["version"].text() != checkpoint_version) {
    fail(Fault::unsupported, "{} has version {}, and this sprat reads version {}; update sprat",
         path, metadata["version"].text(), checkpoint_version);
  }
  return metadata;
}

// The format lets it be absent.
int64_t first_ranks_in(const Json& state) {
  const int64_t ranks = state["first_ranks"].integer_or(1);
  if (ranks < 1 || ranks > INT32_MAX) state["first_ranks"].reject("a number of ranks");
  return ranks;
}

void expect_identity(const std::string& path, const Json& saved, const Identity& identity) {
  std::vector<std::string> changes;
  for (const Difference& each : differences(identity_from(saved), identity)) {
    changes.push_back(each.is_flag()
                          ? formatted("{} was {} and is now {}", each.name, each.first, each.second)
                          : each.name + " has changed");
  }
  if (changes.empty()) return;
  fail(Fault::argument,
       "cannot resume from {}: {}; repeat the first command, or start afresh "
       "with --overwrite",
       path, join(changes));
}

}  // namespace

void write_checkpoint(const std::string& path, const RunTensors& tensors, const History& history,
                      const Identity& identity) {
  RunTensors all = tensors;
  all[losses_tensor] = Tensor::of(history.losses);
  const std::string state = state_text(history, identity);
  std::string digests = digest(state);
  for (const auto& [name, tensor] : all) {
    const Tensor local = tensor.on(host());
    const std::span elements(local.data<const float>(), local.shape().count());
    if (!std::ranges::all_of(elements, [](float x) { return std::isfinite(x); })) {
      fail(Fault::numeric, "{} holds NaN or infinity", name);
    }
    digests += digest(std::as_bytes(elements));
  }
  write_safetensors(path, all,
                    {{"format", std::string(checkpoint_format)},
                     {"version", std::string(checkpoint_version)},
                     {"state", state},
                     {"digest", digest(digests)}});
}

History read_checkpoint(const std::string& path, const RunTensors& tensors,
                        const Identity& identity) {
  return unless_damaged(path, [&] {
    const Json metadata = checkpoint_metadata(path);
    std::map<std::string, StoredTensor> stored;
    for (const StoredTensor& tensor : read_safetensors(path)) stored[tensor.name] = tensor;
    std::string digests = digest(metadata["state"].text());
    for (const auto& [name, tensor] : stored) digests += digest(tensor.bytes);
    if (digest(digests) != metadata["digest"].text()) metadata["digest"].reject("the contents'");

    const Json state = Json::parse(metadata["state"].text(), path);
    expect_identity(path, state["identity"], identity);
    const auto bytes_of = [&](const std::string& name, int64_t size) {
      const std::span<const std::byte> bytes = stored[name].bytes;
      if (std::ssize(bytes) != size) fail(Fault::file, "{} has another size", name);
      return bytes.data();
    };
    for (const auto& [name, tensor] : tensors) {
      tensor.device().copy_in(tensor.data<std::byte>(), bytes_of(name, tensor.bytes()),
                              tensor.bytes());
    }

    History history = {.tokens = state["tokens"].integer(),
                       .seconds = state["seconds"].number(),
                       .first_ranks = first_ranks_in(state)};
    const std::span<const std::byte> losses = stored[losses_tensor].bytes;
    history.losses.resize(losses.size() / sizeof(float));
    std::ranges::copy(losses.first(history.losses.size() * sizeof(float)),
                      reinterpret_cast<std::byte*>(history.losses.data()));
    for (const Json& pair : state["valid_losses"].items()) {
      const std::vector<Json> both = pair.items();
      if (both.size() != 2) pair.reject("a step and a loss");
      history.valid_losses[both[0].integer()] = both[1].number();
    }
    return history;
  });
}

int64_t steps_in_checkpoint(const std::string& path) {
  return unless_damaged(path, [&] {
    return Json::parse(checkpoint_metadata(path)["state"].text(), path)["steps"].integer();
  });
}

SavedBatch batch_in_checkpoint(const std::string& path) {
  return unless_damaged(path, [&] {
    const Json state = Json::parse(checkpoint_metadata(path)["state"].text(), path);
    const Json batch = Json::parse(state["identity"]["--batch"].text(), path);
    if (batch.integer() < 1) batch.reject("a batch");
    return SavedBatch{batch.integer(), first_ranks_in(state)};
  });
}

}  // namespace sprat::train
