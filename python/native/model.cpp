// A loaded model: its tokens, the requests that it takes, and its encoder.
#include "sprat/runtime/model.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <utility>

#include "bindings.h"
#include "sprat/base/error.h"
#include "sprat/base/thread_pool.h"
#include "sprat/base/utf8.h"
#include "sprat/runtime/ticket.h"

namespace sprat::python {
namespace {

// A model that can be closed while other threads use it. Each call works on a copy.
class OpenModel {
 public:
  OpenModel(const Checkpoint& checkpoint, const ModelOptions& options)
      : model_(load_model(checkpoint, options)) {}

  /// Needs the GIL, which is what guards the member.
  Model get() const {
    if (!model_) fail(Fault::argument, "the model has been closed");
    return *model_;
  }

  void close() {
    std::optional<Model> last = std::exchange(model_, std::nullopt);
    const Unlocked unlocked;
    if (last && last->text) last->text->cancel_all();
    last.reset();
  }

 private:
  std::optional<Model> model_;
};

// Makes a method of a function of a Model, which runs without the GIL.
template <class Result, class... Arguments>
auto method(Result (*work)(const Model&, Arguments...)) {
  return [work](const OpenModel& self, Arguments... arguments) {
    const Model model = self.get();
    const Unlocked unlocked;
    return work(model, std::forward<Arguments>(arguments)...);
  };
}

using Texts = std::vector<std::string>;
using Tokens = std::vector<Token>;
/// Each is an id, a name and arguments; or a name, a description and parameters.
using Triples = std::vector<std::tuple<std::string, std::string, std::string>>;
/// In the order of Chat::Turn.
using Turn = std::tuple<std::string, std::string, std::string, Triples, std::string, std::string>;

Tokens tokenize(const Model& model, std::string_view text, bool add_special, bool parse_special) {
  return model.tokenizer().encode(text, {add_special, parse_special});
}

std::string detokenize(const Model& model, const Tokens& tokens) {
  return model.detokenize(tokens);
}

std::vector<Request> continuations(const Model& model, std::vector<Tokens> prompts,
                                   const AnswerOptions& options) {
  return continuation_requests(model.as_text(), std::move(prompts), options);
}

// `choice` is a mode of Chat::choose_tools(), or else the name of a tool.
Request reply(const Model& model, const std::vector<Turn>& turns, const Triples& tools,
              const std::string& choice, bool parallel_calls, std::string_view variables,
              const AnswerOptions& options) {
  Chat chat(model.as_text());
  for (const auto& [role, content, reasoning, calls, call_id, name] : turns) {
    Chat::Turn& turn =
        chat.turns.emplace_back(Chat::Turn{role, content, reasoning, {}, call_id, name});
    for (const auto& [id, function, arguments] : calls)
      turn.calls.push_back({id, function, arguments});
  }
  for (const auto& [name, description, parameters] : tools) {
    chat.add_tool(name, description, parse_ordered(parameters, "a tool's parameters"));
  }
  if (choice == "auto" || choice == "none" || choice == "required") {
    chat.choose_tools(choice);
  } else if (chat.has_tool(choice)) {
    chat.choose_tool(choice);
  } else {
    fail(Fault::argument, "tool_choice should be auto, none, required or a tool's name, not '{}'",
         choice);
  }
  chat.parallel_calls = parallel_calls;
  chat.variables = parse_ordered(variables, "chat_template_kwargs");
  return reply_request(model.as_text(), std::move(chat), options);
}

Request evaluation(const Model& model, Tokens tokens, int64_t rows, bool hidden) {
  using Hidden = Evaluation::Hidden;
  return evaluation_request(model.as_text(), std::move(tokens),
                            {rows, hidden ? Hidden::raw : Hidden::unwanted});
}

std::vector<Request> embeddings(const Model& model, const Texts& texts, bool truncates) {
  return embedding_requests(model.as_text(), texts, truncates);
}

std::vector<Ticket> submit(const Model& model, std::vector<Request> requests, bool streams) {
  std::vector<Ticket> tickets;
  tickets.reserve(requests.size());
  for (Request& request : requests)
    tickets.emplace_back(model.as_text(), std::move(request), streams);
  return tickets;
}

// An encoder's work, in pieces between which Python can be interrupted.
struct Encoding {
  Model model;
  std::vector<TypedTokens> inputs;
  size_t done = 0;
  std::vector<float> values;

  /// Returns whether any is left.
  bool advance() {
    const size_t piece_tokens = size_t{2048} * thread_count();
    const size_t first = done;
    for (size_t tokens = 0; done < inputs.size() && tokens < piece_tokens; ++done)
      tokens += inputs[done].tokens.size();
    const auto piece = std::span(inputs).subspan(first, done - first);
    if (piece.empty()) return false;
    for (const std::vector<float>& some : model.embedder
                                              ? model.embedder->embed(piece)
                                              : std::vector({model.reranker->score(piece)})) {
      values.insert(values.end(), some.begin(), some.end());
    }
    return done < inputs.size();
  }
};

Encoding encoding(const Model& model, const Texts& texts, bool truncates,
                  const std::optional<std::string>& query) {
  return {model, model.encoder_inputs(texts, truncates, query)};
}

void bind_vocabulary(nb::class_<OpenModel>& model) {
  model.def("tokenize", method(tokenize))
      .def("detokenize", method(detokenize))
      .def("piece",
           [](const OpenModel& self, Token token) {
             const std::string_view bytes = self.get().token_bytes(token);
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def("token_name",
           [](const OpenModel& self, Token token) {
             return repair_utf8(self.get().tokenizer().name(token));
           })
      .def("find_token", [](const OpenModel& self,
                            std::string_view name) { return self.get().tokenizer().find(name); })
      .def("is_special", [](const OpenModel& self,
                            Token token) { return self.get().tokenizer().is_special(token); })
      .def_prop_ro("bos", [](const OpenModel& self) { return self.get().tokenizer().bos(); })
      .def_prop_ro("eos", [](const OpenModel& self) { return self.get().tokenizer().eos(); })
      .def_prop_ro("end_tokens",
                   [](const OpenModel& self) { return self.get().as_text().end_tokens; });
}

}  // namespace

void bind_model(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Encoding>(module, "Encoding")
      .def("advance", &Encoding::advance, WithoutGil())
      .def("take_values", [](Encoding& self) { return to_numpy(std::move(self.values)); });

  nb::class_<OpenModel> model(module, "Model", nb::is_weak_referenceable());
  model.def(nb::init<const Checkpoint&, const ModelOptions&>(), WithoutGil())
      .def("close", &OpenModel::close)
      .def("expect_open", [](const OpenModel& self) { self.get(); })
      .def_prop_ro("generates", [](const OpenModel& self) { return self.get().text != nullptr; })
      .def_prop_ro("context", [](const OpenModel& self) { return self.get().context(); })
      .def_prop_ro("vocabulary", [](const OpenModel& self) { return self.get().vocabulary(); })
      .def_prop_ro("dimensions", [](const OpenModel& self) { return self.get().dimensions(); })
      .def_prop_ro("device", [](const OpenModel& self) { return self.get().device().name(); })
      .def("default_options",
           [](const OpenModel& self) {
             return AnswerOptions{.sampling = self.get().as_text().default_sampling};
           })
      .def("keep_more",
           [](const OpenModel& self, int64_t change) { self.get().as_text().keep_more(change); })
      .def("continuations", method(continuations))
      .def("reply", method(reply))
      .def("evaluation", method(evaluation))
      .def("embeddings", method(embeddings))
      .def("submit", method(submit))
      .def("encoding", method(encoding), "texts"_a, "truncate"_a, "query"_a.none());
  bind_vocabulary(model);
}

}  // namespace sprat::python
