// Walks the registry on a GPU: the emulated one, or that which SPRAT_TEST_DEVICE names.
#include <gtest/gtest.h>

#include <set>

#include "sprat/ops/availability.h"
#include "sprat/ops/trials/check.h"
#include "support/test_device.h"

namespace sprat {
namespace {

std::vector<const Algorithm*> device_algorithms() {
  const DeviceKind kind = test_device().kind();
  std::vector<const Algorithm*> all = registry().algorithms();
  std::erase_if(all, [&](const Algorithm* algorithm) { return algorithm->device != kind; });
  return all;
}

using EveryGpuAlgorithm = testing::TestWithParam<const Algorithm*>;

TEST_P(EveryGpuAlgorithm, MatchesTheReferenceAndKeepsItsPromises) {
  const CheckReport report = check_algorithm(*GetParam(), device_algorithms(), test_device());
  if (report.absence) GTEST_SKIP() << *report.absence;
  for (const std::string& fault : report.faults) ADD_FAILURE() << fault;
}

INSTANTIATE_TEST_SUITE_P(, EveryGpuAlgorithm, testing::ValuesIn(device_algorithms()),
                         [](const auto& test) { return test.param->op + "_" + test.param->name; });

TEST(GpuAlgorithms, CoverEveryOperator) {
  std::set<std::string> covered;
  for (const Algorithm* algorithm : device_algorithms()) covered.insert(algorithm->op);
  for (const Algorithm* algorithm : registry().algorithms()) {
    EXPECT_TRUE(algorithm->name != "reference" || covered.contains(algorithm->op)) << algorithm->op;
  }
}

TEST(GpuAlgorithms, AreNotWrongForLackOfALibrary) {
  Algorithm lacking = *device_algorithms().front();
  lacking.objection = [](const Operator&, Inputs) { return unavailable("it is not installed"); };
  const CheckReport report = check_algorithm(lacking, {}, test_device());
  EXPECT_EQ(report.absence, "it is unavailable, since it is not installed");
  EXPECT_TRUE(report.faults.empty());
  EXPECT_TRUE(is_available("conv2d", "direct", test_device()));
  EXPECT_FALSE(is_available("conv2d", "reference", test_device()));
}

}  // namespace
}  // namespace sprat
