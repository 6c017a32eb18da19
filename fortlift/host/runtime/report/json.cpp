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
