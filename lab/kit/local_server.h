// The server of `sprat serve` on a free loopback port, and a client for it.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "sprat/base/json.h"

namespace sprat::lab {

struct Exchanged {
  int status;
  std::string body;

  Json json() const { return Json::parse(body, "the reply"); }
  /// Empty unless it is a refusal with a code.
  std::string error_code() const { return json()["error"]["code"].text_or(""); }
  /// The data of each event of a stream.
  std::vector<std::string> events() const;
};

/// It listens from when it is made until it is destroyed, and wants a key that only it knows.
class LocalServer {
 public:
  /// Serves the file of a dense network or a language model, on the CPU.
  explicit LocalServer(const std::string& model);
  ~LocalServer();

  Exchanged get(const std::string& path) { return send("GET", path, "", true); }
  Exchanged post(const std::string& path, const std::string& body, bool with_key = true) {
    return send("POST", path, body, with_key);
  }

  /// Each request so far and its reply, shortened for reading.
  const std::string& transcript() const { return transcript_; }

 private:
  Exchanged send(const std::string& method, const std::string& path, const std::string& body,
                 bool with_key);

  struct Serving;
  std::unique_ptr<Serving> serving_;
  std::string transcript_;
};

}  // namespace sprat::lab
