// As much of JSON as the reports need.
#pragma once

#include <string>
#include <vector>

#include "fortlift_loop.h"

namespace fortlift::json {

// A byte that is not part of a UTF-8 sequence is taken for Latin-1.
std::string quoted(const std::string& text);
std::string quoted_or_null(const std::string& text);  // if it is empty

// Numbers that are not finite are spelled as Python's json reads them.
std::string number(double value);

std::string array(const std::vector<std::string>& values);
std::string lines(const std::vector<std::string>& values);  // an array with a line for each

// A member of an object, other than its first: it starts with the comma.
std::string field(const char* name, const std::string& value);
std::string field(const char* name, Index value);

}  // namespace fortlift::json
