#include "lab/core/data_sets.h"

#include <map>

#include "cli/terminal.h"
#include "lab/kit/download.h"
#include "sprat/base/error.h"
#include "sprat/base/folders.h"
#include "sprat/base/machine.h"

namespace sprat::lab {
namespace {

struct DataSet {
  std::string source;
  std::vector<PinnedFile> files;
};

const std::map<std::string, DataSet> data_sets = {
    {"mnist",
     {"https://storage.googleapis.com/cvdf-datasets/mnist",
      {{"t10k-labels-idx1-ubyte.gz",
        "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6", 1 << 20},
       {"t10k-images-idx3-ubyte.gz",
        "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6", 4 << 20},
       {"train-labels-idx1-ubyte.gz",
        "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c", 1 << 20},
       {"train-images-idx3-ubyte.gz",
        "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609", 16 << 20}}}},
    {"speech-commands",
     {"https://storage.googleapis.com/download.tensorflow.org/data",
      {{"mini_speech_commands.zip",
        "49650f2341b26d886b46b3f4fb8fed59e30300b17550f1ee4a768b3106cf93a0", 256 << 20}}}}};

std::string place_of(const std::string& name) { return cache_folder() + "/lab/" + name; }

}  // namespace

bool can_fetch(const std::string& name) { return data_sets.contains(name); }

std::string fetch_data_set(const std::string& name) {
  if (!can_fetch(name)) {
    fail(Fault::argument, "only mnist and speech-commands can be fetched, not '{}'; {}", name,
         "give other data to 'sprat lab run' with --data");
  }
  if (cache_folder().empty()) fail(Fault::file, "there is no folder for data; set SPRAT_CACHE");
  const DataSet& wanted = data_sets.at(name);
  download_folder(environment("SPRAT_LAB_MIRROR").value_or(wanted.source), wanted.files,
                  place_of(name), cli::note);
  return place_of(name);
}

std::optional<std::string> fetched_data_set(const std::string& name) {
  std::string folder = place_of(name);
  if (cache_folder().empty() || !is_folder(folder)) return {};
  return folder;
}

}  // namespace sprat::lab
