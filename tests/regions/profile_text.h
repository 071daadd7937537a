// Profiles for the test VM as text, turned into wire messages so that tests take the daemon's path.
//
//   function ID NAME LOCALS [entry OFFSET] [position SYMBOL]
//   point OFFSET [stack DEPTH] [dead LOCAL]...
//   translation OFFSET COUNT [guard SLOT TYPES [accepts TYPES]]... [changed|refined SLOT TYPES]...
//                            [arc TARGET COUNT]... [calls COUNT]...
//     BODY, indented, as in regions/body_text.h
//
// Each offset that is mentioned is a point; by default its locals are live and its stack is empty.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "proto/tierup.pb.h"
#include "regions/profile.h"

namespace tierup::test {

wire::VmDescription describeVm(const Vm& vm);

/// Skips lines that start with any other word.
std::vector<wire::Function> parseFunctions(std::string_view text);
Profile parseProfile(std::string_view text);

TypeSet parseTypes(std::string_view text);
std::vector<int64_t> wordsOf(std::string_view bodyText);

/// The text of the InvalidInput that this throws, after "limit: " if it is one; else "accepted".
std::string refusalOf(const std::function<void()>& action);

}  // namespace tierup::test
