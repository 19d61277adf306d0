#include "sprat/io/hub/client.h"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <thread>

#include "sprat/base/error.h"
#include "sprat/base/json.h"
#include "sprat/io/hub/selection.h"
#include "sprat/io/hub/settings.h"
#include "sprat/sprat.h"

namespace sprat::hub {
namespace {

constexpr int most_retries = 5;
constexpr int most_redirects = 10;
constexpr int most_pages = 1000;
constexpr size_t largest_page = 64 << 20;
// The Hub counts requests in windows of five minutes.
constexpr uint64_t longest_wait_seconds = 330;

// The number that follows `label` in a header.
std::optional<uint64_t> number_after(std::string_view label, const std::string& header) {
  const size_t at = header.find(label);
  uint64_t number = 0;
  if (at == header.npos) return std::nullopt;
  const auto result =
      std::from_chars(header.data() + at + label.size(), header.data() + header.size(), number);
  return result.ec == std::errc() ? std::optional(number) : std::nullopt;
}

std::optional<uint64_t> requested_wait(const Response& response) {
  const auto reset = number_after("t=", response.header("ratelimit"));
  return response.status == 429 && reset ? reset : number_after("", response.header("retry-after"));
}

bool is_temporary(int status) {
  return status == 408 || status == 429 || status == 500 || (status >= 502 && status <= 504);
}

// Reads a header such as: <URL>; rel="prev", <URL>; rel="next"
std::string next_page(const Response& response) {
  for (const std::string& link : split(response.header("link"), '<')) {
    const size_t end = link.find('>');
    if (link.find("next", end) != link.npos) return link.substr(0, end);
  }
  return "";
}

void add_files(const Json& page, Listing& listing) {
  for (const Json& entry : page.items()) {
    if (entry["type"].text() != "file") continue;
    if (entry["size"].integer() < 0) entry["size"].reject("a size");
    const RemoteFile file = {entry["path"].text(), static_cast<uint64_t>(entry["size"].integer()),
                             entry["oid"].text(), entry["lfs"]["oid"].text_or(""),
                             entry["xetHash"].text_or("")};
    if (!stays_inside(file.path)) entry["path"].reject("a path inside the repository");
    if (!file.is_sound()) entry.reject("a file with a hash");
    listing[file.path] = file;
  }
}

}  // namespace

Client::Client(ModelName name, bool patient, Notice notice)
    : name_(std::move(name)),
      patient_(patient),
      notice_(std::move(notice)),
      endpoint_(endpoint()),
      origin_(origin_of(endpoint_)),
      token_(access_token()) {
  if (origin_.empty()) fail(Fault::argument, "HF_ENDPOINT is not a valid URL");
}

std::string Client::current_commit() {
  // The Hub names the commit even for a file that is absent, but a mirror needs one that exists.
  Response response = head(std::string(config_file));
  if (response.status == 404 && response.header("x-repo-commit").empty()) {
    const Listing listing = list(name_.revision_or_main());
    if (listing.empty()) refuse_files({}, name_.repository);
    response = head(listing.begin()->first);
  }
  std::string commit = response.header("x-repo-commit");
  const bool found = response.status >= 200 && (response.status < 400 || response.status == 404);
  if (!found || (response.status == 404 && commit.empty())) refuse(response, "");
  if (!is_hash(commit)) {
    fail(Fault::network,
         "{} does not answer as the Hub does (it names no commit); check HF_ENDPOINT and any proxy",
         origin_);
  }
  return commit;
}

Listing Client::list(const std::string& revision) {
  Listing listing;
  std::string url = formatted("{}/api/models/{}/tree/{}?recursive=true&expand=false", endpoint_,
                              name_.repository, percent_encoded(revision));
  const std::string source = "the Hub's list of the files in " + name_.repository;
  for (int page = 0; page < most_pages; ++page) {
    std::string body;
    const auto keep = [&](const Response&, std::string_view bytes) {
      if (body.append(bytes).size() > largest_page) fail(Fault::network, "{} is too long", source);
      return true;
    };
    Response response;
    int retries = 0;
    do {
      body.clear();
      response =
          send({.url = url, .timeout_seconds = timeout_seconds("HF_HUB_ETAG_TIMEOUT")}, keep);
    } while (wait_to_retry(response, retries));
    if (!response.succeeded() || !response.failure.empty()) refuse(response, "");

    add_files(Json::parse(body, source), listing);
    const std::string link = next_page(response);
    if (link.empty()) return listing;
    url = follow(url, link);
  }
  fail(Fault::network, "{} has more than {} pages", source, most_pages);
}

void Client::read(const std::string& commit, const RemoteFile& file, uint64_t begin, uint64_t end,
                  const std::function<void(std::string_view)>& sink) {
  for (int retries = 0; begin < end;) {
    const uint64_t start = begin;
    std::optional<uint64_t> position;
    const auto take = [&](const Response& response, std::string_view bytes) {
      if (!position) {
        // A server that ignores the range starts again; what we have already is then passed over.
        const bool ranged = response.status == 206;
        const std::string range = response.header("content-range");
        const auto size =
            ranged ? number_after("/", range) : number_after("", response.header("content-length"));
        position = ranged ? number_after("bytes ", range) : 0;
        if (!position || *position > begin || size.value_or(file.size) != file.size) {
          fail(Fault::network, "{} did not send the {} bytes of {} that the Hub lists; try again",
               last_origin_, file.size, file.path);
        }
      }
      const uint64_t known = std::min<uint64_t>(begin - std::min(begin, *position), bytes.size());
      *position += bytes.size();
      const std::string_view wanted = bytes.substr(known, end - begin);
      sink(wanted);
      begin += wanted.size();
      return *position <= end;
    };

    Request request = {.url = file_url(commit, file.path),
                       .timeout_seconds = timeout_seconds("HF_HUB_DOWNLOAD_TIMEOUT")};
    if (begin > 0 || end < file.size) {
      request.headers.push_back(
          formatted("Range: bytes={}-{}", begin, end < file.size ? std::to_string(end - 1) : ""));
    }
    Response response = send(std::move(request), take);
    if (begin > start) {
      retries = 0;
    } else {
      if (response.succeeded() && response.failure.empty()) response.failure = "it sent too little";
      if (!wait_to_retry(response, retries)) refuse(response, file.path);
    }
  }
}

std::string Client::file_url(const std::string& revision, const std::string& path) const {
  return formatted("{}/{}/resolve/{}/{}", endpoint_, name_.repository, percent_encoded(revision),
                   percent_encoded(path, "/"));
}

std::string Client::follow(const std::string& url, const std::string& link) const {
  std::string next = resolve_url(url, link);
  if (!next.starts_with("https://") && !(next.starts_with("http://") && url.starts_with("http:"))) {
    fail(Fault::network, "{} redirects to an address that is not safe to follow; check HF_ENDPOINT",
         origin_of(url));
  }
  return next;
}

Response Client::send(Request request, const BodySink& sink) {
  request.headers.emplace_back("Accept-Encoding: identity");
  request.headers.push_back(formatted("User-Agent: sprat/{}", version()));
  for (int hop = 0; hop <= most_redirects; ++hop) {
    Request sent = request;
    last_origin_ = origin_of(request.url);
    if (!token_.empty() && last_origin_ == origin_) {
      sent.headers.push_back("Authorization: Bearer " + token_);
    }
    Response response = session_.send(sent, sink);
    answered_ = answered_ || response.status != 0;
    const std::string location = response.header("location");
    // For a large file, what HEAD asks about is on the redirect itself.
    if (response.status / 100 != 3 || location.empty() ||
        (request.head && !response.header("x-repo-commit").empty())) {
      return response;
    }
    request.url = follow(request.url, location);
  }
  fail(Fault::network, "{} redirects without end; check HF_ENDPOINT and any proxy", origin_);
}

Response Client::head(const std::string& path) {
  const Request request = {.url = file_url(name_.revision_or_main(), path),
                           .head = true,
                           .timeout_seconds = timeout_seconds("HF_HUB_ETAG_TIMEOUT")};
  for (int retries = 0;;) {
    Response response = send(request, {});
    if (!wait_to_retry(response, retries)) return response;
  }
}

bool Client::wait_to_retry(const Response& response, int& retries) {
  // A Hub that has never answered is taken to be out of reach, so that the user hears at once.
  const bool broke = answered_ && !response.failure.empty() && !response.untrusted;
  const uint64_t seconds = requested_wait(response).value_or(std::min(1 << retries, 8));
  if (!(broke || is_temporary(response.status)) || !patient_ || retries == most_retries ||
      seconds > longest_wait_seconds) {
    return false;
  }
  ++retries;
  if (notice_) {
    notice_(formatted("{} {}; trying again in {} s", last_origin_,
                      broke ? "broke off" : formatted("answered {}", response.status), seconds));
  }
  std::this_thread::sleep_for(std::chrono::seconds(seconds));
  return true;
}

void Client::refuse(const Response& response, const std::string& path) const {
  const std::string& repository = name_.repository;
  const std::string code = response.header("x-error-code");
  const int status = response.status;
  if (response.untrusted) {
    fail(Fault::network,
         "cannot trust {} ({}); behind a company proxy, set SSL_CERT_FILE to its certificate",
         last_origin_, response.failure);
  }
  if (!response.failure.empty() && status < 400) {
    fail(Fault::network, "cannot reach {} to get {} ({}); check the network and try again",
         last_origin_, repository, response.failure);
  }
  if (code == "GatedRepo") {
    fail(Fault::network, "{} is gated; accept its terms at {}/{} {}", repository, origin_,
         repository,
         token_.empty() ? "and set HF_TOKEN to an access token" : "with your token's account");
  }
  if (code == "RevisionNotFound") {
    fail(Fault::argument, "{} has no revision '{}'; name a branch, a tag or a commit", repository,
         name_.revision_or_main());
  }
  if (status == 404 && code != "RepoNotFound" && !path.empty()) {
    fail(Fault::argument, "{} lists {}, but {} does not have it; try again later", repository, path,
         last_origin_);
  }
  if (status == 429 || code == "EgressLimitReached") {
    const auto seconds = requested_wait(response);
    fail(Fault::network, "{} is limiting downloads; try again {}{}", last_origin_,
         seconds.value_or(0) > 0 ? formatted("in {} s", *seconds) : "later",
         token_.empty() ? ", or set HF_TOKEN for a higher limit" : "");
  }
  if ((status == 401 || status == 403 || status == 404) && path.empty()) {
    fail(Fault::network, "{} has no model {} that you may read (HTTP {}); check the name, and {}",
         origin_, name_.text(), status,
         token_.empty() ? "set HF_TOKEN if it is private" : "that your token is valid for it");
  }
  fail(Fault::network, "{} answered HTTP {} for {}{}{}; try again later", last_origin_, status,
       repository, path.empty() ? "" : "/", path);
}

}  // namespace sprat::hub
