#include "report/json.h"

#include <cmath>
#include <cstdio>

namespace fortlift::json {
namespace {

// The length of the UTF-8 sequence that starts here, or 0 if none does.
int sequence_length(const char* text) {
  const unsigned char first = *text;
  if (first < 0x80) return 1;
  if (first < 0xc2 || first >= 0xf5) return 0;
  const int length = first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
  for (int i = 1; i < length; ++i) {
    if ((text[i] & 0xc0) != 0x80) return 0;
  }
  return length;
}

std::string bracketed(const std::vector<std::string>& values, const char* before_first, const char* between) {
  std::string text = "[";
  for (const std::string& value : values) text += (&value == &values[0] ? before_first : between) + value;
  return text + "]";
}

}  // namespace

std::string quoted(const std::string& text) {
  std::string result = "\"";
  for (const char* at = text.c_str(); *at;) {
    int length = sequence_length(at);
    unsigned char first = *at;
    if (length == 0 || first < ' ' || first == '"' || first == '\\') {
      char escape[8];
      std::snprintf(escape, sizeof escape, "\\u%04x", first);
      result += escape;
      ++at;
    } else {
      result.append(at, length);
      at += length;
    }
  }
  return result + '"';
}

std::string quoted_or_null(const std::string& text) { return text.empty() ? "null" : quoted(text); }

std::string array(const std::vector<std::string>& values) { return bracketed(values, "", ", "); }
std::string lines(const std::vector<std::string>& values) { return bracketed(values, "\n  ", ",\n  "); }

std::string number(double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value < 0 ? "-Infinity" : "Infinity";
  char text[32];
  std::snprintf(text, sizeof text, "%.17g", value);
  return text;
}

std::string field(const char* name, const std::string& value) { return std::string(", \"") + name + "\": " + value; }
std::string field(const char* name, Index value) { return field(name, std::to_string(value)); }

}  // namespace fortlift::json
