// How the simulator reports a fault: one line, and the program ends. After a hazard it goes on.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>

namespace fortlift::simulator {

struct Tile {
  uint32_t column;
  uint32_t row;
  bool operator==(const Tile& other) const { return column == other.column && row == other.row; }
};

// One piece of a message.
class Piece {
 public:
  Piece(const char* text) : text_(text) {}
  Piece(const std::string& text) : text_(text.c_str()) {}
  Piece(int64_t number) : number_(number) {}
  Piece(const Tile& tile) : tile_(&tile) {}
  std::string str() const;

 private:
  const char* text_ = nullptr;
  const Tile* tile_ = nullptr;
  int64_t number_ = 0;
};

std::string join(std::initializer_list<Piece> pieces);
std::string hex(uint64_t number);
[[noreturn]] void fail_with(std::initializer_list<Piece> pieces);

// Warns of what goes wrong only with some tools or clocks. The caller says it once.
void warn(const std::string& hazard);

template <typename... Pieces>
[[noreturn]] void fail(const Pieces&... pieces) {
  fail_with({Piece(pieces)...});
}

template <typename... Pieces>
std::string text(const Pieces&... pieces) {
  return join({Piece(pieces)...});
}

}  // namespace fortlift::simulator
