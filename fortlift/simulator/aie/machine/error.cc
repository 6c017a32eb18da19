#include "error.h"

#include <cinttypes>
#include <cstdio>
#include <cstdlib>

namespace fortlift::simulator {

std::string Piece::str() const {
  if (text_) return text_;
  char formatted[48];
  if (tile_) {
    std::snprintf(formatted, sizeof formatted, "tile (%u, %u)", tile_->column, tile_->row);
  } else {
    std::snprintf(formatted, sizeof formatted, "%" PRId64, number_);
  }
  return formatted;
}

std::string join(std::initializer_list<Piece> pieces) {
  std::string joined;
  for (const Piece& piece : pieces) joined += piece.str();
  return joined;
}

std::string hex(uint64_t number) {
  char formatted[24];
  std::snprintf(formatted, sizeof formatted, "0x%" PRIX64, number);
  return formatted;
}

void warn(const std::string& hazard) { std::fprintf(stderr, "fortlift: simulator: warning: %s\n", hazard.c_str()); }

void fail_with(std::initializer_list<Piece> pieces) {
  std::fprintf(stderr, "fortlift: simulator: %s\n", join(pieces).c_str());
  std::exit(1);  // not _Exit: what the program has printed so far may still be in its buffers
}

}  // namespace fortlift::simulator
