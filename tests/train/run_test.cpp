#include "sprat/train/run.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>

#include <cmath>
#include <csignal>

#include "sprat/base/atomic_file.h"
#include "sprat/base/folders.h"
#include "sprat/base/json.h"
#include "sprat/base/mapped_file.h"
#include "sprat/io/safetensors_writer.h"
#include "support/errors.h"
#include "support/temporary_folder.h"

namespace sprat::train {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

struct Killed {};

// Draws a vector towards targets that change with the step. A second one has no gradient.
struct Bowl final : Objective {
  Tensor weights = Tensor::of(std::vector<float>(100, 3));
  Tensor idle = Tensor::of(std::vector<float>{2});
  Identity settings = {{"--rank", "8"}, {"the data", "abc"}};
  std::function<void(int64_t, Gradients&)> meddle = [](int64_t, Gradients&) {};
  bool validates = true;

  std::vector<NamedParameter> parameters() const override {
    return {{"weights", weights}, {"idle", idle, false}};
  }

  Gradients differentiate(int64_t step) override {
    std::vector<float> slope = values();
    double loss = 0;
    for (int64_t i = 0; i < std::ssize(slope); ++i) {
      slope[i] -= std::sin(static_cast<float>(step * i));
      loss += slope[i] * slope[i] / 2;
    }
    Gradients gradients = {loss, 7, {Tensor::of(slope), Tensor::of(std::vector<float>{0})}};
    meddle(step, gradients);
    return gradients;
  }

  std::optional<double> validation_loss() override {
    return validates ? std::optional<double>(values()[0] * values()[0]) : std::nullopt;
  }
  void save(const std::filesystem::path& folder) const override {
    write_safetensors(folder / "model.safetensors", {{"weights", weights}}, {});
  }
  Identity identity() const override { return settings; }

  std::vector<float> values() const {
    std::vector<float> all;
    weights.copy_to_host(all);
    return all;
  }
};

class RunTest : public testing::Test {
 protected:
  void SetUp() override { options.out = root / "out"; }

  History train(Bowl bowl = {}, int64_t stop_at = -1) const {
    return run(bowl, options, [&](RunEvent, const History& now) { return now.steps() != stop_at; });
  }
  std::string refusal(const Bowl& bowl = {}) const {
    return error_of([&] { train(bowl); });
  }
  std::string file(const std::string& name) const { return read_file(options.out / name); }
  std::string results() const { return file("model.safetensors") + file("loss.svg"); }

  TemporaryFolder scratch;
  std::filesystem::path root = scratch.path();
  RunOptions options = {.schedule = {.peak = 0.3,
                                     .decay = optim::Schedule::Decay::cosine,
                                     .warmup_steps = 2,
                                     .total_steps = 12},
                        .adamw = {.weight_decay = 0.1},
                        .save_every = 4,
                        .validate_every = 5};
};

TEST_F(RunTest, LeavesTheResultAndItsSummary) {
  const Bowl bowl;
  const History history = train(bowl);
  EXPECT_THAT(entries_of(options.out),
              ElementsAre("loss.svg", "model.safetensors", "summary.json", "training.checkpoint"));
  const Json summary = Json::read(options.out / "summary.json");
  EXPECT_EQ(summary["valid_loss_before"].number(), 9);
  EXPECT_EQ(summary["valid_loss_after"].number(), bowl.values()[0] * bowl.values()[0]);
  EXPECT_LT(summary["valid_loss_after"].number(), 2);
  EXPECT_EQ(summary["tokens_per_second"].number(), 84 / history.seconds);
  EXPECT_EQ(summary["valid_losses"].items().size(), 4);
  EXPECT_EQ(summary["train_losses"].items().size(), 12);
  EXPECT_EQ(*bowl.idle.data<float>(), 2) << "it should not decay";
}

TEST_F(RunTest, ResumesToTheSameBitsFromAnyStep) {
  train();
  const std::string unbroken = results();
  options.start = Start::resume;
  for (const int64_t last : {0, 1, 5, 8, 11, 12}) {
    options.out = root / formatted("stopped-{}", last);
    EXPECT_EQ(train({}, last).steps(), last);
    train();
    EXPECT_EQ(results(), unbroken) << last;
    if (last == 12) continue;

    options.out = root / formatted("killed-{}", last);
    Bowl doomed;
    doomed.meddle = [&](int64_t step, Gradients&) {
      if (step == last) throw Killed();
    };
    EXPECT_THROW(train(doomed), Killed);
    write_atomically(options.out / ".1-2.incomplete", "half");
    train();
    EXPECT_EQ(results(), unbroken) << last;
    EXPECT_EQ(entries_of(options.out).size(), 4);
  }
}

TEST_F(RunTest, AStoppedRunLeavesWhatItHasLearnedButNoSummary) {
  train({}, 0);
  EXPECT_THAT(entries_of(options.out), ElementsAre("loss.svg", "training.checkpoint"));
  train({}, 6);
  EXPECT_THAT(entries_of(options.out),
              ElementsAre("loss.svg", "model.safetensors", "training.checkpoint"));
}

TEST_F(RunTest, NamesWhatChanged) {
  train({}, 6);
  options.start = Start::resume;
  options.schedule.peak = 0.2;
  options.schedule.total_steps = 20;
  Bowl other;
  other.settings = {{"--rank", "4"}, {"the data", "abd"}};
  EXPECT_THAT(refusal(other), HasSubstr(": --lr was 0.3 and is now 0.2, --rank was 8 and is now 4, "
                                        "--steps was 12 and is now 20, the data has changed;"));
}

TEST_F(RunTest, AConstantRateCanGoOnForLonger) {
  options.schedule.decay = optim::Schedule::Decay::constant;
  train();
  const std::string unbroken = file("model.safetensors");
  options.start = Start::overwrite;
  options.schedule.total_steps = 7;
  train();
  EXPECT_NE(file("model.safetensors"), unbroken);
  options.start = Start::resume;
  options.schedule.total_steps = 12;
  train();
  EXPECT_EQ(file("model.safetensors"), unbroken);
  options.schedule.total_steps = 7;
  EXPECT_THAT(refusal(), HasSubstr("12 steps already"));
}

TEST_F(RunTest, KeepsWhatAFolderHolds) {
  train({}, 6);
  EXPECT_THAT(refusal(), HasSubstr("holds a run at step 6; add --resume"));
  options.start = Start::resume;
  {
    const RunFolder other(options.out, Start::resume);
    EXPECT_THAT(refusal(), HasSubstr("another run is using"));
  }
  train();
  remove_tree(options.out / "training.checkpoint");
  EXPECT_THAT(refusal(), HasSubstr("no checkpoint to resume from"));
  options.start = Start::fresh;
  EXPECT_THAT(refusal(), HasSubstr("already; add --overwrite"));
  options.out /= "loss.svg";
  EXPECT_THAT(refusal(), HasSubstr("is not a folder"));
}

TEST_F(RunTest, RefusesADamagedCheckpoint) {
  train({}, 6);
  options.start = Start::resume;
  const std::string sound = file("training.checkpoint");
  const auto with_byte = [&](size_t at, char byte) {
    return std::string(sound).replace(at, 1, 1, byte);
  };
  for (const std::string& bytes :
       {std::string(), sound.substr(0, sound.size() / 2), with_byte(sound.size() - 9, 'x'),
        with_byte(sound.find("tokens") + 9, '9')}) {
    write_atomically(options.out / "training.checkpoint", bytes);
    EXPECT_THAT(refusal(), HasSubstr("is damaged"));
  }
  write_atomically(options.out / "training.checkpoint", with_byte(sound.find("version") + 10, '2'));
  EXPECT_THAT(refusal(), HasSubstr("has version 2"));
}

TEST_F(RunTest, NeverSavesWhatIsNotFinite) {
  train();
  const std::string unbroken = results();
  options.start = Start::resume;
  for (const std::string_view place : {"loss", "norm", "parameter.idle"}) {
    options.out = root / place;
    Bowl bowl;
    bowl.meddle = [&](int64_t step, Gradients& gradients) {
      if (step != 8) return;
      if (place == "loss") gradients.loss = NAN;
      if (place == "norm") *gradients.each[0].data<float>() = INFINITY;
      if (place == "parameter.idle") *bowl.idle.data<float>() = NAN;
    };
    EXPECT_THAT(refusal(bowl), AllOf(HasSubstr("after step 8"), HasSubstr(std::string(place))));
    EXPECT_THAT(entries_of(options.out), ElementsAre("loss.svg", "training.checkpoint"));
    train();
    EXPECT_EQ(results(), unbroken);
  }
}

TEST_F(RunTest, ChecksTheLastUpdateWithoutValidationData) {
  Bowl bowl;
  bowl.validates = false;
  options.schedule = {.peak = 1e30, .total_steps = 1};
  EXPECT_THAT(refusal(bowl), HasSubstr("the loss is infinite"));
  bowl = {};
  bowl.validates = false;
  options.schedule.peak = 0.1;
  train(bowl);  // the folder held no work
  EXPECT_FALSE(Json::read(options.out / "summary.json")["valid_loss_after"].present());
}

TEST_F(RunTest, AFailedWriteKeepsTheLastCheckpoint) {
  train({}, 4);
  const std::string last = file("training.checkpoint");
  options.start = Start::resume;
  rlimit usual = {};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight = {last.size() / 2, usual.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  const std::string message = refusal();
  setrlimit(RLIMIT_FSIZE, &usual);
  EXPECT_THAT(message, AllOf(HasSubstr("cannot write"), HasSubstr("checkpoint of step 4 is kept")));
  EXPECT_EQ(file("training.checkpoint"), last);
  EXPECT_THAT(entries_of(options.out),
              ElementsAre("loss.svg", "model.safetensors", "training.checkpoint"));
}

}  // namespace
}  // namespace sprat::train
