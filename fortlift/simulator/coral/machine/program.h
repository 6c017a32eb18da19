// A loaded program's entry and symbols.
#pragma once

#include "memory.h"

namespace coral {

struct Symbol {
  std::string name;
  uint32_t address, bytes;
  bool is_function;
};

struct Program {
  uint32_t entry = 0;
  uint32_t code_bytes = 0;  // from the start of ITCM
  std::string name;         // of its first source in C
  std::vector<Symbol> symbols;

  const Symbol* find(const char* name) const;
  const Symbol* function_at(uint32_t pc) const;
  std::string place(uint32_t pc) const;  // "pc 0x1c4 (main+0x20)"
};

Program load_elf(const uint8_t* file, size_t size, Memories& memories);

}  // namespace coral
