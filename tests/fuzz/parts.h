// An input of the fuzzer is some named parts, each after a line "--- NAME". Most stand for files.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace sprat::fuzz {

using Parts = std::map<std::string, std::string, std::less<>>;

Parts split_parts(std::string_view input);
std::string join_parts(const Parts& parts);

/// Empty if there is none of that name.
std::string_view part_of(const Parts& parts, std::string_view name);

/// A path among what seeds.py wrote for all inputs to share.
std::string fixture(std::string_view name);

/// A folder that holds each part as a file, until the next call. The part `base` names a fixture
/// whose other files it gets too. The part `size` gives the length to which the file `model` is
/// filled with zeros, so that an input need hold only a header.
std::string folder_of(const Parts& parts);

}  // namespace sprat::fuzz
