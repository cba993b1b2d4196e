#pragma once

#include <string>

#include "base/json.hpp"

namespace blastwall::cli {

/// As `to_line`, but in ASCII if the text has controls that JSON leaves bare, and that steer a terminal.
[[nodiscard]] std::string json_line(const Json& value);
/// An audit row, for people.
[[nodiscard]] std::string violation_lines(const Json& row);
/// What `violation_report` gives, for people.
[[nodiscard]] std::string report_text(const Json& report);

// As in RFC 4180, each with its CRLF.
[[nodiscard]] std::string csv_header();
[[nodiscard]] std::string csv_record(const Json& row);

}  // namespace blastwall::cli
