#include "sprat/ops/call.h"
#include "sprat/ops/columns.h"

#include <gmock/gmock.h>

#include <cmath>

#include "sprat/backends/builtins.h"
#include "sprat/ops/examples/random.h"
#include "sprat/ops/linear.h"
#include "sprat/ops/norm.h"
#include "sprat/ops/registry.h"
#include "sprat/ops/take_rows.h"
#include "support/errors.h"

namespace sprat {
namespace {

using testing::HasSubstr;

class Call : public testing::Test {
 protected:
  Call() { register_builtins(); }

  Random random;
};

TEST_F(Call, ErrorsNameTheOperatorAndBothTypes) {
  const Tensor x = random.tensor({2, 64});
  const Weight weight = random.weight(formats::q8_0, 5, 32);
  EXPECT_EQ(error_of([&] { call(ops::Linear(), {x, weight, Operand()}); }),
            "linear: weight should be a weight [any, 64], not a q8_0 weight [5, 32]");
  EXPECT_EQ(error_of([&] { call(ops::Linear(), {x}); }), "linear takes 3 inputs, not 1");
  EXPECT_THAT(error_of([&] { call(ops::TakeRows(), {x, Tensor::of(std::vector{2})}); }),
              HasSubstr("row 2 is out of range"));
  const Tensor order = Tensor::of(std::vector(64, 64));
  EXPECT_THAT(error_of([&] { call(ops::GatherColumns(), {x, order, Operand()}); }),
              HasSubstr("column 64 is out of range"));
}

TEST_F(Call, SettingsArePartOfWhatIsRemembered) {
  const Tensor one = Tensor::of(std::vector<float>{1});
  const auto normalised = [&](float epsilon) {
    const auto out =
        call(ops::Norm(false, epsilon), {one.reshaped({1, 1}), Operand(), one, Operand()});
    return out[0].data<float>()[0];
  };
  EXPECT_EQ(normalised(0), 1);
  EXPECT_EQ(normalised(3), 0.5);
}

TEST_F(Call, ANanReachesEveryOutputOfAQuantisedProduct) {
  const Tensor x = random.tensor({1, 64});
  x.data<float>()[37] = NAN;
  const Tensor out = call(ops::Linear(), {x, random.weight(formats::q4_0, 3, 64), Operand()})[0];
  for (int i = 0; i < 3; ++i) EXPECT_TRUE(std::isnan(out.data<float>()[i]));
}

TEST_F(Call, AnAlgorithmCanBeAddedAndChosen) {
  int runs = 0;
  int preparations = 0;
  registry().add({.op = "take_rows",
                  .name = "single",
                  .prepare = [&](const Operator&, Inputs) -> Kernel {
                    ++preparations;
                    return [&](Inputs, Outputs) { ++runs; };
                  },
                  .objection = [](const Operator&, Inputs in) -> Objection {
                    return in[1].shape()[0] == 1 ? Objection() : "it takes only one row";
                  }});
  const Tensor table = random.tensor({3, 2});
  const auto take = [&](int count) {
    call(ops::TakeRows(), {table, Tensor::of(std::vector(count, 0))});
  };

  take(1);
  take(1);
  take(2);  // falls to the next in order of preference
  EXPECT_EQ(runs, 2);
  EXPECT_EQ(preparations, 1);

  registry().choose("take_rows", "single");
  EXPECT_THAT(error_of([&] { take(2); }), HasSubstr("single: it takes only one row"));
  registry().choose("take_rows", "reference");
  take(1);
  EXPECT_EQ(runs, 2);
  EXPECT_THAT(error_of([] { registry().choose("take_rows", "zzz"); }),
              HasSubstr("choose from reference, single"));
}

}  // namespace
}  // namespace sprat
