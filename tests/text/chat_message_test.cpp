// The part of ChatTemplate that `sprat template` does not reach.
#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "sprat/text/chat_template.h"
#include "support/errors.h"

namespace sprat {
namespace {

using testing::EndsWith;
using testing::HasSubstr;

class ChatTemplateTest : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  std::string write(const std::string& name, std::string_view content) const {
    std::ofstream(folder_ + "/" + name) << content;
    return folder_ + "/" + name;
  }

  std::string folder_ = testing::TempDir() + "sprat-XXXXXX";
};

TEST_F(ChatTemplateTest, OffersReasoningUnderBothNamesAndRepairsText) {
  const auto chat =
      ChatTemplate::from_file(write("t", "{{ messages }}{{ add_generation_prompt }}"));
  const ChatMessage messages[] = {{"user", "a\xFF"}, {"assistant", "b", "c"}};
  EXPECT_EQ(chat.render(messages),
            "[{'role': 'user', 'content': 'a\uFFFD'}, {'thinking': 'c', 'role': 'assistant', "
            "'content': 'b', 'reasoning_content': 'c'}]True");
  EXPECT_THAT(chat.render(messages, false), EndsWith("]False"));
}

TEST_F(ChatTemplateTest, AReplacementKeepsTheModelsTokens) {
  EXPECT_FALSE(ChatTemplate::from_folder(folder_));
  write("tokenizer_config.json", R"({"bos_token": "<s>", "chat_template": [
      {"name": "default", "template": "{% broken"}, {"name": "tool_use", "template": "tools"}]})");
  const auto own = ChatTemplate::from_folder(folder_);
  EXPECT_THAT(error_of([&] { own->render({}); }), HasSubstr("chat_template[0].template, line 1"));

  const auto replaced = ChatTemplate::from_folder(folder_, write("mine", "{{ bos_token }}!"));
  EXPECT_EQ(replaced->render({}), "<s>!");
  EXPECT_EQ(replaced->render_json(R"({"tools": []})", "request"), "<s>!");
}

TEST_F(ChatTemplateTest, ARefusalIsTheCallersFault) {
  const auto chat = ChatTemplate::from_file(write("t", "{{ raise_exception('Take turns') }}"));
  try {
    chat.render({});
    FAIL() << "nothing was thrown";
  } catch (const Error& error) {
    EXPECT_EQ(error.fault(), Fault::argument);
    EXPECT_THAT(error.what(), EndsWith("line 1: Take turns"));
  }
}

}  // namespace
}  // namespace sprat
