#include "sprat/io/hub/http.h"

#include <curl/curl.h>

#include <charconv>
#include <exception>
#include <memory>
#include <new>

#include "sprat/base/error.h"
#include "sprat/base/shared_library.h"
#include "sprat/io/hub/paths.h"

namespace sprat::hub {
namespace {

constexpr long connect_seconds = 5;
// An unwanted body is read so that its connection can be used again, but only this far.
constexpr size_t most_discarded = 1 << 16;

// Linking libcurl would load some thirty libraries at every start, for the few runs that download.
class Curl {
  SharedLibrary library_{{"libcurl.so.4", "libcurl-gnutls.so.4", "libcurl.4.dylib"},
                         "downloads need libcurl; install it (apt-get install libcurl4)"};

 public:
  Curl() {
    if (global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) fail(Fault::network, "libcurl cannot start");
  }

// NOLINTBEGIN(bugprone-macro-parentheses): the macro declares a member
#define SPRAT_CURL_FUNCTION(name) \
  decltype(&curl_##name) name = library_.function<decltype(curl_##name)>("curl_" #name)
  // NOLINTEND(bugprone-macro-parentheses)
  SPRAT_CURL_FUNCTION(global_init);
  SPRAT_CURL_FUNCTION(easy_init);
  SPRAT_CURL_FUNCTION(easy_cleanup);
  SPRAT_CURL_FUNCTION(easy_reset);
  SPRAT_CURL_FUNCTION(easy_setopt);
  SPRAT_CURL_FUNCTION(easy_perform);
  SPRAT_CURL_FUNCTION(easy_strerror);
  SPRAT_CURL_FUNCTION(slist_append);
  SPRAT_CURL_FUNCTION(slist_free_all);
  SPRAT_CURL_FUNCTION(url);
  SPRAT_CURL_FUNCTION(url_cleanup);
  SPRAT_CURL_FUNCTION(url_set);
  SPRAT_CURL_FUNCTION(url_get);
  SPRAT_CURL_FUNCTION(free);
#undef SPRAT_CURL_FUNCTION
};

const Curl& curl() {
  static const Curl functions;
  return functions;
}

class Url {
 public:
  /// A relative URL is taken from the one before.
  bool set(const std::string& text) {
    return curl().url_set(handle_.get(), CURLUPART_URL, text.c_str(), 0) == CURLUE_OK;
  }

  std::string get(CURLUPart part, unsigned flags = 0) const {
    char* text = nullptr;
    if (curl().url_get(handle_.get(), part, &text, flags) != CURLUE_OK) return "";
    return std::unique_ptr<char, void (*)(void*)>(text, curl().free).get();
  }

 private:
  std::unique_ptr<CURLU, void (*)(CURLU*)> handle_{curl().url(), curl().url_cleanup};
};

struct Transfer {
  const BodySink& sink;
  Response response;
  size_t discarded = 0;
  bool stopped = false;
  std::exception_ptr exception;

  bool take_header(std::string_view line) {
    if (line.starts_with("HTTP/")) {
      response = {};
      line.remove_prefix(line.find(' ') + 1);
      std::from_chars(line.data(), line.data() + line.size(), response.status);
    } else if (const size_t colon = line.find(':'); colon != line.npos) {
      std::string& value = response.headers[lower_case(line.substr(0, colon))];
      const std::string_view added = trimmed(line.substr(colon + 1));
      if (value != added) value += formatted("{}{}", value.empty() ? "" : ", ", added);
    }
    return true;
  }

  bool take_body(std::string_view bytes) {
    if (response.succeeded() && sink) return sink(response, bytes);
    discarded += bytes.size();
    return discarded <= most_discarded;
  }
};

// No exception may pass through libcurl's frames.
template <bool (Transfer::*Take)(std::string_view)>
size_t receive(char* bytes, size_t /*width*/, size_t count, void* context) {
  auto& transfer = *static_cast<Transfer*>(context);
  try {
    if ((transfer.*Take)({bytes, count})) return count;
  } catch (...) {
    transfer.exception = std::current_exception();
  }
  transfer.stopped = true;
  return 0;
}

// libcurl reads the proxy variables by itself, but not these.
void trust_company_certificates(CURL* handle) {
  for (const char* variable : {"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"}) {
    if (const auto file = environment(variable)) {
      curl().easy_setopt(handle, CURLOPT_CAINFO, file->c_str());
      break;
    }
  }
  if (const auto folder = environment("SSL_CERT_DIR")) {
    curl().easy_setopt(handle, CURLOPT_CAPATH, folder->c_str());
  }
}

}  // namespace

std::string Response::header(std::string_view name) const {
  const auto entry = headers.find(name);
  return entry == headers.end() ? "" : entry->second;
}

HttpSession::HttpSession() : handle_(curl().easy_init()) {
  if (handle_ == nullptr) throw std::bad_alloc();
}

HttpSession::~HttpSession() { curl().easy_cleanup(handle_); }

Response HttpSession::send(const Request& request, const BodySink& sink) {
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(nullptr, curl().slist_free_all);
  for (const std::string& line : request.headers) {
    curl_slist* first = curl().slist_append(headers.get(), line.c_str());
    if (first == nullptr) throw std::bad_alloc();
    if (!headers) headers.reset(first);
  }

  Transfer transfer{sink};
  char reason[CURL_ERROR_SIZE] = "";
  const auto set = curl().easy_setopt;
  set(handle_, CURLOPT_URL, request.url.c_str());
  set(handle_, CURLOPT_NOBODY, request.head ? 1L : 0L);
  set(handle_, CURLOPT_HTTPHEADER, headers.get());
  set(handle_, CURLOPT_NOSIGNAL, 1L);
  set(handle_, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  set(handle_, CURLOPT_CONNECTTIMEOUT, connect_seconds);
#if LIBCURL_VERSION_NUM >= 0x075700
  set(handle_, CURLOPT_QUICK_EXIT, 1L);  // or a silent name server would outlast that limit
#endif
  set(handle_, CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(handle_, CURLOPT_LOW_SPEED_TIME, request.timeout_seconds);
  set(handle_, CURLOPT_BUFFERSIZE, 1L << 19);
  set(handle_, CURLOPT_ERRORBUFFER, reason);
  set(handle_, CURLOPT_HEADERFUNCTION, &receive<&Transfer::take_header>);
  set(handle_, CURLOPT_HEADERDATA, &transfer);
  set(handle_, CURLOPT_WRITEFUNCTION, &receive<&Transfer::take_body>);
  set(handle_, CURLOPT_WRITEDATA, &transfer);
  trust_company_certificates(handle_);
  const CURLcode result = curl().easy_perform(handle_);
  curl().easy_reset(handle_);

  if (transfer.exception) std::rethrow_exception(transfer.exception);
  if (result != CURLE_OK && !transfer.stopped) {
    transfer.response.failure = trimmed(*reason != '\0' ? reason : curl().easy_strerror(result));
    transfer.response.untrusted =
        result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE;
  }
  return std::move(transfer.response);
}

std::string resolve_url(const std::string& base, const std::string& link) {
  Url url;
  return url.set(base) && url.set(link) ? url.get(CURLUPART_URL) : "";
}

std::string origin_of(const std::string& url) {
  Url parsed;
  if (!parsed.set(url)) return "";
  const std::string port = parsed.get(CURLUPART_PORT, CURLU_NO_DEFAULT_PORT);
  return lower_case(formatted("{}://{}{}{}", parsed.get(CURLUPART_SCHEME),
                              parsed.get(CURLUPART_HOST), port.empty() ? "" : ":", port));
}

std::string percent_encoded(std::string_view text, std::string_view kept) {
  constexpr std::string_view unreserved =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~";
  std::string encoded;
  for (const char letter : text) {
    const bool plain = unreserved.find(letter) != text.npos || kept.find(letter) != text.npos;
    encoded += plain ? std::string(1, letter) : formatted("%{:02X}", static_cast<uint8_t>(letter));
  }
  return encoded;
}

}  // namespace sprat::hub
