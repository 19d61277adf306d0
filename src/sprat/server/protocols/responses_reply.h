#pragma once

#include "sprat/server/protocols/reply.h"

namespace sprat::server {

/// The templates know only plain functions, so a tool in a namespace is given a longer name.
inline constexpr std::string_view namespace_separator = "__";

/// How a tool in a namespace was declared, by the name that the model sees.
struct DeclaredTool {
  std::string name;
  std::string space;
};

class ResponsesReply final : public Reply {
 public:
  /// `echoed` has the settings that a response repeats.
  ResponsesReply(const Call& call, const ServedModel& model, Body echoed,
                 std::map<std::string, DeclaredTool> tools)
      : Reply(call, model, new_id("resp_")), echoed_(std::move(echoed)), tools_(std::move(tools)) {}

 private:
  Body part(const Block& block) const;
  Body item(const Block& block, std::string_view status) const;
  Body response(std::string_view status) const;
  std::string_view status() const;
  void emit(const std::string& type, Body event);
  void emit_about_block(const std::string& type, Body event);
  void emit_item(const std::string& type, Body whole_item);

  Body whole() const override { return response(status()); }
  void on_start() override;
  void on_block_start(const Answer& answer) override;
  void on_block_text(const Answer& answer, const std::string& added) override;
  void on_block_end(const Answer& answer) override;
  void on_end() override;
  void on_silence() override;
  void on_failure(const Refusal& refusal) override;

  Body echoed_;
  std::map<std::string, DeclaredTool> tools_;
  int64_t events_ = 0;
};

}  // namespace sprat::server
