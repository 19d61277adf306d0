#include "sprat/io/hub/fetch.h"

#include <algorithm>

#include "sprat/base/error.h"
#include "sprat/base/folders.h"
#include "sprat/base/json.h"
#include "sprat/io/hub/download.h"
#include "sprat/io/hub/selection.h"
#include "sprat/io/hub/settings.h"

namespace sprat::hub {
namespace {

Names paths_in(const Listing& listing) {
  Names paths;
  for (const auto& [path, file] : listing) paths.push_back(path);
  return paths;
}

// A model at one commit, whether or not its files are here yet.
class Snapshot {
 public:
  Snapshot(const ModelName& name, Needs needs, std::string commit, Listing listing)
      : name_(name),
        needs_(needs),
        cache_(name.repository),
        commit_(std::move(commit)),
        listing_(std::move(listing)),
        selection_(select_files(paths_in(listing_), name, needs)) {}

  const Selection& selection() const { return selection_; }
  std::string folder() const { return cache_.snapshot(commit_); }
  bool holds(const RemoteFile& file) const { return cache_.provide(commit_, file); }

  std::vector<RemoteFile> files(const Names& paths) const {
    std::vector<RemoteFile> files;
    for (const std::string& path : paths) {
      const auto entry = listing_.find(path);
      if (entry == listing_.end()) {
        fail(Fault::file, "{} lacks {}, which is part of the model; use another repository",
             name_.repository, path);
      }
      files.push_back(entry->second);
    }
    return files;
  }

  /// The settings must be here.
  std::vector<RemoteFile> weights() const {
    return files(selection_.sharded ? shards_of(formatted("{}/{}", folder(), index_file))
                                    : selection_.weights);
  }

  /// Where as much of a weight file as is needed can be read, if anywhere.
  std::optional<std::string> readable_copy(const RemoteFile& file) const {
    if (holds(file)) return folder() + "/" + file.path;
    const std::string header = cache_.header_path(file);
    return needs_ != Needs::weights && size_of_file(header) ? std::optional(header) : std::nullopt;
  }

  /// Nothing unless every weight file has a readable copy.
  std::optional<ModelLocation> location() const {
    Names copies;
    bool whole = true;
    for (const RemoteFile& file : weights()) {
      const auto copy = readable_copy(file);
      if (!copy) return std::nullopt;
      copies.push_back(*copy);
      whole = whole && holds(file);
    }
    return ModelLocation{selection_.is_gguf ? copies.front() : folder(), selection_.is_gguf,
                         name_.text(), whole ? Names() : copies};
  }

 private:
  ModelName name_;
  Needs needs_;
  RepositoryCache cache_;
  std::string commit_;
  Listing listing_;
  Selection selection_;
};

// A copy in the cache that is enough to run.
struct CachedModel {
  ModelLocation location;
  /// Small files that the repository is known to have.
  Names lacking;
  bool complete = false;
};

// huggingface_hub does not always store a listing. Then the snapshot is complete only if each file
// that could change the result is either there or noted as absent.
bool needs_no_listing(const Snapshot& snapshot, const ModelName& name, const std::string& commit,
                      const Listing& present) {
  if (const Selection& selection = snapshot.selection(); selection.is_gguf) {
    return !name.selector.empty() || !matching_models({selection.weights[0]}, "Q4_K_M").empty();
  }
  const auto settled = [&](const std::string& path) {
    return present.contains(path) || RepositoryCache(name.repository).known_absent(commit, path);
  };
  const Json tokenizer = Json::read_if_present(snapshot.folder() + "/tokenizer_config.json");
  return std::ranges::all_of(Names{"config.json", "generation_config.json", "tokenizer.json",
                                   "tokenizer_config.json"},
                             settled) &&
         (settled("chat_template.jinja") || tokenizer["chat_template"].present());
}

std::optional<CachedModel> find_in_cache(const ModelName& name, Needs needs) {
  const RepositoryCache cache(name.repository);
  const auto commit = cache.commit_of(name.revision_or_main());
  if (!commit) return std::nullopt;
  const std::optional<Listing> listing = cache.listing(*commit);
  try {
    const Snapshot snapshot(name, needs, *commit,
                            listing ? *listing : cache.present_files(*commit));
    CachedModel model;
    for (const Names* group : {&snapshot.selection().settings, &snapshot.selection().text}) {
      for (const RemoteFile& file : snapshot.files(*group)) {
        if (!snapshot.holds(file)) model.lacking.push_back(file.path);
      }
    }
    const auto location = snapshot.location();
    if (!location) return std::nullopt;
    model.location = *location;

    const Listing present = cache.present_files(*commit);
    model.complete =
        listing ? model.lacking.empty() : needs_no_listing(snapshot, name, *commit, present);
    const bool runs =
        location->is_gguf || (has_tokenizer(paths_in(present)) &&
                              (needs == Needs::tokenizer || present.contains(config_file)));
    return runs || (listing && model.complete) ? std::optional(model) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;  // the Hub may have what this copy lacks; if not, the error comes again
  }
}

void check_config(const std::string& folder, const ModelName& name, const LocateOptions& options) {
  if (options.check_config && size_of_file(formatted("{}/{}", folder, config_file))) {
    options.check_config(folder, name.text());
  }
}

// Throws if the Hub is not to be asked.
void expect_online(const ModelName& name, const LocateOptions& options) {
  if (options.offline) {
    fail(Fault::network, "cannot get {} from the Hub while only local files are allowed",
         name.text());
  }
  for (const char* variable : {"HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"}) {
    if (is_switched_on(variable)) {
      fail(Fault::network, "cannot get {} from the Hub while {} is set; unset it", name.text(),
           variable);
    }
  }
}

Client connect(const ModelName& name, const LocateOptions& options, bool patient) {
  expect_online(name, options);
  return {name, patient, options.notice};
}

Downloader::Progress progress_of(const ModelName& name, const LocateOptions& options) {
  return [&](uint64_t done, uint64_t total) {
    if (options.progress) options.progress(name.text(), done, total);
  };
}

struct ListedCommit {
  std::string commit;
  Listing listing;
};

// The revision stays at the commit that the cache has for it, since models may be using that.
ListedCommit list_commit(const ModelName& name, const LocateOptions& options) {
  expect_online(name, options);
  const RepositoryCache cache(name.repository);
  const auto recorded = cache.commit_of(name.revision_or_main());
  const auto client = [&] { return connect(name, options, !recorded); };
  const std::string commit = recorded && !options.refresh ? *recorded : client().current_commit();
  std::optional<Listing> listing = cache.listing(commit);
  if (!listing) cache.record_listing(commit, listing.emplace(client().list(commit)));
  if (!recorded) cache.record_commit(name.revision_or_main(), commit);
  return {commit, std::move(*listing)};
}

ModelLocation download(Client& client, const ModelName& name, const std::string& commit,
                       const LocateOptions& options) {
  const RepositoryCache cache(name.repository);
  const std::optional<Listing> known = cache.listing(commit);
  const Listing listing = known ? *known : client.list(commit);
  const Snapshot snapshot(name, options.needs, commit, listing);
  if (!known) cache.record_listing(commit, listing);
  make_folders(snapshot.folder());

  const Selection& selection = snapshot.selection();
  const Downloader downloader = {client, cache, commit, options.notice};
  downloader.fetch(snapshot.files(selection.settings), {});
  if (!selection.is_gguf) {
    check_config(snapshot.folder(), name, options);
  } else if (const RemoteFile first = snapshot.weights().front();
             selection.is_old && !snapshot.holds(first)) {
    downloader.check_signature(first, name.text());
    if (options.needs != Needs::weights && options.notice) {
      options.notice(formatted("{} is from before GGUF and has no header, so all of it is needed",
                               first.path));
    }
  } else if (options.check_gguf && !snapshot.holds(first)) {
    if (!size_of_file(cache.header_path(first))) downloader.fetch_header(first, true);
    options.check_gguf(cache.header_path(first), name.text());
  }

  std::vector<RemoteFile> files = snapshot.files(selection.text);
  for (const RemoteFile& file : snapshot.weights()) {
    if (options.needs == Needs::weights || selection.is_old) {
      files.push_back(file);
    } else if (!snapshot.readable_copy(file)) {
      downloader.fetch_header(file, selection.is_gguf);
    }
  }
  downloader.fetch(files, progress_of(name, options));
  const auto location = snapshot.location();
  if (!location) fail(Fault::file, "{} was deleted during its download; try again", name.text());
  // Only now, so that an update which fails leaves the earlier revision in use.
  cache.record_commit(name.revision_or_main(), commit);
  return *location;
}

}  // namespace

ModelLocation fetch_model(const ModelName& name, const LocateOptions& options) {
  const std::optional<CachedModel> cached = find_in_cache(name, options.needs);
  if (!cached || !cached->complete || options.refresh) {
    std::string commit;
    try {
      Client client = connect(name, options, !cached || options.refresh);
      commit = client.current_commit();
      return download(client, name, commit, options);
    } catch (const Error& error) {
      // An update fails once there is known to be something to fetch. A model that is to run is
      // held up by neither the Hub nor a cache that cannot be written to.
      const bool excusable =
          options.refresh ? error.fault() == Fault::network && commit.empty() && cached &&
                                cached->lacking.empty()
                          : error.fault() != Fault::argument && error.fault() != Fault::unsupported;
      if (!cached || !excusable) throw;
      if (options.notice && (options.refresh || !cached->lacking.empty())) {
        options.notice(formatted("using the cached copy{}{}: {}",
                                 cached->lacking.empty() ? "" : ", which lacks ",
                                 join(cached->lacking), error.what()));
      }
    }
  }
  if (!cached->location.is_gguf) check_config(cached->location.path, name, options);
  return cached->location;
}

Listing list_files(const ModelName& name, const LocateOptions& options) {
  try {
    return list_commit(name, options).listing;
  } catch (const Error& error) {
    const RepositoryCache cache(name.repository);
    const auto commit = cache.commit_of(name.revision_or_main());
    Listing present = commit ? cache.present_files(*commit) : Listing();
    if (error.fault() != Fault::network || present.empty()) throw;
    return present;
  }
}

std::string fetch_file(const ModelName& name, const std::string& path,
                       const LocateOptions& options) {
  const RepositoryCache cache(name.repository);
  const auto recorded = cache.commit_of(name.revision_or_main());
  if (recorded && !options.refresh && stays_inside(path)) {
    if (std::string copy = cache.snapshot(*recorded) + "/" + path; size_of_file(copy)) return copy;
  }
  const auto [commit, listing] = list_commit(name, options);
  const auto file = listing.find(path);
  if (file == listing.end()) fail(Fault::argument, "{} has no file {}", name.text(), path);
  Client client = connect(name, options, true);
  Downloader{client, cache, commit, options.notice}.fetch({&file->second, 1},
                                                          progress_of(name, options));
  return cache.snapshot(commit) + "/" + path;
}

}  // namespace sprat::hub
