#pragma once

#include <functional>
#include <string>

#include "sprat/io/hub/http.h"
#include "sprat/io/hub/listing.h"
#include "sprat/io/hub/name.h"

namespace sprat::hub {

/// Talks to the Hub about one repository. A missing revision or file is Fault::argument; every
/// other refusal, and no answer at all, is Fault::network.
class Client {
 public:
  using Notice = std::function<void(const std::string& line)>;

  /// Unless it is `patient`, it never waits to try again.
  Client(ModelName name, bool patient, Notice notice);

  /// The commit that the name's revision stands for today.
  std::string current_commit();
  Listing list(const std::string& revision);
  /// Gives `sink` the bytes from `begin` up to `end`, each once and in order, however often the
  /// connection breaks.
  void read(const std::string& commit, const RemoteFile& file, uint64_t begin, uint64_t end,
            const std::function<void(std::string_view bytes)>& sink);

 private:
  std::string file_url(const std::string& revision, const std::string& path) const;
  std::string follow(const std::string& url, const std::string& link) const;
  Response send(Request request, const BodySink& sink);
  Response head(const std::string& path);
  bool wait_to_retry(const Response& response, int& retries);
  [[noreturn]] void refuse(const Response& response, const std::string& path) const;

  ModelName name_;
  bool patient_;
  Notice notice_;
  std::string endpoint_;
  std::string origin_;
  std::string token_;
  HttpSession session_;
  std::string last_origin_;
  bool answered_ = false;
};

}  // namespace sprat::hub
