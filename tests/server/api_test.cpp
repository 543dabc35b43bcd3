#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "server/api/declaration.hpp"
#include "server/api/schema.hpp"
#include "server/call.hpp"

namespace frazil::server {
namespace {

/// Empty if it is taken.
std::string complaint(const std::string& schema, const std::string& body) {
  try {
    check_value(parse_body(body), declaration().schemas.at(schema), declaration().schemas, "the body");
    return "";
  } catch (const InputError& error) {
    return error.subject() + " " + error.cause();
  }
}

TEST(Api, EachRouteHasOneHandlerAndEachHandlerARoute) {
  std::multiset<std::string> declared, handled;
  for (const Route& route : declaration().routes) declared.insert(route.id);
  for (const Handlers& some : all_handlers()) {
    for (const auto& handler : some) handled.insert(handler.first);
  }
  EXPECT_EQ(declared, handled);
}

TEST(Api, EveryRouteIntoAProjectAsksForARole) {
  for (const Route& route : declaration().routes) {
    EXPECT_EQ(std::ranges::count(route.segments, "{project}") > 0, route.access >= Access::kViewer)
        << route.id;
    EXPECT_TRUE(route.method == "GET" || route.access != Access::kViewer) << route.id;
  }
}

TEST(Schema, NamesTheFieldAtFault) {
  EXPECT_EQ(complaint("NewJob", R"({"type": "a", "inputs": {"x": ["J1"]}, "parameters": {"y": [1]}})"), "");
  EXPECT_EQ(complaint("NewJob", "{}"), "type is missing from the body");
  EXPECT_EQ(complaint("NewJob", "[]"), "the body must be of type object");
  EXPECT_EQ(complaint("NewJob", R"({"type": "a", "titel": ""})"), "titel is no part of the body");
  EXPECT_EQ(complaint("NewJob", R"({"type": "a", "priority": 101})"), "priority must be at most 100");
  EXPECT_EQ(complaint("NewJob", R"({"type": "a", "priority": 1.5})"), "priority must be of type integer");
  EXPECT_EQ(complaint("NewJob", R"({"type": "a", "inputs": {"x": ["\u0000"]}})"), "x holds a NUL");
  EXPECT_EQ(complaint("Membership", R"({"role": "god"})"), "role must be one of viewer, editor, owner");
}

TEST(Schema, CountsCharactersAndNotBytes) {
  EXPECT_EQ(complaint("Password", R"("ÅÅÅÅÅÅÅ")"), "the body must be at least 8 characters long");
  EXPECT_EQ(complaint("Password", R"("ÅÅÅÅÅÅÅÅ")"), "");
}

TEST(Schema, TakesBracketsInTextsForText) {
  EXPECT_EQ(complaint("Password", R"("\"\\)" + std::string(100, '[') + '"'), "");
  EXPECT_EQ(complaint("Password", std::string(100, '[')), "the body is nested more than 16 deep");
}

}  // namespace
}  // namespace frazil::server
