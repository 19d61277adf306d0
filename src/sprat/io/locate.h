// From the name that a user gives to files on this machine.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace sprat {

/// How much of a model the caller will read. Nothing more is downloaded.
enum class Needs {
  tokenizer,    ///< config, generation config, tokenizer and chat-template files
  description,  ///< those, and the headers of the weight files
  weights,
};

struct ModelLocation {
  /// A folder, or a GGUF file (its first part), with links unresolved. Unless weights were asked
  /// for, a GGUF file may end after its header: open it with FileExtent::header.
  std::string path;
  /// Also true for the containers that came before GGUF, which GgufFile opens too.
  bool is_gguf = false;
  /// For messages, such as "org/name".
  std::string name;
  /// With Needs::description, when the weights are not all here: for each of their files, a
  /// file that holds its header and perhaps no more. Otherwise empty.
  std::vector<std::string> weight_headers;
  /// As in LocateOptions.
  std::string model_type;
};

struct LocateOptions {
  Needs needs = Needs::weights;
  /// Asks the Hub for a newer revision even if the cache has the model.
  bool refresh = false;
  /// Never asks the Hub, as if HF_HUB_OFFLINE were set.
  bool offline = false;
  /// The family of a file from before GGUF, such as "gpt2"; empty if none was given. Case and
  /// punctuation do not count, and GGUF files and folders ignore it.
  std::string model_type;
  /// Called as bytes arrive, first with the bytes that an earlier download left.
  std::function<void(const std::string& name, uint64_t done, uint64_t total)> progress;
  /// Called with a line that the user should see, such as the reason for a wait.
  std::function<void(const std::string& line)> notice;
  /// Called once a folder has its config.json, before any weights are fetched. Throws to refuse.
  std::function<void(const std::string& folder, const std::string& name)> check_config;
  /// The same for a GGUF file that is about to be downloaded, with a file that holds its header.
  std::function<void(const std::string& header, const std::string& name)> check_gguf;
};

/// Finds, and if need be downloads, the model that `name` stands for: a local path, an alias,
/// `org/name[@REVISION][:FILE-OR-QUANT]` or a link to the Hub. A model that is wholly in the cache
/// costs no request.
ModelLocation locate_model(std::string_view name, const LocateOptions& options = {});

}  // namespace sprat
