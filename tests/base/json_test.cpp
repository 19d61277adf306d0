#include "sprat/base/json.h"

#include <gmock/gmock.h>

#include <cmath>

#include "support/errors.h"

namespace sprat {
namespace {

using testing::HasSubstr;

TEST(Json, ReadsNonFiniteNumbersInBothOfPythonsSpellings) {
  const Json json = Json::parse(
      R"({"lim":[0.0,Infinity,-Infinity],"z":NaN,"w":{"__float__":"Infinity"},"s":"a\"NaN"})", "c");
  EXPECT_EQ(json["lim"].items()[1].number(), INFINITY);
  EXPECT_EQ(json["lim"].items()[2].number(), -INFINITY);
  EXPECT_TRUE(std::isnan(json["z"].number()));
  EXPECT_EQ(json["w"].number(), INFINITY);
  EXPECT_EQ(json["s"].text(), "a\"NaN");
}

TEST(Json, AcceptsAByteOrderMarkNullsAndWholeFloats) {
  const Json json = Json::parse("\uFEFF{\r\n\"a\": 2048.0, \"b\": null}\r\n", "c");
  EXPECT_EQ(json["a"].integer(), 2048);
  EXPECT_EQ(json["b"]["c"].integer_or(7), 7);
}

TEST(Json, ErrorsSayWhere) {
  const Json json = Json::parse(R"({"a":{"b":[1.5]},"big":1e30})", "config.json");
  EXPECT_EQ(error_of([&] { json["a"]["b"].items()[0].integer(); }),
            "config.json: a.b[0] should be a whole number, not 1.5");
  EXPECT_THAT(error_of([&] { json["c"].text(); }), HasSubstr("config.json: c is missing"));
  EXPECT_THAT(error_of([&] { json["big"].integer(); }), HasSubstr("64 bits"));
  EXPECT_THAT(error_of([] { Json::parse("{\n\"a\":}", "x"); }), HasSubstr("line 2"));
  EXPECT_THAT(error_of([] { Json::parse(std::string(100000, '['), "x"); }), HasSubstr("nests"));
}

}  // namespace
}  // namespace sprat
