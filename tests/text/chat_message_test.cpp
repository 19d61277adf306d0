// The part of ChatTemplate that `sprat template` does not reach.
#include <gmock/gmock.h>

#include "sprat/text/chat_template.h"
#include "support/errors.h"
#include "support/temporary_folder.h"

namespace sprat {
namespace {

using testing::EndsWith;
using testing::HasSubstr;

class ChatTemplateTest : public testing::Test {
 protected:
  TemporaryFolder folder;
};

TEST_F(ChatTemplateTest, OffersReasoningUnderBothNames) {
  const auto chat = ChatTemplate::from_file(folder.write("t", "{{ messages }}"));
  EXPECT_EQ(chat.render_json(R"({"messages": [{"reasoning_content": "c"}]})", "request"),
            "[{'thinking': 'c', 'reasoning_content': 'c'}]");
}

TEST_F(ChatTemplateTest, AReplacementKeepsTheModelsTokens) {
  EXPECT_FALSE(ChatTemplate::from_folder(folder.path()));
  folder.write("tokenizer_config.json", R"({"bos_token": "<s>", "chat_template": [
      {"name": "default", "template": "{% broken"}, {"name": "tool_use", "template": "tools"}]})");
  const auto own = ChatTemplate::from_folder(folder.path());
  EXPECT_THAT(error_of([&] { own->try_greeting(); }),
              HasSubstr("chat_template[0].template, line 1"));

  const auto replaced =
      ChatTemplate::from_folder(folder.path(), folder.write("mine", "{{ bos_token }}!"));
  EXPECT_EQ(replaced->render_json("{}", "request"), "<s>!");
  EXPECT_EQ(replaced->render_json(R"({"tools": []})", "request"), "<s>!");
}

TEST_F(ChatTemplateTest, ARefusalIsTheCallersFault) {
  const auto chat =
      ChatTemplate::from_file(folder.write("t", "{{ raise_exception('Take turns') }}"));
  try {
    chat.try_greeting();
    FAIL() << "nothing was thrown";
  } catch (const Error& error) {
    EXPECT_EQ(error.fault(), Fault::argument);
    EXPECT_THAT(error.what(), EndsWith("line 1: Take turns"));
  }
}

}  // namespace
}  // namespace sprat
