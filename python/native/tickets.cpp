// Requests in progress, their options, and their results.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include <utility>

#include "bindings.h"
#include "sprat/base/error.h"
#include "sprat/base/system.h"
#include "sprat/runtime/ticket.h"

namespace sprat::python {
namespace {

// Wakes an event loop through a pipe, so that the engine's thread never needs the GIL. One serves
// any number of tickets, and holds a byte just while there are keys to take.
class Bell {
 public:
  Bell() {
    if (!open_nonblocking_pipe(ends_)) fail_system("make", "a pipe");
  }
  Bell(const Bell&) = delete;
  ~Bell() {
    for (const int end : ends_) close(end);
  }

  int descriptor() const { return ends_[0]; }

  void ring(int64_t key) {
    const std::lock_guard lock(mutex_);
    if (keys_.empty()) std::ignore = write(ends_[1], "!", 1);
    keys_.push_back(key);
  }

  std::vector<int64_t> take() {
    const std::lock_guard lock(mutex_);
    char byte = 0;
    std::ignore = read(ends_[0], &byte, 1);
    return std::exchange(keys_, {});
  }

 private:
  int ends_[2] = {};
  std::mutex mutex_;
  std::vector<int64_t> keys_;
};

// Python's object is only a handle: a pointer that Python owned would need the GIL to be released.
struct BellHandle {
  std::shared_ptr<Bell> bell = std::make_shared<Bell>();
};

void ring_on_news(Ticket& ticket, const BellHandle& handle, int64_t key) {
  ticket.on_news([weak = std::weak_ptr(handle.bell), key] {
    if (const auto bell = weak.lock()) bell->ring(key);
  });
}

std::vector<std::pair<std::string, std::string>> calls_of(const Delivery& delivery) {
  std::vector<std::pair<std::string, std::string>> calls;
  calls.reserve(delivery.calls.size());
  for (const Chat::ToolCall& call : delivery.calls) calls.emplace_back(call.name, call.arguments);
  return calls;
}

void bind_options(nb::module_& module) {
  nb::class_<Sampling>(module, "Sampling")
      .def(nb::init<>())
      .def_rw("repetition_penalty", &Sampling::repetition_penalty)
      .def_rw("presence_penalty", &Sampling::presence_penalty)
      .def_rw("frequency_penalty", &Sampling::frequency_penalty)
      .def_rw("temperature", &Sampling::temperature)
      .def_rw("top_k", &Sampling::top_k)
      .def_rw("top_p", &Sampling::top_p)
      .def_rw("min_p", &Sampling::min_p)
      .def_rw("temperature_last", &Sampling::temperature_last)
      .def_rw("seed", &Sampling::seed)
      .def_rw("biases", &Sampling::biases)
      .def(
          "sample",
          [](const Sampling& self, const nb::ndarray<const float, nb::ndim<1>, nb::c_contig>& row,
             const std::vector<Token>& penalised, int64_t position) {
            return Sampler(self, penalised).sample_edited({row.data(), row.size()}, position);
          },
          WithoutGil());

  nb::class_<AnswerOptions>(module, "AnswerOptions")
      .def_rw("sampling", &AnswerOptions::sampling)
      .def_rw("seed", &AnswerOptions::seed)
      .def_rw("max_tokens", &AnswerOptions::max_tokens)
      .def_rw("stops", &AnswerOptions::stops)
      .def_rw("ignores_end", &AnswerOptions::ignores_end)
      .def_rw("logprobs", &AnswerOptions::logprobs)
      .def_rw("schema", &AnswerOptions::schema);

  nb::class_<TextStream>(module, "TextStream")
      .def(nb::init<std::vector<std::string>>())
      .def("push", &TextStream::push)
      .def("finish", &TextStream::finish)
      .def_prop_ro("stopped", &TextStream::stopped);
}

}  // namespace

void bind_tickets(nb::module_& module) {
  bind_options(module);
  const nb::class_<Request> opaque(module, "Request");

  nb::class_<BellHandle>(module, "Bell")
      .def(nb::init<>())
      .def("fileno", [](const BellHandle& self) { return self.bell->descriptor(); })
      .def("take", [](const BellHandle& self) { return self.bell->take(); });

  nb::class_<Delivery>(module, "Delivery")
      .def_ro("content", &Delivery::content)
      .def_ro("reasoning", &Delivery::reasoning)
      .def_ro("prompt_tokens", &Delivery::prompt_tokens)
      .def_prop_ro("calls", calls_of)
      .def_prop_ro("reason", [](const Delivery& self) { return name_of(self.ending.reason); })
      .def_prop_ro("tokens", [](const Delivery& self) { return self.ending.output; })
      .def_prop_ro("logprobs", [](const Delivery& self) { return self.ending.logprobs; })
      .def_prop_ro("cached_tokens", [](const Delivery& self) { return self.ending.cached_tokens; })
      .def("take_logits", [](Delivery& self) { return to_numpy(std::move(self.logits)); })
      .def("take_hidden", [](Delivery& self) { return to_numpy(std::move(self.hidden)); });

  nb::class_<Ticket>(module, "Ticket")
      .def(
          "wait_for",
          [](const Ticket& self, int milliseconds) {
            return self.wait_for(std::chrono::milliseconds(milliseconds));
          },
          WithoutGil())
      .def("ring_on_news", ring_on_news)
      .def("take_pieces", &Ticket::take_pieces)
      .def("take_delivery", &Ticket::take_delivery)
      .def("cancel", &Ticket::cancel);
}

}  // namespace sprat::python
