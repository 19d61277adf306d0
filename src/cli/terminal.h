// Results go to standard output and everything else to standard error.
#pragma once

#include <string>
#include <string_view>

namespace sprat::cli {

enum class Stream { input = 0, output = 1, error = 2 };

bool is_terminal(Stream stream);

/// The terminal's width in columns, or 80 if the stream has none.
int terminal_width(Stream stream);

enum class Style { dim, bold, red };

/// `text` in a style, if the stream is a terminal and NO_COLOR is unset.
std::string styled(std::string_view text, Style style, Stream stream);

/// `text` as valid UTF-8 with control characters spelled out, but for those in `kept`. Text from
/// models and files goes through this, so that it cannot steer a terminal.
std::string printable(std::string_view text, std::string_view kept = "");

/// From now on nothing is written, by any function here.
void fall_silent();

/// Writes a result at once. Throws if it cannot be written.
void print(std::string_view text);

/// Writes the first line of a table.
void print_heading(std::string_view heading);

/// Writes to standard error, exactly.
void print_status(std::string_view text);

/// Writes one dimmed line to standard error.
void note(std::string_view line);

/// Writes "sprat: MESSAGE" to standard error, as one line.
void print_error(std::string_view message);

/// Whether standard input is a file with something in it, or a pipe that is not known to be empty.
bool input_may_have_text();

/// Occupies any standard stream that is closed, or the next file to be opened would become it.
void reserve_standard_streams();

/// All of standard input, as bytes.
std::string read_input();

}  // namespace sprat::cli
