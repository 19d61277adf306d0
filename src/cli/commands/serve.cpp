#include <sys/resource.h>

#include <csignal>

#include "cli/algorithm_arguments.h"
#include "cli/parser.h"
#include "cli/served_models.h"
#include "cli/terminal.h"
#include "sprat/base/strings.h"
#include "sprat/server/service.h"

namespace sprat::cli {
namespace {

// The usual soft limit is about that of the connections, which leaves none for anything else.
void allow_many_sockets() {
  rlimit limit = {};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = std::max<rlim_t>(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 8192));
  setrlimit(RLIMIT_NOFILE, &limit);
}

class ServeCommand final : public Command {
 public:
  Usage usage() override {
    Usage usage = {
        .name = "serve",
        .summary = "Serve models to OpenAI's and Anthropic's clients, with a chat page",
        .options = {models_.model_option(),
                    {"--host", &host_, "The address to listen on (default: 127.0.0.1)", "ADDRESS"},
                    {"--port", &port_, "0 takes any that is free (default: 8080)", "N", 0, 65535},
                    {"--api-key", &key_, "What every request must bring (default: SPRAT_API_KEY)",
                     "KEY"},
                    {"--allow-host", &hosts_,
                     "A name that clients may call the server by; may be repeated", "NAME"},
                    {"--allow-origin", &origins_, "A site whose pages may call it; may be repeated",
                     "URL"},
                    {"--queue", &queue_, "The most requests running or waiting (default: 256)", "N",
                     1}},
        .examples = {"sprat serve smollm2",
                     "sprat serve model.gguf sentence-transformers/all-MiniLM-L6-v2 --port 8000",
                     "SPRAT_API_KEY=secret sprat serve model.gguf --host 0.0.0.0"},
    };
    add_options(usage.options, models_.options());
    add_options(usage.options, algorithms_.options());
    return usage;
  }

  void run() override {
    server::ServiceOptions options = {.guard = guard(), .log = note};
    options.open_requests = queue_.value_or(options.open_requests);
    allow_many_sockets();
    std::signal(SIGPIPE, SIG_IGN);  // a log that nobody reads any more is no reason to stop

    // First, so that a port that is taken does not wait for a download.
    server::HttpServer http(host_.value_or("127.0.0.1"), static_cast<int>(port_.value_or(8080)),
                            {});
    if (!http.is_loopback() && !options.guard.key) {
      note("Anyone who can reach this address can use the models; set --api-key to prevent that");
    }
    algorithms_.apply(models_.device());
    server::Service service(models_.load(), std::move(options));
    http.run(
        service, [&] { print(formatted("Serving on {}\n", http.url())); },
        [] { note("Finishing the open requests; another signal stops at once"); });
    algorithms_.explain("The server");
  }

 private:
  server::Guard guard() const {
    server::Guard guard = {key_ ? key_ : environment("SPRAT_API_KEY"), hosts_, origins_};
    const auto is_visible = [](char letter) { return letter > ' ' && letter < 0x7F; };
    if (guard.key && (guard.key->empty() || !std::ranges::all_of(*guard.key, is_visible))) {
      throw UsageError("the API key should be printable ASCII with no spaces, and not empty");
    }
    if (host_) guard.hosts.push_back(*host_);
    for (std::string& origin : guard.origins) {
      if (origin.ends_with('/')) origin.pop_back();
      if (origin == "*" || origin.find("://") != origin.npos) continue;
      throw UsageError(formatted(
          "--allow-origin takes an origin such as https://example.com, not '{}'", origin));
    }
    return guard;
  }

  ServedModelArguments models_;
  AlgorithmArguments algorithms_;
  std::optional<std::string> host_;
  std::optional<int64_t> port_;
  std::optional<std::string> key_;
  std::vector<std::string> hosts_;
  std::vector<std::string> origins_;
  std::optional<int64_t> queue_;
};

}  // namespace

std::unique_ptr<Command> make_serve_command() { return std::make_unique<ServeCommand>(); }

}  // namespace sprat::cli
