// The body of each kind of panel: whole lines, with no colour, for a terminal of 100 columns.
#pragma once

#include "lab/core/picture.h"

namespace sprat::lab {

std::string body_of(const Plot& plot);
std::string body_of(const Scatter& scatter);
std::string body_of(const Heatmap& map);
std::string body_of(const Images& images);
std::string body_of(const Table& table);
std::string body_of(const Network& network);

inline std::string body_of(const Text& text) { return text.text + '\n'; }

}  // namespace sprat::lab
